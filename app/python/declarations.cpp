#include "batch/flags/read_flags.hpp"
#include "batch/prepared.hpp"
#include "bindings.hpp"
#include "live/render_job.hpp"
#include "ops/operations.hpp"

// The declarations as plain data, from which generate.py writes functions, stubs and the reference.

namespace voxmill::internal::python {
namespace {

nb::list described(const std::vector<Parameter>& parameters) {
  constexpr std::array kinds{"flag",   "integer", "real",   "choice",    "text",
                             "counts", "lengths", "volume", "transform", "assignments"};
  nb::list all;
  for (const Parameter& parameter : parameters) {
    nb::dict one;
    one["name"] = parameter.name;
    one["help"] = parameter.full_help();
    one["kind"] = kinds.at(static_cast<std::size_t>(parameter.kind));
    one["choices"] = parameter.choices;
    one["default"] = parameter.default_text;
    one["placeholder"] = parameter.placeholder();
    one["required"] = parameter.terms.is_required;
    one["operand"] = parameter.terms.operand_name;
    one["per_channel"] = parameter.is_per_channel;
    one["list"] = parameter.is_list;
    one["by_parts"] = parameter.by_parts;
    all.append(one);
  }
  return all;
}

nb::dict declarations() {
  nb::list types;
  for (const OperationType& type : operations()) {
    nb::dict one;
    one["name"] = type.name;
    one["summary"] = type.summary;
    one["example"] = type.example_call();
    one["family"] = family_names.at(static_cast<std::size_t>(type.family));
    one["gives"] = std::string(name_of(type.gives));
    one["on_host"] = type.on_host;
    one["takes_input"] = type.takes_input;
    one["can_start_alone"] = type.can_start_alone();
    one["parameters"] = described(type.parameters);
    nb::dict outputs;
    for (const FurtherOutput& output : type.further_outputs)
      outputs[output.name.c_str()] = output.help;
    one["outputs"] = outputs;
    types.append(one);
  }
  nb::dict all;
  all["operations"] = types;
  all["common"] = described(array_parameters());
  all["read"] = described(flags_of<ReadFlags>());
  std::vector<Parameter> drawing = RenderJob::parameters();
  std::ranges::copy_if(array_parameters(), std::back_inserter(drawing),
                       [](const Parameter& parameter) { return parameter.name == "spacing"; });
  all["render"] = described(drawing);
  return all;
}

}  // namespace

void bind_declarations(nb::module_& module) { module.def("declarations", declarations); }

}  // namespace voxmill::internal::python
