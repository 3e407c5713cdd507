#include <fmt/ranges.h>
#include <imgui.h>
#include <imgui_stdlib.h>

#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

bool is_whole(const Parameter& parameter) {
  return parameter.kind == ParameterKind::integer || parameter.kind == ParameterKind::counts;
}

// The number that a piece such as "0.4um" begins with, and what follows it.
std::pair<std::optional<double>, std::string_view> split_unit(std::string_view piece) {
  const std::size_t end = piece.find_last_of("0123456789.") + 1;
  return {parse_real(piece.substr(0, end)), piece.substr(end)};
}

double dragged_value(const Parameter& parameter, double start, double pixels) {
  const Terms& terms = parameter.terms;
  double value = 0;
  if (is_whole(parameter)) {
    value = std::round(start + pixels / 12 * std::max(1.0, std::abs(start) / 15));
  } else if (start > 0 && terms.min >= 0) {
    value = start * std::exp(pixels / 110);
  } else if (terms.min && terms.max) {
    value = start + pixels * (*terms.max - *terms.min) / 400;
  } else {
    value = start +
            pixels * (terms.unit_name == "degrees" ? 0.5 : std::max(std::abs(start), 2.0) / 100);
  }
  if (!is_whole(parameter)) value = parse_real(fmt::format("{:.3g}", value)).value_or(start);
  if (terms.min && value <= *terms.min) return terms.min_excluded ? start : *terms.min;
  return std::min(value, terms.max.value_or(value));
}

// Every number in the text moves together, and its units stay.
std::string dragged_text(const Parameter& parameter, const std::string& start, double pixels) {
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(start, ',')) {
    const auto [value, unit] = split_unit(piece);
    if (!value) return start;
    pieces.push_back(fmt::format("{}{}", dragged_value(parameter, *value, pixels), unit));
  }
  return fmt::format("{}", fmt::join(pieces, ","));
}

// How much of the field is filled, to give a sense of size where there may be no largest value.
double fill_of(const Terms& terms, double value) {
  if (terms.min && terms.max) return (value - *terms.min) / (*terms.max - *terms.min);
  return 1 - 1 / (1 + 0.45 * std::log1p(std::abs(value)));
}

std::string hint_of(const Parameter& parameter) {
  if (parameter.terms.is_required) return "required";
  if (!parameter.default_text.empty()) return parameter.default_text;
  return parameter.terms.when_absent.empty() ? "not set" : parameter.terms.when_absent;
}

void draw_number(const Parameter& parameter, const std::string& text) {
  const Rect box = last_item();
  std::string shown = text.empty() ? hint_of(parameter) : text;
  const auto [value, unit] = split_unit(split(shown, ',').back());
  draw_filled(box, value ? fill_of(parameter.terms, *value) : 0,
              colour::faded(colour::chosen, text.empty() ? 90 : 255));
  const bool has_unit =
      parameter.kind == ParameterKind::lengths || !parameter.terms.unit_name.empty();
  if (value && unit.empty() && has_unit) shown += " " + unit_symbol(parameter.terms.unit_name);
  if (shown == "1 voxels") shown.pop_back();
  const ImVec2 padding = ImGui::GetStyle().FramePadding;
  ImGui::GetWindowDrawList()->AddText(box.min + padding,
                                      text.empty() ? colour::muted : colour::text,
                                      fitted(shown, box.size().x - 2 * padding.x).c_str());
}

// A slider that has no ends. A click makes it a text field.
void edit_number(const Parameter& parameter, std::string& text) {
  ImGuiStorage& storage = *ImGui::GetStateStorage();
  const ImGuiID key = ImGui::GetID("typing");
  if (const int frames = storage.GetInt(key); frames > 0) {
    if (frames == 1) ImGui::SetKeyboardFocusHere();
    edit_text(parameter.name, text, hint_of(parameter));
    storage.SetInt(key, frames > 2 && !ImGui::IsItemActive() ? 0 : frames + 1);
    return;
  }
  ImGui::InvisibleButton("drag", {ImGui::CalcItemWidth(), ImGui::GetFrameHeight()});
  mark(parameter.name);
  // Only one widget is dragged at a time.
  static std::string at_start;
  if (ImGui::IsItemActivated()) {
    at_start = text.empty() ? parameter.default_text : text;
    const Terms& terms = parameter.terms;
    if (at_start.empty())
      at_start = number(std::clamp(1.0, terms.min.value_or(0),
                                   std::max(terms.max.value_or(1e9), terms.min.value_or(0))));
  }
  const float moved = ImGui::GetMouseDragDelta(ImGuiMouseButton_Left, px(3)).x;
  if (ImGui::IsItemActive() && moved != 0) text = dragged_text(parameter, at_start, moved / px(1));
  if (ImGui::IsItemDeactivated() && moved == 0 && ImGui::IsItemHovered()) storage.SetInt(key, 1);
  if (ImGui::IsItemHovered() || ImGui::IsItemActive())
    ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  draw_number(parameter, text);
  tooltip(parameter.full_help() + "\nDrag to change it, or click to type.");
}

