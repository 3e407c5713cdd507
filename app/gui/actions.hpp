#pragma once

#include "gui/viewer.hpp"

// What more than one panel offers.

namespace voxmill::internal::gui {

// opening.cpp
// Does it at once if nothing would be lost, and otherwise asks first.
void ask_before(Viewer& viewer, std::function<void()> action);
void ask_to_quit(Viewer& viewer);
// Volumes and tables of points take the place of the work, or are added to it as layers. Saved work
// always takes its place, and a recipe or a rule goes to the active layer.
void open_files(Viewer& viewer, const std::vector<std::filesystem::path>& paths,
                const Arguments& reading = {});
void add_files(Viewer& viewer, const std::vector<std::filesystem::path>& paths,
               const Arguments& reading = {});
inline void open_file(Viewer& viewer, const std::filesystem::path& path) {
  open_files(viewer, {path});
}
// Asks for the next file that Dialogs::search lacks, or opens its work if none is left.
void search_on(Viewer& viewer);
void open_demo(Viewer& viewer);
// Opens the active layer's file again, as --spacing would.
void set_voxel_size(Viewer& viewer, const std::string& spacing);
void step_series(Viewer& viewer, Index count);
// That of the saved work, or else of its lowest layer.
std::filesystem::path title_path(const Session& session);

// saving.cpp
// One worth saving: its steps work, or it is no fault of theirs that they do not.
bool has_recipe(const Viewer& viewer);
void save_recipe(Viewer& viewer, const std::filesystem::path& path);
void save_work(Viewer& viewer, const std::filesystem::path& path);
void save_marks(Viewer& viewer, const std::filesystem::path& path, bool replace);
void copy_command(Viewer& viewer);

// steering.cpp
// Runs a rule, as --rule takes it, on the active layer or else `alone` on a grid of its own.
void open_rule(Viewer& viewer, const std::string& rule, bool alone,
               const std::optional<std::string>& size = {});
void add_step(Viewer& viewer, const OperationType& type);
void toggle_running(Viewer& viewer);
// One that has reached its count goes on without end.
void run_step(Viewer& viewer, int step);
inline bool has_pinned(const Snapshot& snapshot) {
  return snapshot.pinned && !snapshot.pinned_is_fixed;
}
void toggle_pinned(Viewer& viewer);

}  // namespace voxmill::internal::gui
