#include <algorithm>

#include "base/text.hpp"
#include "io/format.hpp"
#include "io/names.hpp"
#include "live/session/work_file.hpp"

namespace voxmill::internal::live {
namespace {

namespace fs = std::filesystem;

// `change` gives the path to put in its place.
void change_files(Work& work, const std::function<fs::path(const fs::path&)>& change) {
  for (WorkLayer& layer : work.layers) {
    if (!layer.path.empty()) layer.path = change(layer.path);
    for (Step& step : layer.steps) {
      for_each_port(step, [&](Argument& port) {
        if (!looks_like_link(port.text) && step.enabled) port.text = change(port.text);
      });
    }
  }
}

bool is_missing(const fs::path& path) {
  std::error_code unknown;
  return !is_url(path) && !fs::exists(path, unknown);
}

}  // namespace

bool is_work_file(const fs::path& path) {
  return !matching_extension(path, work_extension).empty();
}

void SavedWork::renumber(const std::function<int()>& new_id) {
  std::map<int, int> layers;
  std::map<std::string, std::string> links;
  for (WorkLayer& layer : work.layers) {
    const std::string link = layer.link();
    layer.id = layers[layer.id] = new_id();
    links[link] = layer.link();
  }
  for (WorkLayer& layer : work.layers) {
    layer.colouring = layers[layer.colouring];
    for (Step& step : layer.steps) {
      step.id = new_id();
      for_each_port(step, [&](Argument& port) {
        const bool is_of_layer =
            port.text.starts_with("@layer-") && parse_integer(port.text.substr(7));
        if (is_of_layer)
          port.text = links.contains(port.text) ? links.at(port.text) : WorkLayer().link();
      });
    }
  }
  std::map<int, int> marks;
  for (Mark& mark : work.marks) mark.id = marks[mark.id] = new_id();
  if (!presentation) return;
  presentation->active_layer = layers[presentation->active_layer];
  presentation->compared_layer = layers[presentation->compared_layer];
  presentation->selected_mark = marks[presentation->selected_mark];
}

std::vector<fs::path> SavedWork::missing_files() const {
  std::vector<fs::path> missing;
  Work copy = work;
  change_files(copy, [&](const fs::path& path) {
    if (is_missing(path) && std::ranges::count(missing, path) == 0) missing.push_back(path);
    return path;
  });
  return missing;
}

void SavedWork::relocate(const fs::path& missing, const fs::path& found) {
  change_files(work, [&](const fs::path& path) {
    if (path == missing) return found;
    const fs::path moved =
        (found.parent_path() / path.lexically_relative(missing.parent_path())).lexically_normal();
    return is_missing(path) && !is_missing(moved) ? moved : path;
  });
}

}  // namespace voxmill::internal::live
