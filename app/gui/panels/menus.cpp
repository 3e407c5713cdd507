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
  bool (*enabled)(const Viewer&) = [](const Viewer& v) { return v.session.has_volume(); };
  bool (*checked)(const Viewer&) = nullptr;
  bool begins_group = false;
};

bool always(const Viewer&) { return true; }
bool has_document(const Viewer& v) { return v.session.has_volume(); }
bool has_two(const Viewer& v) { return has_document(v) && v.comparison().has_two(); }
bool can_pin(const Viewer& v) {
  return v.session.snapshot().result && v.session.snapshot().coverage != Coverage::streamed;
}
bool can_save(const Viewer& v) {
  return has_document(v) && !v.session.snapshot().any_step_failed();
}
bool has_time(const Viewer& v) { return v.session.time_points() > 1; }

void save_work_again(Viewer& v) {
  v.session.file().empty() ? show_dialog(v, Dialog::save_work) : save_work(v, v.session.file());
}

template <void (History::*Travel)()>
void travel(Viewer& v) {
  (v.session.history.*Travel)();
  v.session.choose_layers();
}

void use_auto_contrast(Viewer& v) {
  for (ChannelLook& look : looks_of(v.session, v.comparison().first)) look.limits.reset();
}

template <Dialog Which>
void show(Viewer& v) {
  show_dialog(v, Which);
}

template <int Pane>
void maximise(Viewer& v) {
  toggle_maximised(v, Pane);
}

bool has_series(const Viewer& v) {
  return has_document(v) && v.session.document().header.series > 1;
}

template <int Count>
void step_slices(Viewer& v) {
  v.camera().step_slices(v.layout.active_pane == pane_3d ? 0 : v.layout.active_pane, Count);
}

template <int Count>
void step_time(Viewer& v) {
  v.session.presentation.time_point =
      modulo(v.session.presentation.time_point + Count, v.session.time_points());
}

void pick(Viewer& v, Tool tool) {
  v.tools.tool = tool;
  if (tool >= Tool::line && tool <= Tool::box) v.layout.tab = Tab::measure;
  if (tool == Tool::brush) take_up_brush(v);
}

