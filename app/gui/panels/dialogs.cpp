#include <algorithm>

#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

void draw_discard(Viewer& viewer) {
  Dialogs& dialogs = viewer.dialogs;
  wrapped(dialogs.at_stake, colour::text);
  ImGui::Dummy(px(0, 4));
  const ImVec2 size((ImGui::GetContentRegionAvail().x - 2 * ImGui::GetStyle().ItemSpacing.x) / 3,
                    0);
  if (button("Discard", {}, size)) {
    dialogs.open = Dialog::none;
    std::exchange(dialogs.then, nullptr)();
  }
  ImGui::SameLine();
  if (button("Cancel", {}, size)) dialogs.open = Dialog::none;
  ImGui::SameLine();
  const bool is_steered = viewer.session.snapshot().steered;
  if (button(is_steered ? "Save the result…" : "Save the work…", {}, size, true))
    show_dialog(viewer, is_steered ? Dialog::save : Dialog::save_work);
}

std::string title_of_dialog(const Viewer& viewer) {
  const int beyond_files =
      static_cast<int>(viewer.dialogs.open) - static_cast<int>(Dialog::gallery);
  if (beyond_files < 0) return title_of_file_choice(viewer);
  return std::array{"New simulation", "Sweep a parameter", "Mouse and keys",
                    "Go on without saving?"}
      .at(beyond_files);
}

}  // namespace

void show_dialog(Viewer& viewer, Dialog which) {
  viewer.dialogs.open = which;
  viewer.tools.sweep = {};
  if (which < Dialog::gallery) prepare_file_choice(viewer);
  viewer.screen.window.redraw_until_settled();
}

void draw_dialog(Viewer& viewer) {
  if (viewer.dialogs.open == Dialog::none) return;
  const Dialog shown = viewer.dialogs.open;
  const ImVec2 screen = ImGui::GetIO().DisplaySize;
  if (!ImGui::IsPopupOpen("dialog")) ImGui::OpenPopup("dialog");
  ImGui::SetNextWindowPos(screen * 0.5F, ImGuiCond_Always, {0.5F, 0.5F});
  ImGui::SetNextWindowSize(
      {std::min(px(shown == Dialog::discard ? 460 : 660), screen.x - px(20)), 0});
  ImGui::SetNextWindowSizeConstraints({}, screen - px(20, 20));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, px(18, 14));
  const bool open = ImGui::BeginPopupModal(
      "dialog", nullptr,
      ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove);
  ImGui::PopStyleVar();
  if (!open) return;
  bold(title_of_dialog(viewer), 20);
  align_right(ImGui::GetFrameHeight());
  const bool closed = icon_button("Close", Icon::close, "Close (Esc)");
  if (shown == Dialog::help) {
    draw_help();
  } else if (shown == Dialog::discard) {
    draw_discard(viewer);
  } else if (shown == Dialog::gallery) {
    draw_gallery(viewer);
  } else if (shown == Dialog::sweep) {
    draw_sweep(viewer);
  } else {
    draw_file_choice(viewer);
  }
  if (closed || ImGui::IsKeyPressed(ImGuiKey_Escape, false)) viewer.dialogs.open = Dialog::none;
  if (viewer.dialogs.open == Dialog::none) {
    if (shown == Dialog::sweep && !viewer.session.snapshot().saving)
      viewer.session.worker().cancel_task();
    viewer.dialogs.then = nullptr;
    ImGui::CloseCurrentPopup();
    viewer.screen.window.redraw_until_settled();
  }
  ImGui::EndPopup();
}

}  // namespace voxmill::internal::gui
