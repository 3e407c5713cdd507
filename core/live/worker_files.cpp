#include "batch/recipe_file.hpp"
#include "io/value_files.hpp"
#include "live/specimen.hpp"
#include "live/worker.hpp"
#include "ops/operations.hpp"

// The worker's opening and saving.

namespace voxmill::internal::live {
namespace {

namespace fs = std::filesystem;

Steps steps_of(const Recipe& recipe) {
  Steps steps;
  for (const RecipeStep& step : recipe) steps.push_back({step});
  return steps;
}

}  // namespace

void Worker::enqueue_opening(std::string task, std::function<void()> open) {
  enqueue(std::move(task), [this, open = std::move(open)] {
    try {
      open();
    } catch (...) {
      ++state_.openings;
      throw;
    }
    ++state_.openings;
  });
}

void Worker::open(const fs::path& path, const Arguments& reading, bool may_be_labels) {
  enqueue_opening(path.empty() ? "" : "Opening " + path.filename().string(), [=, this] {
    const auto fits = [&](const Geometry& geometry) { return fits_device(geometry); };
    adopt_document(path.empty() ? Document::blank()
                                : Document::open(path, reading, may_be_labels, fits, *this));
  });
}

void Worker::open_demo(const fs::path& folder) {
  enqueue_opening("Making the demo specimen", [=, this] {
    const Specimen specimen = make_specimen(device_, *this);
    fs::create_directories(folder);
    write_volume(folder / "specimen.tif", specimen.blurred, {.overwrite = true}, *this);
    write_volume(folder / "psf.tif", specimen.psf, {.overwrite = true}, *this);
    adopt_document(Document::open(
        folder / "specimen.tif", {}, false, [](const Geometry&) { return true; }, *this));
    report({.steps = steps_of({{"deconvolve", {{"psf", (folder / "psf.tif").string()}}}})});
  });
}

void Worker::open_recipe(const fs::path& path) {
  enqueue_opening("Opening " + path.filename().string(), [=, this] {
    files_.refresh(0);
    const Recipe recipe = read_recipe(path, files_, *this);
    if (!state_.document && !program_of(recipe).reads_input()) adopt_document(Document::blank());
    report({.steps = steps_of(recipe)});
  });
}

void Worker::save(const SaveRequest& request) {
  const auto save = [=, this] {
    if (!state_.document) throw Error("there is no volume to save");
    const Recipe recipe = stack_.recipe();
    try {
      write_result(recipe, request);
    } catch (const OutOfMemory&) {
      if (stack_.is_steered()) throw;
      stack_.release();
      write_result(recipe, request);
    }
    report({Message{Message::Level::notice, "Saved " + request.path.string()}, {}, recipe});
  };
  enqueue("Saving " + request.path.filename().string(), save, true);
}

void Worker::save_recording(int step, const SaveRequest& request) {
  const auto save = [=, this] {
    const auto series = stack_.recorded_series(step);
    if (!series) throw Error("no state is recorded. Set Record every, and let the step run");
    save_result(saving_context(), {}, series, request);
    notice(fmt::format("Saved {} states in {}", series->geometry().shape.t, request.path.string()));
  };
  enqueue("Saving " + request.path.filename().string(), save, true);
}

void Worker::save_value(std::shared_ptr<const Value> value, const SaveRequest& request) {
  save_with(request.path, [request, kept = std::move(value)](
                              Device&, const std::shared_ptr<Spared>& spared, Monitor& monitor) {
    for (const FileHeader& other : request.others) spared->add_input(other, {});
    WriteOptions options = request.options;
    options.spared = spared;
    write_value(request.path, *kept, options, monitor);
  });
}

void Worker::save_with(const fs::path& path, Write write) {
  const auto save = [this, path, write = std::move(write)] {
    const std::shared_ptr<Spared> spared = files_.spared();
    if (state_.document) spared->add_input(state_.document->header, {});
    write(device_, spared, *this);
    notice("Saved " + path.string());
  };
  enqueue("Saving " + path.filename().string(), save, true);
}

void Worker::adopt_document(Document document) {
  stack_.set_input({}, 0);
  stack_.release();
  view_.reset();
  streamed_.reset();
  input_.reset();
  ahead_.clear();
  scene_.volumes = {};
  is_pinned_ = false;
  state_.coverage = Coverage::whole;
  state_.document = std::make_shared<Document>(std::move(document));
  state_.input.reset();
  if (!state_.document->points)
    state_.input = active_.placing(state_.document->geometry(), *state_.document);
  show_scene();
  layers_.release_spares();
  input_stale_ = steps_changed_ = scene_stale_ = true;
}

Lockstep::Context Worker::saving_context() {
  return {device_, files_, *this, {.replace_nan = options_.replace_nan}};
}

void Worker::write_result(const Recipe& recipe, SaveRequest request) {
  const Document& document = *state_.document;
  // One that is read as it is needed cannot be replaced while it is open.
  (document.lazy ? request.others.emplace_back() : request.input) = document.header;
  const bool shows_all = !input_stale_ && state_.coverage == Coverage::whole;
  const bool is_part = !shows_all || document.geometry().shape.t > 1;
  std::shared_ptr<Source> input = document.source(*this);
  if (stack_.is_steered() && is_part && program_of(recipe).reads_input()) {
    warning("a steered run has only the time point and the box that are shown, so those are saved");
    input = std::make_shared<Source>(
        downloaded(device_, stack_.input().geometry, stack_.input().channels));
  }
  save_result(saving_context(), recipe, input, request, [&](Executor& executor) {
    if (device_.info().kind == DeviceKind::cpu && shows_all) stack_.lend_results(executor);
    stack_.lend_states(executor, !is_part);
  });
}

}  // namespace voxmill::internal::live