void edit_choice(const Parameter& parameter, std::string& text) {
  std::vector<std::string> options = parameter.choices;
  const bool optional = parameter.default_text.empty() && !parameter.terms.is_required;
  const std::string unset = hint_of(parameter);
  if (optional) options.push_back(unset);
  std::string current = text;
  if (text.empty() && !parameter.terms.is_required)
    current = optional ? unset : parameter.default_text;
  const auto found = std::ranges::find(options, current);
  int chosen = found == options.end() ? -1 : static_cast<int>(found - options.begin());
  if (combo(parameter.name.c_str(), chosen, options))
    text = chosen < std::ssize(parameter.choices) ? options[chosen] : "";
  tooltip(parameter.full_help());
}

}  // namespace

Arguments starting_arguments(const OperationType& type) {
  Arguments arguments;
  for (const Parameter& parameter : type.parameters) {
    if (!parameter.terms.starting_text.empty())
      arguments[parameter.name] = parameter.terms.starting_text;
  }
  return arguments;
}

void edit_text(const std::string& name, std::string& text, std::string_view hint) {
  std::string typed = text;
  ImGui::PushID(name.c_str());
  ImGui::InputTextWithHint("", std::string(hint).c_str(), &typed,
                           ImGuiInputTextFlags_AutoSelectAll);
  ImGui::PopID();
  mark(name);
  if (ImGui::IsItemDeactivatedAfterEdit()) text = trim(typed);
}

Choose edit_path(const std::string& name, std::string& text, std::string_view hint) {
  ImGui::SetNextItemWidth(-2 * ImGui::GetFrameHeight() - px(2));
  // A long path would hide its file's name.
  const std::string brief = std::filesystem::path(text).filename();
  std::string shown = brief;
  edit_text(name, shown, hint);
  if (shown != brief) text = shown;
  tooltip(text.empty() ? hint : text);
  ImGui::SameLine(0, px(2));
  const bool file = icon_button(("Browse " + name).c_str(), Icon::folder, "Choose a file");
  ImGui::SameLine(0, 0);
  if (icon_button(("Link " + name).c_str(), Icon::up,
                  "Choose the input, an earlier step or another layer"))
    return Choose::step;
  return file ? Choose::file : Choose::nothing;
}

Choose edit_parameter(const Parameter& parameter, std::string& text) {
  ImGui::PushID(parameter.name.c_str());
  label(title_of(parameter.name), parameter.full_help());
  Choose browse = Choose::nothing;
  if (parameter.kind == ParameterKind::flag) {
    bool set = text == "true";
    if (checkbox(("##" + parameter.name).c_str(), set, parameter.full_help()))
      text = set ? "true" : "";
  } else if (parameter.kind == ParameterKind::choice) {
    edit_choice(parameter, text);
  } else if (parameter.is_port()) {
    const char* hint = parameter.is_path ? "number, file or step" : "a file or a step";
    browse = edit_path(parameter.name, text,
                       &parameter == &input_parameter() ? "the step before" : hint);
  } else if (parameter.kind == ParameterKind::text && !parameter.terms.min &&
             !parse_real(parameter.default_text)) {
    edit_text(parameter.name, text, hint_of(parameter));
    tooltip(parameter.full_help());
  } else {
    edit_number(parameter, text);
  }
  ImGui::PopID();
  return browse;
}

Choose edit_parameter(const Parameter& parameter, Arguments& arguments) {
  const auto found = arguments.find(parameter.name);
  std::string text = found == arguments.end() ? "" : found->second.text;
  const Choose browse = edit_parameter(parameter, text);
  if (text.empty()) {
    arguments.erase(parameter.name);
  } else {
    arguments[parameter.name].text = text;
  }
  return browse;
}

}  // namespace voxmill::internal::gui
