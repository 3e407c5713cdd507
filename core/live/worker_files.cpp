#include "batch/recipe_file.hpp"
#include "figure/figure.hpp"
#include "io/errors.hpp"
#include "io/reader.hpp"
#include "io/value_files.hpp"
#include "live/footage.hpp"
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

void Worker::export_figure(const Export& wanted) {
  const auto save = [=, this] {
    const Document& document = *state_.document;
    const bool shows_result = wanted.source != Shown::input;
    RecipeFootage::Sources sources{
        .input = document.is_blank() ? nullptr : VolumeArgument(state_.document, &document.volume),
        .recipe = shows_result ? stack_.recipe() : Recipe(),
        .replace_nan = options_.replace_nan,
        .as_vectors = active_.as_vectors,
        .with_before = wanted.flags.before_after};
    while (!sources.recipe.empty() &&
           operation_named(sources.recipe.back().operation).gives != ValueKind::volume)
      sources.recipe.pop_back();
    Moment shown{.frame = wanted.frame,
                 .after = scene_.layers[wanted.source],
                 .time_point = active_.time_point};
    if (!shown.after) throw Error("there is nothing to draw yet");
    if (wanted.source != wanted.baseline) shown.before = scene_.layers[wanted.baseline];
    if (!wanted.subject.others.empty()) {
      sources.others = {colouring_};
      shown.others = {scene_.layers[Shown::colouring]};
    }
    if (wanted.flags.follows(Course::time) || wanted.flags.follows(Course::iterations)) {
      if (wanted.source > Shown::result ||
          (wanted.flags.before_after && wanted.baseline != Shown::input))
        throw Error(
            "a difference or a pinned result is had only as it is shown. Show the result, and "
            "unpin");
      if (shows_result && stack_.is_steered())
        warning(
            "the steps run again with their last settings, and without your steering. To keep "
            "that, record states and save them as a series");
    } else {
      sources.shown = shown;
    }
    RecipeFootage footage(device_, files_, *this, sources);
    WriteOptions options;
    const std::shared_ptr<Spared> spared = files_.spared();
    spared->add_input(document.header, {});
    options.spared = spared;
    // The window has asked only about the name that was typed.
    options.overwrite =
        !wanted.flags.moves() || picture_format_of(wanted.path) != PictureFormat::png;
    Figure(device_, footage, typical_moment(footage, wanted.flags, active_.time_point),
           wanted.subject, wanted.flags, *this)
        .write(wanted.path, options);
    notice("Saved " + wanted.path.string());
  };
  enqueue("Saving " + wanted.path.filename().string(), save, true);
}

void Worker::open_colouring(const fs::path& path) {
  enqueue("Opening " + path.filename().string(), [=, this] {
    const VolumeArgument read = std::make_shared<const Volume>(read_volume(path, {}, *this));
    const VolumeArgument volume = placed_like(read, state_.document->volume.geometry());
    if (volume->shape().c != 1)
      throw Error("a volume that colours another has one channel, and this has {}",
                  volume->shape().c);
    const Uploaded fields = upload_reduced(
        device_, *volume, 0,
        reduction_to_fit(volume->geometry(), free_memory(), device_.largest_texture()));
    scene_.layers[Shown::colouring] = layers_.make(fields.geometry, fields.channels());
    colouring_ = volume;
    scene_stale_ = true;
  });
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
  colouring_.reset();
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
