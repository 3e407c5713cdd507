#include <imgui_internal.h>
#include <imgui_stdlib.h>

#include <algorithm>

#include "gui/panels/panels.hpp"
#include "ops/declare/assignments.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::gui {
namespace {

using expression::Place;
using expression::Slider;

constexpr auto set_flag = "set";

std::string text_of(const Step& step, std::string_view name) {
  const auto found = step.arguments.find(name);
  return found == step.arguments.end() ? "" : found->second.text;
}

// Nothing if the text has a mistake, which the step reports.
std::optional<std::vector<Slider>> declared_in(const Step& step) {
  std::vector<Slider> all;
  try {
    for (const Parameter& parameter : operation_named(step.operation).parameters) {
      if (parameter.sliders == nullptr) continue;
      for (const Slider& slider : parameter.sliders(text_of(step, parameter.name)))
        all.push_back(slider);
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return all;
}

Assignments assignments_of(const Step& step) {
  try {
    return Assignments::parse(text_of(step, set_flag));
  } catch (const Error&) {
    return {};
  }
}

void assign(Step& step, const Assignments& set) {
  step.arguments[set_flag] = set.text();
  if (set.values.empty()) step.arguments.erase(set_flag);
}

// Takes away the values of parameters that are gone, and of those that were just given another in
// the text.
void drop_outdated_values(Step& step, const std::vector<Slider>& before) {
  const auto declared = declared_in(step);
  Assignments set = assignments_of(step);
  const auto is_outdated = [&](const auto& entry) {
    const auto now = std::ranges::find(*declared, entry.first, &Slider::name);
    const auto old = std::ranges::find(before, entry.first, &Slider::name);
    return now == declared->end() || (old != before.end() && old->value != now->value);
  };
  if (declared && std::erase_if(set.values, is_outdated) > 0) assign(step, set);
}

void apply(Step& step, const Parameter& script, const std::string& text) {
  const std::vector<Slider> before = declared_in(step).value_or(std::vector<Slider>());
  step.arguments[script.name] = text;
  drop_outdated_values(step, before);
}

struct Complaint {
  std::string text;
  std::optional<Place> place;
};

Complaint complaint_about(const Viewer& viewer, const Step& step, const Parameter& script) {
  const Draft& draft = viewer.tools.draft;
  try {
    script.sliders(draft.typed);
  } catch (const expression::Mistake& mistake) {
    return {mistake.what(), mistake.place};
  }
  const StepStatus* status = viewer.session.snapshot().status_of(step.id);
  if (status == nullptr || !status->place || draft.typed != draft.applied) return {};
  return {status->error, status->place};
}

// Over the text field that was drawn last.
void draw_margin_and_mark(const std::string& typed, const std::optional<Place>& place,
                          float margin) {
  const Rect box = last_item();
  const ImGuiWindow& field = *ImGui::GetCurrentWindow()->DC.ChildWindows.back();
  const ImGuiInputTextState* state = ImGui::GetInputTextState(ImGui::GetID("##script"));
  const bool scrolls = state != nullptr && ImGui::IsItemActive();
  const ImVec2 origin = box.min + ImGui::GetStyle().FramePadding -
                        ImVec2(scrolls ? state->Scroll.x : 0, field.Scroll.y);
  const float height = ImGui::GetFontSize();
  ImDrawList& list = *field.DrawList;
  list.PushClipRect({box.min.x - margin, box.min.y}, box.max);
  for (int line = 1; line <= std::ranges::count(typed, '\n') + 1; ++line) {
    const std::string digits = std::to_string(line);
    list.AddText({box.min.x - px(8) - ImGui::CalcTextSize(digits.c_str()).x,
                  origin.y + static_cast<float>(line - 1) * height},
                 place && place->line == line ? colour::error : colour::faded(colour::muted, 130),
                 digits.c_str());
  }
  if (place && place->start <= typed.size()) {
    const std::size_t line_start = place->start == 0 ? 0 : typed.rfind('\n', place->start - 1) + 1;
    const auto width = [&](std::size_t from, std::size_t length) {
      return ImGui::CalcTextSize(typed.substr(from, length).c_str()).x;
    };
    const ImVec2 corner = origin + ImVec2(width(line_start, place->start - line_start),
                                          static_cast<float>(place->line - 1) * height);
    const ImVec2 end = corner + ImVec2(std::max(width(place->start, place->length), px(8)), height);
    list.PushClipRect(box.min, box.max);
    list.AddRectFilled(corner, end, colour::faded(colour::error, 60));
    list.AddRectFilled({corner.x, end.y - px(2)}, end, colour::error);
    list.PopClipRect();
    mark("Mistake", {corner, end});
  }
  list.PopClipRect();
}

}  // namespace

const Parameter* edited_script(Viewer& viewer) {
  const Step* step = viewer.session.layer().find_step(viewer.session.selected_step);
  if (step == nullptr) return nullptr;
  for (const Parameter& parameter : operation_named(step->operation).parameters) {
    if (parameter.spelt_out != nullptr) return &parameter;
  }
  return nullptr;
}

void draw_editor(Viewer& viewer, const Parameter& script) {
  Step& step = *viewer.session.layer().find_step(viewer.session.selected_step);
  Draft& draft = viewer.tools.draft;
  const std::string given = text_of(step, script.name);
  if (draft.step != step.id || draft.applied != given) draft = {step.id, given, given};

  const Complaint complaint = complaint_about(viewer, step, script);
  bold(title_of(script.name));
  ImGui::SameLine(0, px(16));
  const char* hint = draft.typed == draft.applied ? "" : "Ctrl+Enter applies it";
  text(fitted(complaint.text.empty() ? hint : complaint.text, ImGui::GetContentRegionAvail().x),
       complaint.text.empty() ? colour::muted : colour::error);
  tooltip(complaint.text);

  const float margin = px(30);
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + margin);
  ImGui::PushFont(code_font(), 16);
  ImGui::PushStyleColor(ImGuiCol_FrameBg, colour::backdrop);
  std::string typed = draft.typed;
  const bool entered = ImGui::InputTextMultiline("##script", &typed, ImGui::GetContentRegionAvail(),
                                                 ImGuiInputTextFlags_EnterReturnsTrue);
  mark("Editor");
  // Escape would throw away all that was typed.
  if (!ImGui::IsKeyPressed(ImGuiKey_Escape, false)) draft.typed = typed;
  if ((entered || !ImGui::IsItemActive()) && draft.typed != draft.applied) {
    apply(step, script, draft.typed);
    draft.applied = draft.typed;
  }
  draw_margin_and_mark(draft.typed, complaint.place, margin);
  if (entered) ImGui::SetKeyboardFocusHere(-1);
  ImGui::PopStyleColor();
  ImGui::PopFont();
}

std::vector<Slider> sliders_of(const Step& step) {
  std::vector<Slider> all = declared_in(step).value_or(std::vector<Slider>());
  const Assignments set = assignments_of(step);
  for (Slider& slider : all) {
    if (set.values.contains(slider.name)) slider.value = set.values.at(slider.name);
  }
  return all;
}

void set_slider(Step& step, const std::string& name, double value) {
  Assignments set = assignments_of(step);
  set.values[name] = value;
  assign(step, set);
}

void draw_sliders(Step& step) {
  drop_outdated_values(step, {});
  for (Slider& one : sliders_of(step)) {
    label(one.name, "Drag it, or Ctrl+click to type");
    if (slider(one.name.c_str(), one.value, one.low, one.high, "%.4g"))
      set_slider(step, one.name, one.value);
  }
}

}  // namespace voxmill::internal::gui
