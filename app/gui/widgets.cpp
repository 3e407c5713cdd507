#include "gui/widgets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace voxmill::internal::gui {

namespace {

float natural_width_of(const Option& option) {
  return ImGui::CalcTextSize(option.name.c_str()).x + px(20);
}

}  // namespace

void mark(std::string_view name, const Rect& where) {
  if (auto* marks = static_cast<Marks*>(ImGui::GetIO().UserData))
    (*marks)[std::string(name)] = where;
}

void text(std::string_view words, ImU32 colour) {
  ImGui::PushStyleColor(ImGuiCol_Text, colour);
  ImGui::TextUnformatted(words.begin(), words.end());
  ImGui::PopStyleColor();
}

void wrapped(std::string_view words, ImU32 colour) {
  ImGui::PushTextWrapPos(0);
  text(words, colour);
  ImGui::PopTextWrapPos();
}

void bold(std::string_view words, float size) {
  ImGui::PushFont(bold_font(), size);
  text(words);
  ImGui::PopFont();
}

void heading(std::string_view words) {
  ImGui::Dummy(px(0, 4));
  bold(words);
}

void tooltip(std::string_view words) {
  if (words.empty() || ImGui::IsAnyMouseDown() ||
      !ImGui::IsItemHovered(ImGuiHoveredFlags_ForTooltip))
    return;
  ImGui::PushStyleVar(ImGuiStyleVar_Alpha, 1);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, px(10, 7));
  if (ImGui::BeginTooltip()) {
    ImGui::PushTextWrapPos(px(360));
    text(words);
    ImGui::PopTextWrapPos();
    ImGui::EndTooltip();
  }
  ImGui::PopStyleVar(2);
}

void label(std::string_view words, std::string_view help) {
  const float start = ImGui::GetCursorPosX();
  const float width =
      std::floor(std::clamp(0.4F * ImGui::GetContentRegionAvail().x, px(70), px(130)));
  ImGui::AlignTextToFramePadding();
  text(fitted(std::string(words), width - px(4)), colour::muted);
  tooltip(help);
  ImGui::SameLine();
  ImGui::SetCursorPosX(start + width);
  ImGui::SetNextItemWidth(-FLT_MIN);
}

std::string fitted(std::string words, float width) {
  if (ImGui::CalcTextSize(words.c_str()).x <= width) return words;
  words.resize(std::min<std::size_t>(words.size(), 400));
  while (!words.empty()) {
    const bool within_character = (static_cast<unsigned char>(words.back()) & 0xC0U) == 0x80U;
    words.pop_back();
    if (!within_character && ImGui::CalcTextSize((words + "…").c_str()).x <= width) break;
  }
  return words + "…";
}

void align_right(float width) {
  ImGui::SameLine();
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() +
                       std::max(ImGui::GetContentRegionAvail().x - width, 0.0F));
}

void draw_icon(Icon icon, ImVec2 centre, ImU32 colour) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const auto at = [&](float x, float y) { return centre + px(x, y); };
  const auto stroke = [&](std::initializer_list<ImVec2> points) {
    for (const ImVec2 point : points) list.PathLineTo(at(point.x, point.y));
    list.PathStroke(colour, 0, px(1.5F));
  };
  const auto block = [&](float left, float top, float right, float bottom) {
    list.AddRectFilled(at(left, top), at(right, bottom), colour, px(1));
  };
  switch (icon) {
    case Icon::play:
      list.AddTriangleFilled(at(-4, -5.5F), at(5.5F, 0), at(-4, 5.5F), colour);
      break;
    case Icon::pause:
      block(-4.5F, -5, -1.5F, 5);
      block(1.5F, -5, 4.5F, 5);
      break;
    case Icon::step:
      list.AddTriangleFilled(at(-5, -5), at(2.5F, 0), at(-5, 5), colour);
      block(3, -5, 5, 5);
      break;
    case Icon::reset:
      list.PathArcTo(centre, px(4.8F), -2.5F, 2.7F);
      list.PathStroke(colour, 0, px(1.6F));
      list.AddTriangleFilled(at(-6, -6), at(-1, -1), at(-6, -1), colour);
      break;
    case Icon::close:
      stroke({{-4, -4}, {4, 4}});
      stroke({{-4, 4}, {4, -4}});
      break;
    case Icon::up:
      stroke({{-4.5F, 2}, {0, -2.5F}, {4.5F, 2}});
      break;
    case Icon::down:
      stroke({{-4.5F, -2}, {0, 2.5F}, {4.5F, -2}});
      break;
    case Icon::maximise:
      stroke({{0.5F, -5}, {5, -5}, {5, -0.5F}});
      stroke({{-0.5F, 5}, {-5, 5}, {-5, 0.5F}});
      break;
    case Icon::restore:
      stroke({{1.5F, -6}, {1.5F, -1.5F}, {6, -1.5F}});
      stroke({{-1.5F, 6}, {-1.5F, 1.5F}, {-6, 1.5F}});
      break;
    case Icon::folder:
      block(-6, -5, 0, 0);
      block(-6, -3, 6, 5);
      break;
    case Icon::file:
      stroke({{-4, -5.5F}, {1, -5.5F}, {4, -2.5F}, {4, 5.5F}, {-4, 5.5F}, {-4, -5.5F}});
      break;
  }
}

