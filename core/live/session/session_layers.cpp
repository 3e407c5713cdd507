#include <algorithm>

#include "io/names.hpp"
#include "live/session/session.hpp"

// How layers come and go.

namespace voxmill::internal::live {

Session::LayerRun& Session::run_of(const WorkLayer& layer) {
  if (!runs_.contains(layer.id)) {
    Monitor silent;
    // A slider must not stall while kernels are compiled for a new size.
    auto worker = std::make_unique<Worker>(
        open_device(options_.device, silent, {.allocator = Allocator::pool}), painter_, layer.id,
        options_.worker, changed_);
    const auto snapshot = worker->snapshot();
    runs_[layer.id] = {std::move(worker), snapshot};
  }
  return runs_.at(layer.id);
}

void Session::ask_to_open(const WorkLayer& layer, bool may_be_labels) {
  LayerRun& run = run_of(layer);
  run.asked = {layer.path, layer.reading};
  run.is_opening = true;
  ++run.openings;
  run.worker->open(layer.path, layer.reading, may_be_labels);
}

void Session::begin_opening(Opening opening) {
  const std::size_t count =
      opening.saved.work.layers.size() + (opening.replaces ? 0 : history.work.layers.size());
  if (count > most_layers)
    throw Error("there can be {} layers. Remove some, or merge them into channels", most_layers);
  opening.saved.renumber([this] { return history.new_id(); });
  for (const WorkLayer& layer : opening.saved.work.layers) {
    const bool is_lowest = opening.replaces && &layer == opening.saved.work.layers.data();
    ask_to_open(layer, !is_lowest && !opening.saved.presentation);
  }
  openings_.push_back(std::move(opening));
}

void Session::open(SavedWork saved, const std::filesystem::path& saved_as) {
  begin_opening({std::move(saved), true, saved_as});
}

void Session::add(std::vector<WorkLayer> layers) {
  begin_opening({{{std::move(layers), {}}, {}}, !has_volume() && openings_.empty(), {}});
}

void Session::open_demo(const std::filesystem::path& folder) {
  const WorkLayer layer{history.new_id()};
  LayerRun& run = run_of(layer);
  run.asked.emplace();
  run.is_opening = true;
  ++run.openings;
  run.worker->open_demo(folder);
  openings_.push_back({{{{layer}, {}}, {}}, true, {}});
}

WorkLayer* Session::first_to_come() {
  if (!openings_.empty() && openings_.back().replaces)
    return openings_.back().saved.work.layers.data();
  return has_volume() ? &layer() : nullptr;
}

void Session::open_recipe(const std::filesystem::path& path) {
  if (first_to_come() == nullptr) openings_.push_back({{{{{history.new_id()}}, {}}, {}}, true, {}});
  LayerRun& run = run_of(*first_to_come());
  run.is_opening = true;
  ++run.openings;
  run.worker->open_recipe(path);
}

Step& Session::add_step(Step step) {
  selected_step = step.id = history.new_id();
  if (presentation.appearance.compare == Compare::before)
    presentation.appearance.compare = Compare::after;
  WorkLayer& owner = *first_to_come();
  // A rule that the work starts with is no loss.
  if (history.work.find_layer(owner.id) == nullptr) run_of(owner).saved.push_back(step);
  return owner.steps.emplace_back(std::move(step));
}

void Session::read_again() {
  for (const WorkLayer& one : history.work.layers) {
    if (!one.path.empty()) ask_to_open(one, false);
  }
}

void Session::take_news_of(WorkLayer& layer) {
  if (!runs_.contains(layer.id)) return;
  LayerRun& run = runs_.at(layer.id);
  // First, so that all that an opening has said is heard by the time that it counts as ended.
  run.snapshot = run.worker->snapshot();
  for (News& news : run.worker->take_news()) {
    if (news.message) messages_.push_back(std::move(*news.message));
    if (news.saved) run.saved = *news.saved;
    if (!news.steps) continue;
    layer.steps = *news.steps;
    for (Step& step : layer.steps) selected_step = step.id = history.new_id();
    run.saved = {layer.steps.begin(), layer.steps.end()};
  }
  if (!run.is_opening || run.snapshot->openings < run.openings) return;
  run.is_opening = false;
  // The layer says what is open, which is the old file if the new one has failed.
  const auto& document = run.snapshot->document;
  if (!document || (run.asked && *run.asked != std::pair(layer.path, layer.reading))) return;
  history.amend([&] {
    std::tie(layer.path, layer.reading) = run.asked.emplace(document->path, document->reading);
    if (layer.name.empty())
      layer.name = document->is_blank() ? "Simulation" : without_slash(layer.path).filename();
  });
}

// Chooses how a new layer lies over the others.
void Session::dress(WorkLayer& layer) {
  const auto& own = snapshot(layer.id).input;
  const auto lowest = std::ranges::find_if(history.work.layers,
                                           [&](const WorkLayer& one) { return is_volume(one.id); });
  constexpr std::array point_colours{0xFFD24AU, 0x4AD8FFU, 0xFF6A5AU, 0x7CFF6AU};
  layer.points.colour = point_colours.at(
      std::ranges::count_if(history.work.layers, is_point_table, &WorkLayer::path) %
      point_colours.size());
  if (!own || lowest == history.work.layers.end()) return;
  const Geometry under = snapshot(lowest->id).input.value_or(Geometry());
  layer.blend = own->labels || is_anatomical(*own) ? Blend{.opacity = 0.5} : Blend{.adds = true};
  if (layer.blend.adds && own->shape.c == 1 && own->acquisition.channels.empty()) {
    constexpr std::array maps{ColourMap::red, ColourMap::green, ColourMap::magenta, ColourMap::cyan,
                              ColourMap::yellow};
    layer.styles[Shown::input].looks = {{.map = maps.at(history.work.layers.size() % maps.size())}};
  }
  const auto say = [&](Message::Level level, std::string_view what) {
    messages_.push_back({level, fmt::format("{} {}", layer.name, what)});
  };
  if (is_bare_twin(snapshot(layer.id).document->geometry(), under)) {
    say(Message::Level::notice,
        fmt::format("does not say where it lies, so it is laid voxel for voxel on {}",
                    lowest->name));
  } else if (own->unit.empty() != under.unit.empty()) {
    say(Message::Level::warning,
        fmt::format(
            "and {} may not be to scale, since only one has a unit. Set the voxel size under Info",
            lowest->name));
  } else if (!bounds_in(under, *own).meets(bounds_of(under))) {
    say(Message::Level::notice, fmt::format("lies apart from {} in the world", lowest->name));
  }
}

void Session::adopt(Opening opening) {
  std::vector<WorkLayer>& layers = opening.saved.work.layers;
  const auto has_volume_of = [&](const WorkLayer& one) { return is_volume(one.id); };
  if (opening.replaces && std::ranges::none_of(layers, has_volume_of)) {
    if (!opening.saved.presentation && !layers[0].steps.empty()) waiting_steps_ = layers[0].steps;
    if (std::ranges::any_of(
            layers, [&](const WorkLayer& one) { return snapshot(one.id).document != nullptr; }))
      messages_.push_back(
          {Message::Level::error,
           "points need a volume to lie in. Open that first, and add the table as a layer"});
    return;
  }
  if (opening.replaces) {
    history.work = {{}, opening.saved.work.marks};
    saved_marks_ = history.work.marks;
    presentation = opening.saved.presentation.value_or(Presentation());
    saved_camera_ = opening.saved.presentation ? std::optional(presentation.camera) : std::nullopt;
    file_ = opening.file;
    is_recovered_ = opening.saved.presentation && file_.empty();
    ++works_opened_;
  }
  for (WorkLayer& layer : layers) {
    // Saved work keeps a layer that would not open, so that saving it again loses nothing.
    if (opening.saved.presentation) {
      run_of(layer).keeps_saved_style = true;
    } else if (snapshot(layer.id).document) {
      dress(layer);
    } else {
      continue;
    }
    if (is_volume(layer.id) && !waiting_steps_.empty()) {
      layer.steps = std::exchange(waiting_steps_, {});
      messages_.push_back({Message::Level::notice, "the recipe's steps run on " + layer.name});
    }
    if (!opening.replaces && is_volume(layer.id)) presentation.active_layer = layer.id;
    history.work.layers.push_back(std::move(layer));
  }
  if (opening.replaces) history.start_with(history.work);
}

// A worker may be waiting for a disk, so it ends on a thread of its own.
void Session::retire_unused() {
  std::erase_if(retiring_, [](const auto& end) {
    return end.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  for (auto run = runs_.begin(); run != runs_.end();) {
    const auto has_it = [&](const Opening& one) {
      return one.saved.work.find_layer(run->first) != nullptr;
    };
    if (history.work.find_layer(run->first) != nullptr || std::ranges::any_of(openings_, has_it)) {
      ++run;
      continue;
    }
    run->second.worker->stop();
    retiring_.push_back(
        std::async(std::launch::async, [ended = std::move(run->second)]() mutable { ended = {}; }));
    run = runs_.erase(run);
  }
}

}  // namespace voxmill::internal::live
