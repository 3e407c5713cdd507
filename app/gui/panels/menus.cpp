#include <algorithm>

#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

// What the menus, the keys and the help are all made from.
struct Action {
  std::string_view menu;  // empty for one that has only its key
  const char* name;
  ImGuiKeyChord chord;
  const char* keys;
  void (*run)(Viewer&);
  bool (*enabled)(const Viewer&) = [](const Viewer& v) { return v.document() != nullptr; };
  bool (*checked)(const Viewer&) = nullptr;
  bool begins_group = false;
};

bool always(const Viewer&) { return true; }
bool has_result(const Viewer& v) { return v.snapshot->result.has_value(); }
bool has_recipe(const Viewer& v) { return v.has_recipe(); }
bool has_document(const Viewer& v) { return v.document() != nullptr; }
bool can_save(const Viewer& v) { return has_document(v) && !v.any_step_failed(); }
bool can_paint(const Viewer& v) { return v.brushed_step() != nullptr; }
bool has_time(const Viewer& v) { return has_document(v) && v.document()->volume.shape().t > 1; }

template <Dialog Which>
void show(Viewer& v) {
  v.show(Which);
}

template <int Pane>
void maximise(Viewer& v) {
  v.toggle_maximised(Pane);
}

bool has_series(const Viewer& v) { return has_document(v) && v.document()->header.series > 1; }

template <int Count>
void step_slices(Viewer& v) {
  v.camera.step_slices(v.layout.active_pane == pane_3d ? 0 : v.layout.active_pane, Count);
}

template <int Count>
void step_time(Viewer& v) {
  v.time_point = modulo(v.time_point + Count, v.document()->volume.shape().t);
}

void pick(Viewer& v, Tool tool) {
  v.tool = tool;
  if (tool == Tool::line || tool == Tool::box) v.layout.tab = Tab::measure;
  if (tool == Tool::brush) v.selected_step = v.brushed_step()->id;
}

