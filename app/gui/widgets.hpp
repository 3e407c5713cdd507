#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "figure/lettering.hpp"
#include "gui/theme.hpp"

namespace voxmill::internal::gui {

struct Rect {
  ImVec2 min;
  ImVec2 max;

  ImVec2 size() const { return max - min; }
  ImVec2 centre() const { return (min + max) * 0.5F; }
  bool contains(ImVec2 p) const {
    return p.x >= min.x && p.x < max.x && p.y >= min.y && p.y < max.y;
  }
};

inline Rect last_item() { return {ImGui::GetItemRectMin(), ImGui::GetItemRectMax()}; }

// Where this frame's widgets are, by name, for a program that drives the window.
using Marks = std::map<std::string, Rect, std::less<>>;
void mark(std::string_view name, const Rect& where = last_item());

// All of these show their text as it is, whatever '%' or '#' it holds.
void text(std::string_view words, ImU32 colour = colour::text);
void wrapped(std::string_view words, ImU32 colour = colour::muted);
void bold(std::string_view words, float size = 0);
void heading(std::string_view words);
void tooltip(std::string_view words);
// Puts a label on the left, and gives the rest of the line to the next widget.
void label(std::string_view words, std::string_view help = {});
// Shortened with an ellipsis to fit.
std::string fitted(std::string words, float width);
void align_right(float width);

enum class Icon { play, pause, step, reset, close, up, down, maximise, restore, folder, file };
void draw_icon(Icon icon, ImVec2 centre, ImU32 colour);
bool icon_button(const char* name, Icon icon, std::string_view help, bool enabled = true);
bool button(const char* name, std::string_view help = {}, ImVec2 size = {}, bool primary = false);
bool checkbox(const char* name, bool& value, std::string_view help = {});
// A line of a list, with `words` in place of a label.
bool list_item(const std::string& words, bool selected, float indent = 0, int flags = 0);

struct Option {
  std::string name;
  std::string help{};
  bool enabled = true;
};

// Buttons side by side, of which one is chosen. With a width of 0 each is as wide as its name.
bool segmented(const char* name, int& chosen, const std::vector<Option>& options, float width = 0);
bool combo(const char* name, int& chosen, const std::vector<std::string>& options,
           const char* unchosen = "Choose");

float natural_width(const std::vector<Option>& options);
// As many buttons as fit in `room`, and for the rest a list of at most `combo_width`.
inline constexpr float combo_width = 120;
bool segmented_or_combo(const char* name, int& chosen, const std::vector<Option>& options,
                        float room);

template <class Enum>
bool segmented(const char* name, Enum& value, const std::vector<Option>& options, float width = 0) {
  int chosen = static_cast<int>(value);
  const bool changed = segmented(name, chosen, options, width);
  value = static_cast<Enum>(chosen);
  return changed;
}

bool slider(const char* name, double& value, double low, double high, const char* format,
            ImGuiSliderFlags flags = 0);
// A field, of which `part` is filled.
void draw_filled(const Rect& box, double part, ImU32 tint);
// A bar in `where` to drag. Gives the mouse's position while it is held.
bool splitter(const char* name, const Rect& where, ImVec2& mouse);

// "immersion-index" as "Immersion index".
std::string title_of(std::string_view name);

}  // namespace voxmill::internal::gui