bool icon_button(const char* name, Icon icon, std::string_view help, bool enabled) {
  ImGui::BeginDisabled(!enabled);
  ImGui::PushID(name);
  ImGui::PushStyleColor(ImGuiCol_Button, 0);
  const bool pressed = ImGui::Button("", {ImGui::GetFrameHeight(), ImGui::GetFrameHeight()});
  ImGui::PopStyleColor();
  ImGui::PopID();
  draw_icon(icon, last_item().centre(), ImGui::GetColorU32(colour::hex(0xC2C8D0)));
  ImGui::EndDisabled();
  mark(name);
  tooltip(help);
  return pressed;
}

bool button(const char* name, std::string_view help, ImVec2 size, bool primary) {
  ImGui::PushStyleColor(ImGuiCol_Button, primary ? colour::chosen : colour::field);
  ImGui::PushStyleColor(ImGuiCol_ButtonHovered, primary ? colour::hex(0x3A6EA5) : colour::hovered);
  const bool pressed = ImGui::Button(name, size);
  ImGui::PopStyleColor(2);
  mark(name);
  tooltip(help);
  return pressed;
}

bool checkbox(const char* name, bool& value, std::string_view help) {
  // A box as high as a field looks heavy.
  const float inset = px(3);
  const float top = ImGui::GetCursorPosY();
  ImGui::BeginGroup();
  ImGui::SetCursorPosY(top + inset);
  ImGui::PushStyleVarY(ImGuiStyleVar_FramePadding, ImGui::GetStyle().FramePadding.y - inset);
  const bool changed = ImGui::Checkbox(name, &value);
  ImGui::PopStyleVar();
  ImGui::SameLine(0, 0);
  ImGui::Dummy({0, ImGui::GetFrameHeight() - inset});
  ImGui::EndGroup();
  mark(name);
  tooltip(help);
  return changed;
}

bool list_item(const std::string& words, bool selected, float indent, int flags) {
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const std::string shown = fitted(words, ImGui::GetContentRegionAvail().x - indent);
  ImGui::PushID(words.c_str());
  const bool pressed = ImGui::Selectable("", selected, flags);
  ImGui::PopID();
  ImGui::GetWindowDrawList()->AddText(corner + ImVec2(indent, 0), colour::text, shown.c_str());
  mark(words);
  return pressed;
}

bool segmented(const char* name, int& chosen, const std::vector<Option>& options, float width) {
  const auto count = static_cast<int>(options.size());
  const float total = natural_width(options);
  if (width < 0) width = ImGui::GetContentRegionAvail().x;
  if (width == 0) width = total;
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const float height = ImGui::GetFrameHeight();
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(corner, corner + ImVec2(width, height), colour::field, px(4));

  const int before = chosen;
  ImGui::PushID(name);
  ImGui::BeginGroup();
  for (int i = 0; i < count; ++i) {
    const Option& option = options[i];
    if (i > 0) ImGui::SetCursorScreenPos({last_item().max.x, corner.y});
    ImGui::BeginDisabled(!option.enabled);
    const float own =
        std::max(natural_width_of(option) + (width - total) / static_cast<float>(count), 1.0F);
    if (ImGui::InvisibleButton(option.name.c_str(), {own, height})) chosen = i;
    const Rect box = last_item();
    if (i == chosen || ImGui::IsItemHovered())
      list.AddRectFilled(box.min, box.max, i == chosen ? colour::chosen : colour::hovered, px(4));
    list.AddText(box.centre() - ImGui::CalcTextSize(option.name.c_str()) * 0.5F,
                 ImGui::GetColorU32(i == chosen ? colour::text : colour::hex(0xB4BBC6)),
                 option.name.c_str());
    ImGui::EndDisabled();
    mark(fmt::format("{}/{}", name, option.name));
    tooltip(option.help);
  }
  ImGui::EndGroup();
  ImGui::PopID();
  return chosen != before;
}

float natural_width(const std::vector<Option>& options) {
  float width = 0;
  for (const Option& option : options) width += natural_width_of(option);
  return width;
}