const std::vector<Action>& actions() {
  constexpr ImGuiKeyChord ctrl = ImGuiMod_Ctrl;
  constexpr ImGuiKeyChord ctrl_shift = ctrl | ImGuiMod_Shift;
  static const std::vector<Action> all{
      {"File", "Open…", ctrl | ImGuiKey_O, "Ctrl+O", show<Dialog::open>, always},
      {"File", "Add a layer…", ctrl | ImGuiKey_L, "Ctrl+L", show<Dialog::add_layer>},
      {"File", "Open the demo", 0, "", open_demo, always},
      {"File", "New simulation…", ctrl | ImGuiKey_N, "Ctrl+N", show<Dialog::gallery>, always},
      {"File", "Next series", ImGuiKey_PageDown, "Page Down", [](Viewer& v) { step_series(v, 1); },
       has_series, nullptr, true},
      {"File", "Previous series", ImGuiKey_PageUp, "Page Up", [](Viewer& v) { step_series(v, -1); },
       has_series},
      {"File", "Another file with these steps…", 0, "", show<Dialog::swap_file>},
      {"File", "Read the files again", ImGuiKey_F5, "F5",
       [](Viewer& v) { v.session.read_again(); }},
      {"File", "Save the work", ctrl | ImGuiKey_W, "Ctrl+W", save_work_again, has_document, nullptr,
       true},
      {"File", "Save the work as…", ctrl_shift | ImGuiKey_W, "Ctrl+Shift+W",
       show<Dialog::save_work>},
      {"File", "Save the result…", ctrl | ImGuiKey_S, "Ctrl+S", show<Dialog::save>, can_save},
      {"File", "Export a picture…", ctrl | ImGuiKey_E, "Ctrl+E", show<Dialog::export_picture>},
      {"File", "Record a movie…", ctrl_shift | ImGuiKey_E, "Ctrl+Shift+E",
       show<Dialog::export_movie>},
      {"File", "Open a recipe…", ctrl_shift | ImGuiKey_O, "Ctrl+Shift+O", show<Dialog::open_recipe>,
       has_document, nullptr, true},
      {"File", "Save the recipe…", ctrl_shift | ImGuiKey_S, "Ctrl+Shift+S",
       show<Dialog::save_recipe>, has_recipe},
      {"File", "Copy as a command", ctrl_shift | ImGuiKey_C, "Ctrl+Shift+C", copy_command,
       has_recipe},
      {"File", "Quit", ctrl | ImGuiKey_Q, "Ctrl+Q", ask_to_quit, always, nullptr, true},

      {"Edit", "Undo", ctrl | ImGuiKey_Z, "Ctrl+Z", travel<&History::undo>,
       [](const Viewer& v) { return v.session.history.can_undo(); }},
      {"Edit", "Redo", ctrl_shift | ImGuiKey_Z, "Ctrl+Shift+Z", travel<&History::redo>,
       [](const Viewer& v) { return v.session.history.can_redo(); }},
      {"Steps", "Run or pause", ImGuiKey_Space, "Space", toggle_running},
      {"Steps", "Take one iteration", ImGuiKey_Period, ".",
       [](Viewer& v) {
         v.session.worker().control(v.session.selected_step, Control::single_step);
       }},
      {"Steps", "Show before or after", ImGuiKey_B, "B",
       [](Viewer& v) {
         v.appearance().compare =
             v.comparison().mode == Compare::before ? Compare::after : Compare::before;
       },
       has_two},
      {"Steps", "Pin the result as A", ImGuiKey_K, "K", toggle_pinned, can_pin,
       [](const Viewer& v) { return has_pinned(v.session.snapshot()); }},

      {"View", "Fit to the panes", ImGuiKey_F, "F", [](Viewer& v) { v.camera().fit(); }},
      {"View", "Automatic contrast", ImGuiKey_A, "A", use_auto_contrast},
      {"View", "Crosshair", ImGuiKey_X, "X",
       [](Viewer& v) { v.appearance().show_crosshair ^= true; }, has_document,
       [](const Viewer& v) { return v.appearance().show_crosshair; }, true},
      {"View", "Linear sampling", ImGuiKey_I, "I", [](Viewer& v) { v.appearance().linear ^= true; },
       has_document, [](const Viewer& v) { return v.appearance().linear; }},
      {"View", "Sidebars", ImGuiKey_S, "S", [](Viewer& v) { v.layout.sidebars ^= true; },
       has_document, [](const Viewer& v) { return v.layout.sidebars; }},
      {"View", "Maximise the first slice", ImGuiKey_1, "1", maximise<0>, has_document, nullptr,
       true},
      {"View", "Maximise the second", ImGuiKey_2, "2", maximise<1>},
      {"View", "Maximise the third", ImGuiKey_3, "3", maximise<2>},
      {"View", "Maximise 3D", ImGuiKey_4, "4", maximise<pane_3d>},

      {"Help", "Mouse and keys", ImGuiKey_F1, "F1", show<Dialog::help>, always},

      {"", "Next slice", ImGuiKey_UpArrow, "Up", step_slices<1>},
      {"", "Previous slice", ImGuiKey_DownArrow, "Down", step_slices<-1>},
      {"", "Next time point", ImGuiKey_RightArrow, "Right", step_time<1>, has_time},
      {"", "Previous time point", ImGuiKey_LeftArrow, "Left", step_time<-1>, has_time},
      {"", "Play through time", ImGuiKey_P, "P", [](Viewer& v) { v.tools.playing ^= true; },
       has_time},
      {"", "Crosshair tool", ImGuiKey_C, "C", [](Viewer& v) { pick(v, Tool::crosshair); }},
      {"", "Line tool", ImGuiKey_L, "L", [](Viewer& v) { pick(v, Tool::line); }},
      {"", "Angle tool", ImGuiKey_G, "G", [](Viewer& v) { pick(v, Tool::angle); }},
      {"", "Box tool", ImGuiKey_R, "R", [](Viewer& v) { pick(v, Tool::box); }},
      {"", "Tilt tool", ImGuiKey_T, "T", [](Viewer& v) { pick(v, Tool::tilt); }},
      {"", "Brush", ImGuiKey_D, "D", [](Viewer& v) { pick(v, Tool::brush); }, can_paint},
      {"", "Dismiss messages", ImGuiKey_Escape, "Esc", [](Viewer& v) { v.toasts.clear(); },
       always}};
  return all;
}

