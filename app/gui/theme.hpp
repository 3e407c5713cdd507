#pragma once

#include <imgui.h>

#include <array>

namespace voxmill::internal::gui {

namespace colour {

constexpr ImU32 hex(unsigned rgb, unsigned alpha = 255) {
  return IM_COL32(rgb >> 16U, rgb >> 8U & 255U, rgb & 255U, alpha);
}

inline constexpr ImU32 backdrop = hex(0x0E1013);
inline constexpr ImU32 panel = hex(0x191C21);
inline constexpr ImU32 card = hex(0x22262D);
inline constexpr ImU32 field = hex(0x2E333C);
inline constexpr ImU32 hovered = hex(0x3A414D);
inline constexpr ImU32 chosen = hex(0x2F5A87);
inline constexpr ImU32 text = hex(0xDFE3E8);
inline constexpr ImU32 muted = hex(0x939BA8);
inline constexpr ImU32 accent = hex(0x5AA7F2);
inline constexpr ImU32 warning = hex(0xF0C060);
inline constexpr ImU32 error = hex(0xF58A80);
// Of z, y and x.
inline constexpr std::array axes{hex(0x6CB2FF), hex(0x7FD18B), hex(0xF2977F)};

constexpr ImU32 faded(ImU32 colour, unsigned alpha) {
  return (colour & ~IM_COL32_A_MASK) | alpha << IM_COL32_A_SHIFT;
}

}  // namespace colour

void load_fonts();
ImFont* bold_font();
ImFont* code_font();
// `scale` is the screen's pixels to one of the design's.
void apply_theme(float scale);

inline float px(float design_pixels) { return design_pixels * ImGui::GetStyle().FontScaleDpi; }
inline ImVec2 px(float x, float y) { return {px(x), px(y)}; }

}  // namespace voxmill::internal::gui