const std::vector<Action>& actions() {
  constexpr ImGuiKeyChord ctrl = ImGuiMod_Ctrl;
  constexpr ImGuiKeyChord ctrl_shift = ctrl | ImGuiMod_Shift;
  static const std::vector<Action> all{
      {"File", "Open…", ctrl | ImGuiKey_O, "Ctrl+O", show<Dialog::open>, always},
      {"File", "Open the demo", 0, "", [](Viewer& v) { v.open_demo(); }, always},
      {"File", "New simulation…", ctrl | ImGuiKey_N, "Ctrl+N", show<Dialog::gallery>, always},
      {"File", "Next series", ImGuiKey_PageDown, "Page Down", [](Viewer& v) { v.step_series(1); },
       has_series, nullptr, true},
      {"File", "Previous series", ImGuiKey_PageUp, "Page Up", [](Viewer& v) { v.step_series(-1); },
       has_series},
      {"File", "Save the result…", ctrl | ImGuiKey_S, "Ctrl+S", show<Dialog::save>, can_save,
       nullptr, true},
      {"File", "Export a picture…", ctrl | ImGuiKey_E, "Ctrl+E", show<Dialog::export_picture>},
      {"File", "Record a movie…", ctrl_shift | ImGuiKey_E, "Ctrl+Shift+E",
       show<Dialog::export_movie>},
      {"File", "Open a recipe…", ctrl_shift | ImGuiKey_O, "Ctrl+Shift+O", show<Dialog::open_recipe>,
       has_document, nullptr, true},
      {"File", "Save the recipe…", ctrl_shift | ImGuiKey_S, "Ctrl+Shift+S",
       show<Dialog::save_recipe>, has_recipe},
      {"File", "Copy as a command", ctrl_shift | ImGuiKey_C, "Ctrl+Shift+C",
       [](Viewer& v) { v.copy_command(); }, has_recipe},
      {"File", "Quit", ctrl | ImGuiKey_Q, "Ctrl+Q", [](Viewer& v) { v.ask_to_quit(); }, always,
       nullptr, true},

      {"Steps", "Undo", ctrl | ImGuiKey_Z, "Ctrl+Z", [](Viewer& v) { v.history.undo(); },
       [](const Viewer& v) { return v.history.can_undo(); }},
      {"Steps", "Redo", ctrl_shift | ImGuiKey_Z, "Ctrl+Shift+Z",
       [](Viewer& v) { v.history.redo(); }, [](const Viewer& v) { return v.history.can_redo(); }},
      {"Steps", "Run or pause", ImGuiKey_Space, "Space", [](Viewer& v) { v.toggle_running(); },
       has_document, nullptr, true},
      {"Steps", "Take one iteration", ImGuiKey_Period, ".",
       [](Viewer& v) { v.worker.control(v.selected_step, Control::single_step); }},
      {"Steps", "Show before or after", ImGuiKey_B, "B",
       [](Viewer& v) {
         v.appearance.compare =
             v.comparison() == Compare::before ? Compare::after : Compare::before;
       },
       has_result},
      {"Steps", "Pin the result as A", ImGuiKey_K, "K", [](Viewer& v) { v.toggle_pinned(); },
       has_result, [](const Viewer& v) { return v.has_pinned(); }},

      {"View", "Fit to the panes", ImGuiKey_F, "F", [](Viewer& v) { v.camera.fit(); }},
      {"View", "Automatic contrast", ImGuiKey_A, "A", [](Viewer& v) { v.auto_contrast(); }},
      {"View", "Crosshair", ImGuiKey_X, "X", [](Viewer& v) { v.appearance.show_crosshair ^= true; },
       has_document, [](const Viewer& v) { return v.appearance.show_crosshair; }, true},
      {"View", "Linear sampling", ImGuiKey_I, "I", [](Viewer& v) { v.appearance.linear ^= true; },
       has_document, [](const Viewer& v) { return v.appearance.linear; }},
      {"View", "Sidebars", ImGuiKey_S, "S", [](Viewer& v) { v.layout.sidebars ^= true; },
       has_document, [](const Viewer& v) { return v.layout.sidebars; }},
      {"View", "Maximise XY", ImGuiKey_1, "1", maximise<0>, has_document, nullptr, true},
      {"View", "Maximise XZ", ImGuiKey_2, "2", maximise<1>},
      {"View", "Maximise YZ", ImGuiKey_3, "3", maximise<2>},
      {"View", "Maximise 3D", ImGuiKey_4, "4", maximise<pane_3d>},

      {"Help", "Mouse and keys", ImGuiKey_F1, "F1", show<Dialog::help>, always},

      {"", "Next slice", ImGuiKey_UpArrow, "Up", step_slices<1>},
      {"", "Previous slice", ImGuiKey_DownArrow, "Down", step_slices<-1>},
      {"", "Next time point", ImGuiKey_RightArrow, "Right", step_time<1>, has_time},
      {"", "Previous time point", ImGuiKey_LeftArrow, "Left", step_time<-1>, has_time},
      {"", "Play through time", ImGuiKey_P, "P", [](Viewer& v) { v.playing ^= true; }, has_time},
      {"", "Crosshair tool", ImGuiKey_C, "C", [](Viewer& v) { pick(v, Tool::crosshair); }},
      {"", "Line tool", ImGuiKey_L, "L", [](Viewer& v) { pick(v, Tool::line); }},
      {"", "Box tool", ImGuiKey_R, "R", [](Viewer& v) { pick(v, Tool::box); }},
      {"", "Tilt tool", ImGuiKey_T, "T", [](Viewer& v) { pick(v, Tool::tilt); }},
      {"", "Brush", ImGuiKey_D, "D", [](Viewer& v) { pick(v, Tool::brush); }, can_paint},
      {"", "Dismiss messages", ImGuiKey_Escape, "Esc", [](Viewer& v) { v.toasts.clear(); },
       always}};
  return all;
}

void draw_recent_menu(Viewer& viewer) {
  const bool open = ImGui::BeginMenu("Open recent", !viewer.recent_files.empty());
  if (!open) return;
  ImGui::Dummy(px(280, 0));
  for (const std::filesystem::path& path : viewer.recent_files) {
    ImGui::PushID(path.c_str());
    if (list_item(path.filename(), false)) viewer.open(path);
    ImGui::PopID();
    tooltip(path.string());
  }
  ImGui::EndMenu();
}

void help_row(std::string_view keys, std::string_view effect) {
  ImGui::TableNextColumn();
  text(keys, colour::accent);
  ImGui::TableNextColumn();
  text(effect);
}

}  // namespace

