#include <imgui.h>

#include <algorithm>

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
  for (std::size_t index = 0; viewer.session.layer().steps[index].id != step.id; ++index) {
    Step& earlier = viewer.session.layer().steps[index];
    const OperationType& type = operation_named(earlier.operation);
    for (std::size_t output = 0; output < type.outputs() && earlier.enabled; ++output) {
      if (type.kind_of(output) != wanted) continue;
      const std::string further = output == 0 ? "" : ":" + type.further_outputs[output - 1].name;
      if (ImGui::Selectable(
              fmt::format("{}. {}{}", index + 1, title_of(type.name), further).c_str()))
        link = viewer.session.layer().link_to(earlier) + further;
      mark(fmt::format("Link/{}", index));
      any = true;
    }
  }
  const Work& work = viewer.session.history.work;
  for (const WorkLayer& layer : work.layers) {
    if (wanted != ValueKind::volume || !viewer.session.is_volume(layer.id) ||
        work.rests_on(layer, viewer.session.layer()))
      continue;
    ImGui::PushID(layer.id);
    if (ImGui::Selectable("##layer", false, 0, ImGui::CalcTextSize(layer.name.c_str())))
      link = layer.link();
    ImGui::GetWindowDrawList()->AddText(last_item().min + ImGui::GetStyle().ItemSpacing * 0.5F,
                                        colour::accent, layer.name.c_str());
    mark("Link/" + layer.name);
    tooltip("That layer, after its steps");
    ImGui::PopID();
  }
  if (!any) text(fmt::format("No earlier step gives a {}", name_of(wanted)), colour::muted);
  ImGui::EndPopup();
  return link;
}

}  // namespace

void set_argument(Step& step, const std::string& name, const std::string& text) {
  (name == input_parameter().name ? step.input : step.arguments[name]).text = text;
  if (text.empty()) step.arguments.erase(name);
  for (const Parameter& other : operation_named(step.operation).parameters) {
    const auto found = step.arguments.find(other.name);
    const bool gives_way =
        !text.empty() && std::ranges::count(other.terms.starting_until, name) > 0;
    if (gives_way && found != step.arguments.end() &&
        found->second.text == other.terms.starting_text)
      step.arguments.erase(found);
  }
}

void edit_port_or_parameter(Viewer& viewer, Step& step, const Parameter& parameter) {
  const auto found = step.arguments.find(parameter.name);
  std::string before = found == step.arguments.end() ? "" : found->second.text;
  if (&parameter == &input_parameter()) before = step.input.text;
  if (const WorkLayer* layer = viewer.session.history.work.linked_by(before);
      layer != nullptr && !parameter.is_kernel)
    before = "@" + layer->name;
  std::string text = before;
  ImGui::PushID(parameter.name.c_str());
  const Choose wish = parameter.is_kernel ? edit_kernel(parameter, text,
                                                        viewer.tools.kernels[ImGui::GetID("texts")])
                                          : edit_parameter(parameter, text);
  if (text != before) set_argument(step, parameter.name, text);
  if (wish == Choose::file) {
    viewer.dialogs.choice.step = step.id;
    viewer.dialogs.choice.parameter = parameter.name;
    show_dialog(viewer, Dialog::parameter);
  }
  if (wish == Choose::step) ImGui::OpenPopup("links");
  if (const auto link = offer_steps(viewer, step, parameter))
    set_argument(step, parameter.name, *link);
  ImGui::PopID();
}

}  // namespace voxmill::internal::gui
