#include "ops/declare/binder.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace voxmill::internal::ops {

Parameter& Binder::add(std::string_view name, std::string_view help, const Terms& terms,
                       Reader reader) {
  readers_.push_back(std::move(reader));
  return parameters_.emplace_back(
      Parameter{.name = std::string(name), .help = std::string(help), .terms = terms});
}

void Binder::assign(const Arguments& arguments, const VolumeLoader& load) const {
  refuse_unknown(arguments, parameters_);
  for (const Parameter& parameter : parameters_) {
    if (parameter.terms.is_required && !arguments.contains(parameter.name)) {
      throw about(parameter.name, UsageError("--{} {} is required: {}", parameter.name,
                                             parameter.placeholder(), parameter.help));
    }
  }
  // Files come last, so that a typing mistake is reported before anything is read.
  for (const bool files : {false, true}) {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const auto found = arguments.find(parameters_[i].name);
      if (found == arguments.end() || parameters_[i].is_port() != files) continue;
      try {
        readers_[i]({parameters_[i], found->second, load});
      } catch (Error& error) {
        error.parameter = parameters_[i].name;
        throw;
      }
    }
  }
}

void refuse_unknown(const Arguments& arguments, const std::vector<Parameter>& parameters) {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  for (const auto& [name, argument] : arguments) {
    if (std::ranges::find(names, name) == names.end())
      throw UsageError("there is no parameter '{}'.{}", name, suggestion(name, names));
  }
}

Arguments arguments_for(const std::vector<Parameter>& parameters, const Arguments& arguments) {
  Arguments selected;
  for (const Parameter& parameter : parameters) {
    if (const auto found = arguments.find(parameter.name); found != arguments.end())
      selected.insert(*found);
  }
  return selected;
}

}  // namespace voxmill::internal::ops