void draw_recent_menu(Viewer& viewer) {
  const bool open = ImGui::BeginMenu("Open recent", !viewer.recent.paths().empty());
  if (!open) return;
  ImGui::Dummy(px(280, 0));
  for (const std::filesystem::path& path : std::vector(viewer.recent.paths())) {
    ImGui::PushID(path.c_str());
    if (list_item(path.filename(), false)) open_file(viewer, path);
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
  for (const char* menu : {"File", "Edit", "Steps", "View", "Help"}) {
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
  if (const std::filesystem::path path = title_path(viewer.session); !path.empty()) {
    const std::string name = fitted(path.filename(), ImGui::GetWindowWidth() / 3);
    ImGui::SetCursorPosX((ImGui::GetWindowWidth() - ImGui::CalcTextSize(name.c_str()).x) / 2);
    text(name, colour::muted);
    tooltip(path.string());
  }
  ImGui::EndMainMenuBar();
}

void handle_shortcuts(Viewer& viewer) {
  if (ImGui::GetIO().WantTextInput || ImGui::IsAnyItemActive() ||
      viewer.dialogs.open != Dialog::none)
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
  Tool tool = viewer.tools.tool;
  if (segmented("Tool", tool,
                {{"Crosshair", "Click or drag to move the slices (C)"},
                 {"Line", "Drag a line for its profile, length and FWHM (L)"},
                 {"Angle", "Click an end, the vertex and the other end (G)"},
                 {"Box", "Drag a box for its statistics, or to preview steps on it (R)"},
                 {"Tilt", "Drag round the crosshair to make the slices oblique (T)"},
                 {"Brush", "Correct labels, or paint into a running step's field (D)",
                  can_paint(viewer)}})) {
    pick(viewer, tool);
  }
  if (can_pin(viewer)) {
    ImGui::SameLine();
    if (button(has_pinned(viewer.session.snapshot()) ? "Unpin" : "Pin",
               "Keep this result as A, to compare later ones with (K)"))
      toggle_pinned(viewer);
  }
  const Comparison comparison = viewer.comparison();
  if (!comparison.has_two()) return;
  const float room = ImGui::GetWindowPos().x + ImGui::GetWindowWidth() - last_item().max.x - px(16);
  const bool are_layers = comparison.after.layer != comparison.before.layer;
  const std::vector<Option> options{
      {are_layers ? "All" : comparison.name_of(comparison.after),
       "The layers after their steps (B switches)"},
      {are_layers ? "Other" : comparison.name_of(comparison.before),
       "What the active layer is compared with, in its place (B switches)"},
      {"Wipe", "One on each side of a line that you can drag"},
      {"Side by side", "The two next to each other"},
      {"Difference", "The active layer minus the other, where both lie", comparison.can_subtract()},
      {"Checkerboard", "The two in alternate squares"},
      {"Two colours", "The active layer in green and the other in magenta; grey where they agree"}};
  int chosen = static_cast<int>(comparison.mode);
  ImGui::SameLine();
  if (segmented_or_combo("Compare", chosen, options, room))
    viewer.appearance().compare = static_cast<Compare>(chosen);
}

void draw_help() {
  heading("Mouse");
  if (ImGui::BeginTable("mouse", 2, ImGuiTableFlags_SizingFixedFit)) {
    help_row("Drag", "Use the tool in a slice; turn the 3D view");
    help_row("Right or middle drag", "Pan");
    help_row("Wheel", "Go through the slices, ten at a time with Shift; zoom the 3D view");
    help_row("Ctrl+Wheel", "Zoom at the cursor");
    help_row("Double click", "Maximise a pane, or restore it");
    help_row("A mark's end or corner", "Drag it with the tool that made it");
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
