#include <algorithm>

#include "batch/flags/read_flags.hpp"
#include "gui/panels/panels.hpp"
#include "io/names.hpp"

namespace voxmill::internal::gui {
namespace {

namespace fs = std::filesystem;

// Those that are no layers are dealt with here.
std::vector<WorkLayer> layers_among(Viewer& viewer, const std::vector<fs::path>& paths,
                                    const Arguments& reading) {
  configured<ReadFlags>(reading).options();
  Session& session = viewer.session;
  std::vector<WorkLayer> layers;
  for (const fs::path& path : paths) {
    if (paths.size() > 1 &&
        (is_work_file(path) || path.extension() == ".rule" || path.extension() == ".toml"))
      throw UsageError("'{}' is no layer, so it is opened by itself", path.string());
    if (is_work_file(path)) {
      if (!reading.empty())
        throw UsageError("saved work says how its files are read, so it takes no flags for that");
      ask_before(viewer, [&viewer, search = Search{read_work(path), path}] {
        viewer.dialogs.search = search;
        search_on(viewer);
      });
    } else if (path.extension() == ".rule") {
      open_rule(viewer, path, !session.has_volume() || session.document().is_blank());
    } else if (path.extension() == ".toml") {
      session.open_recipe(path);
    } else {
      layers.push_back({.id = static_cast<int>(layers.size()) + 1,
                        .path = without_slash(path),
                        .reading = reading});
    }
  }
  return layers;
}

void start_afresh(Viewer& viewer, bool paced) {
  viewer.toasts.clear();
  viewer.session.paced = paced;
}

}  // namespace

void ask_before(Viewer& viewer, std::function<void()> action) {
  viewer.dialogs.at_stake = viewer.session.unsaved();
  if (viewer.dialogs.at_stake.empty()) {
    action();
    return;
  }
  viewer.dialogs.then = std::move(action);
  show_dialog(viewer, Dialog::discard);
}

void ask_to_quit(Viewer& viewer) {
  ask_before(viewer, [&viewer] { viewer.quit(); });
}

void open_files(Viewer& viewer, const std::vector<fs::path>& paths, const Arguments& reading) {
  const std::vector<WorkLayer> layers = layers_among(viewer, paths, reading);
  if (layers.empty()) return;
  ask_before(viewer, [&viewer, layers] {
    start_afresh(viewer, false);
    viewer.session.open({{layers, {}}, {}});
  });
}

void add_files(Viewer& viewer, const std::vector<fs::path>& paths, const Arguments& reading) {
  std::vector<WorkLayer> layers = layers_among(viewer, paths, reading);
  if (layers.empty()) return;
  if (!viewer.session.has_volume()) start_afresh(viewer, false);
  viewer.session.add(std::move(layers));
}

void search_on(Viewer& viewer) {
  Search& search = viewer.dialogs.search;
  for (const fs::path& path : search.saved.missing_files()) {
    if (std::ranges::count(search.given_up, path) > 0) continue;
    search.missing = path;
    show_dialog(viewer, Dialog::locate);
    return;
  }
  start_afresh(viewer, false);
  viewer.session.open(search.saved, search.file);
}

void open_demo(Viewer& viewer) {
  ask_before(viewer, [&viewer] {
    start_afresh(viewer, true);
    viewer.session.open_demo(demo_folder());
  });
}

void set_voxel_size(Viewer& viewer, const std::string& spacing) {
  try {
    configured<ReadFlags>({{"spacing", spacing}}).options();
    viewer.session.layer().reading["spacing"] = spacing;
    viewer.toasts.clear();
  } catch (const Error&) {
    viewer.say(
        Message::Level::error,
        fmt::format("'{}' is not a voxel size. Give one length or z,y,x, such as 0.3,0.1,0.1um",
                    spacing));
  }
}

void step_series(Viewer& viewer, Index count) {
  Arguments& reading = viewer.session.layer().reading;
  const Index now = configured<ReadFlags>(reading).series.value_or(0);
  reading["series"] = std::to_string(modulo(now + count, viewer.session.document().header.series));
  viewer.toasts.clear();
}

fs::path title_path(const Session& session) {
  const std::vector<WorkLayer>& layers = session.history.work.layers;
  return session.file().empty() && !layers.empty() ? layers[0].path : session.file();
}

}  // namespace voxmill::internal::gui
