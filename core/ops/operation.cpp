#include "ops/operation.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "ops/declaration.hpp"

namespace voxmill::internal::ops {

const Parameter* OperationType::parameter(std::string_view called) const {
  const auto found = std::ranges::find(parameters, called, &Parameter::name);
  return found == parameters.end() ? nullptr : &*found;
}

bool OperationType::reads_input(const Arguments& arguments) const {
  return takes_input && std::ranges::none_of(parameters, [&](const Parameter& one) {
           return one.terms.is_grid && arguments.contains(one.name);
         });
}

bool OperationType::can_start_alone() const {
  return !takes_input ||
         std::ranges::any_of(parameters, [](const Parameter& one) { return one.terms.is_grid; });
}

const Parameter* OperationType::step_count() const {
  const auto found = std::ranges::find_if(
      parameters, [](const Parameter& one) { return one.terms.is_step_count; });
  return found == parameters.end() ? nullptr : &*found;
}

std::vector<const Parameter*> OperationType::operands() const {
  std::vector<const Parameter*> found;
  for (const Parameter& one : parameters) {
    if (!one.terms.operand_name.empty()) found.push_back(&one);
  }
  return found;
}

std::string OperationType::example_call() const {
  std::string files = can_start_alone() ? "" : "in.tif ";
  for (const Parameter* operand : operands())
    files += operand->is_list ? "second.tif third.tif " : operand->name + ".tif ";
  if (gives == ValueKind::volume) files += "out.tif ";
  return std::string(trim(files + example));
}

ValueKind OperationType::kind_of(std::size_t output) const {
  return output == 0 ? gives : further_outputs.at(output - 1).kind;
}

std::size_t OperationType::output_named(std::string_view called) const {
  if (called.empty()) return 0;
  const auto found = std::ranges::find(further_outputs, called, &FurtherOutput::name);
  if (found == further_outputs.end()) throw UsageError("{} has no output '{}'", name, called);
  return found - further_outputs.begin() + 1;
}

void record_states(Footprint& footprint, Index iterations, Index every) {
  if (every > iterations) {
    throw UsageError("--record-every {} would record nothing in {} iterations. Raise --iterations",
                     every, iterations);
  }
  footprint.record_every = every;
  footprint.records = iterations / every;
  footprint.steps_alone = std::min(footprint.steps_alone, every);
  footprint.output.shape.t = checked_product({footprint.output.shape.t, footprint.records});
  footprint.output.seconds_per_time_point.reset();
}

void pass_others_through(Footprint& footprint, const Picks& chosen, const Geometry& input) {
  std::vector<bool>& passes = footprint.passes_through;
  passes.assign(input.shape.c, true);
  for (const Index channel : chosen.channels_of(input)) passes[channel] = false;
  if (footprint.dtype && std::ranges::count(passes, true) > 0) {
    footprint.dtype.reset();
    footprint.output.labels = false;
  }
  if (footprint.item_inputs > 1 && std::ranges::count(passes, true) > 0)
    throw UsageError("--{} cannot split a vector field that is processed as one", chosen.flag);
}

}  // namespace voxmill::internal::ops
