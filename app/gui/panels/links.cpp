#include <imgui.h>

#include "gui/panels/panels.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::gui {
namespace {

// Gives the link that was chosen, if one was.
std::optional<std::string> offer_steps(Viewer& viewer, const Step& step,
                                       const Parameter& parameter) {
  if (!ImGui::BeginPopup("links")) return std::nullopt;
  const ValueKind wanted =
      parameter.kind == ParameterKind::transform ? ValueKind::transform : ValueKind::volume;
  std::optional<std::string> link;
  bool any = wanted == ValueKind::volume;
  if (any && ImGui::Selectable("The input")) link = input_link;
  if (any) mark("Link/input");
  for (std::size_t index = 0; viewer.history.steps[index].id != step.id; ++index) {
    Step& earlier = viewer.history.steps[index];
    const OperationType& type = operation_named(earlier.operation);
    for (std::size_t output = 0; output < type.outputs() && earlier.enabled; ++output) {
      if (type.kind_of(output) != wanted) continue;
      const std::string further = output == 0 ? "" : ":" + type.further_outputs[output - 1].name;
      if (ImGui::Selectable(
              fmt::format("{}. {}{}", index + 1, title_of(type.name), further).c_str()))
        link = viewer.history.link_to(earlier) + further;
      mark(fmt::format("Link/{}", index));
      any = true;
    }
  }
  if (!any) text(fmt::format("No earlier step gives a {}", name_of(wanted)), colour::muted);
  ImGui::EndPopup();
  return link;
}

}  // namespace

void edit_port_or_parameter(Viewer& viewer, Step& step, const Parameter& parameter) {
  const bool is_input = &parameter == &input_parameter();
  ImGui::PushID(parameter.name.c_str());
  const Choose wish = is_input ? edit_parameter(parameter, step.input.text)
                               : edit_parameter(parameter, step.arguments);
  if (wish == Choose::file) {
    viewer.choice.step = step.id;
    viewer.choice.parameter = parameter.name;
    viewer.show(Dialog::parameter);
  }
  if (wish == Choose::step) ImGui::OpenPopup("links");
  if (const auto link = offer_steps(viewer, step, parameter))
    (is_input ? step.input : step.arguments[parameter.name]) = *link;
  ImGui::PopID();
}

}  // namespace voxmill::internal::gui
