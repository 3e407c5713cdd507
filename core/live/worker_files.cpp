#include "batch/recipe_file.hpp"
#include "io/errors.hpp"
#include "io/reader.hpp"
#include "io/value_files.hpp"
#include "live/specimen.hpp"
#include "live/worker.hpp"

// The worker's opening and saving.

namespace voxmill::internal::live {
namespace {

namespace fs = std::filesystem;

Steps steps_of(const Recipe& recipe) {
  Steps steps;
  for (const RecipeStep& step : recipe) steps.push_back({step});
  return steps;
}

std::shared_ptr<Document> blank_document() {
  return std::make_shared<Document>(Document{
      {}, {.stored = DType::float32}, Volume({Shape::of({1, 1, 1})}, std::vector<float>{0})});
}

}  // namespace

void Worker::open(const fs::path& path, const ReadOptions& options) {
  enqueue("Opening " + path.filename().string(), [=, this] { load_document(path, options); });
}

void Worker::open_demo(const fs::path& folder) {
  enqueue("Making the demo specimen", [=, this] {
    const Specimen specimen = make_specimen(device_, *this);
    fs::create_directories(folder);
    write_volume(folder / "specimen.tif", specimen.blurred, {.overwrite = true}, *this);
    write_volume(folder / "psf.tif", specimen.psf, {.overwrite = true}, *this);
    load_document(folder / "specimen.tif", {});
    report({.steps = steps_of({{"deconvolve", {{"psf", (folder / "psf.tif").string()}}}})});
  });
}

void Worker::open_recipe(const fs::path& path) {
  enqueue("Opening " + path.filename().string(), [=, this] {
    files_.refresh(0);
    const Recipe recipe = read_recipe(path, files_, *this);
    if (!state_.document && !program_of(recipe).reads_input()) adopt_document(blank_document());
    report({.steps = steps_of(recipe)});
  });
}

void Worker::open_blank(const Steps& steps) {
  enqueue("", [=, this] {
    adopt_document(blank_document());
    report({.steps = steps});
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
  const auto save = [=, this, kept = std::move(value)] {
    WriteOptions options = request.options;
    const std::shared_ptr<Spared> spared = files_.spared();
    if (state_.document) spared->add_input(state_.document->header, request.path);
    options.spared = spared;
    write_value(request.path, *kept, options, *this);
    notice("Saved " + request.path.string());
  };
  enqueue("Saving " + request.path.filename().string(), save, true);
}

void Worker::load_document(const fs::path& path, ReadOptions options) {
  std::unique_ptr<VolumeReader> reader;
  try {
    reader = open_volume(path, options, *this);
  } catch (const SeveralSeries& choice) {
    options.series = 0;
    reader = open_volume(path, options, *this);
    notice(fmt::format("This is the first of {} series. Page Down shows the next.", choice.count));
  }
  adopt_document(std::make_shared<Document>(
      Document{path, reader->header(), read_whole(*reader, *this), {1, 1, 1}, options.series}));
}

void Worker::adopt_document(std::shared_ptr<Document> document) {
  // The old volume's memory must be free before the new one is measured against it.
  stack_.set_input({}, 0);
  stack_.release();
  scene_.layers = {};
  pinned_ = {};
  show_scene();
  while (painter_.gallery()->scene != scene_.serial)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  layers_.release_spares();
  document->reduction =
      reduction_to_fit(document->volume.geometry(), free_memory(), device_.largest_texture());
  state_.document = std::move(document);
  shown_time_point_.reset();
  input_stale_ = true;
  publish();
}

Lockstep::Context Worker::saving_context() {
  return {device_, files_, *this, {.replace_nan = options_.replace_nan}};
}

void Worker::write_result(const Recipe& recipe, SaveRequest request) {
  const Document& document = *state_.document;
  request.input = document.header;
  const bool shows_all = !input_stale_ && !state_.previewed && !document.reduced();
  const bool is_part = !shows_all || document.volume.shape().t > 1;
  VolumeArgument input(state_.document, &document.volume);
  if (stack_.is_steered() && is_part && program_of(recipe).reads_input()) {
    warning("a steered run has only the time point and the box that are shown, so those are saved");
    input = downloaded(device_, stack_.input().geometry, stack_.input().channels);
  }
  save_result(saving_context(), recipe, std::make_shared<Source>(input), request,
              [&](Executor& executor) {
                if (device_.info().kind == DeviceKind::cpu && shows_all)
                  stack_.lend_results(executor);
                stack_.lend_states(executor, !is_part);
              });
}

}  // namespace voxmill::internal::live