bool segmented_or_combo(const char* name, int& chosen, const std::vector<Option>& options,
                        float room) {
  if (natural_width(options) <= room) return segmented(name, chosen, options);
  std::vector<Option> first = options;
  while (!first.empty() && (first.size() == 1 || natural_width(first) + px(combo_width) > room))
    first.pop_back();
  const int before = chosen;
  const auto count = static_cast<int>(first.size());
  if (count > 0) {
    segmented(name, chosen, first);
    ImGui::SameLine(0, px(4));
  }
  std::vector<std::string> names(options.size() - first.size());
  std::ranges::transform(std::span(options).subspan(count), names.begin(), &Option::name);
  ImGui::SetNextItemWidth(std::clamp(room, px(30), px(combo_width - 4)));
  if (int rest = chosen - count; combo(name, rest, names, "More") && options[rest + count].enabled)
    chosen = rest + count;
  return chosen != before;
}

bool combo(const char* name, int& chosen, const std::vector<std::string>& options,
           const char* unchosen) {
  const int before = chosen;
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const Rect box{corner, corner + ImVec2(ImGui::CalcItemWidth(), ImGui::GetFrameHeight())};
  ImGui::PushID(name);
  if (ImGui::BeginCombo("", chosen >= 0 ? options.at(chosen).c_str() : unchosen,
                        ImGuiComboFlags_NoArrowButton | ImGuiComboFlags_HeightLarge)) {
    for (int i = 0; i < std::ssize(options); ++i) {
      ImGui::PushID(i);
      if (ImGui::Selectable(options[i].c_str(), i == chosen)) chosen = i;
      ImGui::PopID();
      mark(fmt::format("{}/{}", name, options[i]));
    }
    ImGui::EndCombo();
  }
  ImGui::PopID();
  draw_icon(Icon::down, {box.max.x - px(13), box.centre().y}, colour::muted);
  mark(name, box);
  return chosen != before;
}

bool slider(const char* name, double& value, double low, double high, const char* format,
            ImGuiSliderFlags flags) {
  // The bar fills from the left, since a handle would cover the number.
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const Rect box{corner, corner + ImVec2(ImGui::CalcItemWidth(), ImGui::GetFrameHeight())};
  const bool logarithmic = (flags & ImGuiSliderFlags_Logarithmic) != 0;
  draw_filled(
      box,
      logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low),
      colour::chosen);
  ImGui::PushID(name);
  ImGui::PushStyleVar(ImGuiStyleVar_GrabMinSize, 1);
  for (const ImGuiCol part :
       {ImGuiCol_FrameBg, ImGuiCol_FrameBgHovered, ImGuiCol_FrameBgActive, ImGuiCol_SliderGrab})
    ImGui::PushStyleColor(part, 0);
  const bool changed = ImGui::SliderScalar("", ImGuiDataType_Double, &value, &low, &high, format,
                                           flags | ImGuiSliderFlags_AlwaysClamp);
  ImGui::PopStyleColor(4);
  ImGui::PopStyleVar();
  ImGui::PopID();
  mark(name);
  return changed;
}

void draw_filled(const Rect& box, double part, ImU32 tint) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const bool lit = ImGui::IsWindowHovered() && box.contains(ImGui::GetMousePos());
  list.AddRectFilled(box.min, box.max, lit ? colour::hovered : colour::field, px(4));
  const float end = std::lerp(box.min.x, box.max.x, static_cast<float>(std::clamp(part, 0.0, 1.0)));
  list.PushClipRect(box.min, {end, box.max.y}, true);
  list.AddRectFilled(box.min, box.max, tint, px(4));
  list.PopClipRect();
}

bool splitter(const char* name, const Rect& where, ImVec2& mouse) {
  const ImVec2 size = where.size();
  ImGui::SetCursorScreenPos(where.min);
  ImGui::InvisibleButton(name, {std::max(size.x, 1.0F), std::max(size.y, 1.0F)});
  mark(name);
  if (ImGui::IsItemHovered() || ImGui::IsItemActive()) {
    ImGui::SetMouseCursor(size.x < size.y ? ImGuiMouseCursor_ResizeEW : ImGuiMouseCursor_ResizeNS);
    ImGui::GetWindowDrawList()->AddRectFilled(where.min, where.max, colour::chosen);
  }
  mouse = ImGui::GetMousePos();
  return ImGui::IsItemActive();
}

std::string title_of(std::string_view name) {
  if (name == "dt") return "dt";
  if (name == "dtype") return "Type";
  std::string title;
  for (const std::string_view word : split(name, '-')) {
    if (!title.empty()) title += ' ';
    const bool initials = word == "psf" || word == "na" || word == "tv" || word == "gvf" ||
                          word == "fsc" || word == "fps";
    const bool is_name = word.starts_with("gaussian");
    for (std::size_t i = 0; i < word.size(); ++i) {
      const bool capital = initials || title.empty() || (is_name && i == 0);
      title += capital ? static_cast<char>(std::toupper(word[i])) : word[i];
    }
  }
  return title;
}

}  // namespace voxmill::internal::gui
