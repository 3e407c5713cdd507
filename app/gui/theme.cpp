#include "gui/theme.hpp"

#include <implot.h>

#include <initializer_list>

#include "base/embed.hpp"
#include "figure/lettering.hpp"

// IBM Plex Sans and Source Code Pro, under the SIL Open Font License, are part of the program.
VOXMILL_EMBED(voxmill_bold_font, VOXMILL_BOLD_FONT);
VOXMILL_EMBED(voxmill_code_font, VOXMILL_CODE_FONT);

namespace voxmill::internal::gui {
namespace {

constexpr float text_height = 17;

void set_colours(ImGuiStyle& style) {
  const auto set = [&](ImU32 value, std::initializer_list<ImGuiCol> uses) {
    for (const ImGuiCol use : uses) style.Colors[use] = ImColor(value);
  };
  using namespace colour;
  ImGui::StyleColorsDark(&style);
  set(text, {ImGuiCol_Text});
  set(muted, {ImGuiCol_TextDisabled});
  set(panel, {ImGuiCol_WindowBg, ImGuiCol_MenuBarBg});
  set(card, {ImGuiCol_PopupBg, ImGuiCol_TitleBg, ImGuiCol_TitleBgActive});
  set(field, {ImGuiCol_FrameBg, ImGuiCol_Button, ImGuiCol_Separator, ImGuiCol_TableBorderLight,
              ImGuiCol_TableBorderStrong});
  set(hovered, {ImGuiCol_FrameBgHovered, ImGuiCol_FrameBgActive, ImGuiCol_ButtonHovered,
                ImGuiCol_HeaderHovered, ImGuiCol_Border, ImGuiCol_ScrollbarGrab});
  set(chosen, {ImGuiCol_ButtonActive, ImGuiCol_Header, ImGuiCol_HeaderActive,
               ImGuiCol_TextSelectedBg, ImGuiCol_SliderGrab, ImGuiCol_PlotHistogram});
  set(accent, {ImGuiCol_CheckMark, ImGuiCol_SliderGrabActive, ImGuiCol_TextLink});
  set(0, {ImGuiCol_ChildBg, ImGuiCol_ScrollbarBg, ImGuiCol_TableHeaderBg});
  set(hex(0, 140), {ImGuiCol_ModalWindowDimBg});

  ImPlotStyle& plots = ImPlot::GetStyle();
  plots.Colors[ImPlotCol_FrameBg] = plots.Colors[ImPlotCol_PlotBorder] = ImColor(0U);
  plots.Colors[ImPlotCol_AxisTick] = plots.Colors[ImPlotCol_LegendBorder] = ImColor(0U);
  plots.Colors[ImPlotCol_PlotBg] = ImColor(backdrop);
  plots.Colors[ImPlotCol_LegendBg] = ImColor(faded(backdrop, 180));
  plots.Colors[ImPlotCol_AxisText] = ImColor(muted);
  plots.Colors[ImPlotCol_AxisGrid] = ImColor(faded(muted, 50));
}

}  // namespace

void load_fonts() {
  ImFontConfig config;
  config.FontDataOwnedByAtlas = false;
  ImFontAtlas& atlas = *ImGui::GetIO().Fonts;
  atlas.AddFontFromMemoryTTF(const_cast<char*>(regular_font().data()),
                             static_cast<int>(regular_font().size()), text_height, &config);
  atlas.AddFontFromMemoryTTF(const_cast<char*>(voxmill_bold_font), voxmill_bold_font_size,
                             text_height, &config);
  atlas.AddFontFromMemoryTTF(const_cast<char*>(voxmill_code_font), voxmill_code_font_size,
                             text_height, &config);
}

ImFont* bold_font() { return ImGui::GetIO().Fonts->Fonts[1]; }
ImFont* code_font() { return ImGui::GetIO().Fonts->Fonts[2]; }

void apply_theme(float scale) {
  ImGuiStyle style;
  style.WindowPadding = {12, 10};
  style.FramePadding = {8, 4};
  style.ItemSpacing = {8, 6};
  style.ItemInnerSpacing = {6, 4};
  style.CellPadding = {4, 2};
  style.ScrollbarSize = 10;
  style.GrabMinSize = 10;
  style.WindowRounding = style.PopupRounding = 6;
  style.FrameRounding = style.GrabRounding = 4;
  style.WindowBorderSize = style.ChildBorderSize = 0;
  style.ScaleAllSizes(scale);
  style.FontSizeBase = text_height;
  style.FontScaleDpi = scale;
  style.DisabledAlpha = 0.4F;
  style.HoverFlagsForTooltipMouse =
      ImGuiHoveredFlags_DelayNormal | ImGuiHoveredFlags_AllowWhenDisabled;
  set_colours(style);
  ImGui::GetStyle() = style;

  ImPlotStyle& plots = ImPlot::GetStyle();
  plots.PlotPadding = {0, 4 * scale};
  plots.LabelPadding = plots.LegendInnerPadding = {4 * scale, 2 * scale};
  plots.LegendPadding = {4 * scale, 4 * scale};
  plots.PlotMinSize = {50, 50};
  plots.FitPadding = {0, 0.1F};
  plots.LineWeight = 1.6F * scale;
}

}  // namespace voxmill::internal::gui