void draw_menus(Viewer& viewer) {
  if (!ImGui::BeginMainMenuBar()) return;
  ImGui::PushStyleVar(ImGuiStyleVar_ItemSpacing, px(14, 8));
  for (const char* menu : {"File", "Steps", "View", "Help"}) {
    if (!ImGui::BeginMenu(menu)) {
      mark(menu);
      continue;
    }
    for (const Action& action : actions()) {
      if (action.menu != menu) continue;
      if (action.begins_group) ImGui::Separator();
      const bool checked = action.checked != nullptr && action.checked(viewer);
      if (ImGui::MenuItem(action.name, action.keys, checked, action.enabled(viewer)))
        action.run(viewer);
      mark(fmt::format("{}/{}", menu, action.name));
      if (&action == actions().data()) draw_recent_menu(viewer);
    }
    ImGui::EndMenu();
  }
  ImGui::PopStyleVar();
  if (const Document* document = viewer.document()) {
    const std::string name = fitted(document->path.filename(), ImGui::GetWindowWidth() / 3);
    ImGui::SetCursorPosX((ImGui::GetWindowWidth() - ImGui::CalcTextSize(name.c_str()).x) / 2);
    text(name, colour::muted);
    tooltip(document->path.string());
  }
  ImGui::EndMainMenuBar();
}

void handle_shortcuts(Viewer& viewer) {
  if (ImGui::GetIO().WantTextInput || ImGui::IsAnyItemActive() || viewer.dialog != Dialog::none)
    return;
  for (const Action& action : actions()) {
    const auto key = static_cast<ImGuiKey>(action.chord & ~ImGuiMod_Mask_);
    const bool repeats = key >= ImGuiKey_LeftArrow && key <= ImGuiKey_DownArrow;
    if (action.chord != 0 && ImGui::GetIO().KeyMods == (action.chord & ImGuiMod_Mask_) &&
        ImGui::IsKeyPressed(key, repeats) && action.enabled(viewer)) {
      action.run(viewer);
    }
  }
}

void draw_toolbar(Viewer& viewer) {
  Tool tool = viewer.tool;
  if (segmented("Tool", tool,
                {{"Crosshair", "Click or drag to move the slices (C)"},
                 {"Line", "Drag a line for its profile, length and FWHM (L)"},
                 {"Box", "Drag a box for its statistics, or to preview steps on it (R)"},
                 {"Tilt", "Drag round the crosshair to make the slices oblique (T)"},
                 {"Brush", "Paint into a running step's field, or push its vectors (D)",
                  can_paint(viewer)}})) {
    pick(viewer, tool);
  }
  if (!viewer.snapshot->result) return;
  const bool is_pinned = viewer.has_pinned();
  ImGui::SameLine();
  if (button(is_pinned ? "Unpin" : "Pin", "Keep this result as A, to compare later ones with (K)"))
    viewer.toggle_pinned();
  if (!viewer.has_baseline()) return;
  const float room = ImGui::GetWindowPos().x + ImGui::GetWindowWidth() - last_item().max.x - px(16);
  std::vector<Option> options{
      {viewer.name_of(Shown::result), "The result of the steps (B switches)"},
      {viewer.name_of(viewer.baseline()),
       "The pinned result, the fixed volume, or else the one that was opened (B switches)"},
      {"Wipe", "Before on the left of a line that you can drag, and after on its right"},
      {"Side by side", "Before and after next to each other"},
      {"Difference", "After minus before; the two must have the same shape",
       viewer.can_subtract()}};
  if (viewer.snapshot->pinned_is_fixed)
    options.push_back(
        {"Overlay",
         "The fixed volume in magenta and the moved one in green; grey where they agree"});
  int chosen = static_cast<int>(viewer.comparison());
  align_right(natural_width(options) <= room ? natural_width(options) : px(combo_width));
  if (segmented_or_combo("Compare", chosen, options, room))
    viewer.appearance.compare = static_cast<Compare>(chosen);
}

void draw_help() {
  heading("Mouse");
  if (ImGui::BeginTable("mouse", 2, ImGuiTableFlags_SizingFixedFit)) {
    help_row("Drag", "Use the tool in a slice; turn the 3D view");
    help_row("Right or middle drag", "Pan");
    help_row("Wheel", "Go through the slices, ten at a time with Shift; zoom the 3D view");
    help_row("Ctrl+Wheel", "Zoom at the cursor");
    help_row("Double click", "Maximise a pane, or restore it");
    help_row("Ctrl+Enter", "Apply the rule in the editor");
    help_row("A step's number", "Drag it sideways to change it, or click it to type");
    ImGui::EndTable();
  }
  heading("Keys");
  std::vector<const Action*> keyed;
  for (const Action& action : actions()) {
    if (action.chord != 0) keyed.push_back(&action);
  }
  if (!ImGui::BeginTable("keys", 4, ImGuiTableFlags_SizingStretchProp)) return;
  const std::size_t rows = (keyed.size() + 1) / 2;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = row; i < keyed.size(); i += rows) help_row(keyed[i]->keys, keyed[i]->name);
  }
  ImGui::EndTable();
}

}  // namespace voxmill::internal::gui
