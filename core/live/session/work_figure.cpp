#include "live/session/work_figure.hpp"

#include <algorithm>

#include "batch/flags/write_flags.hpp"
#include "figure/figure.hpp"
#include "figure/scene_flags.hpp"
#include "io/output_file.hpp"
#include "live/session/comparison.hpp"

namespace voxmill::internal::live {
namespace {

namespace fs = std::filesystem;

// A session's panes as the subject of a figure.
struct Cast {
  Subject subject;
  Geometry frame;
  Composition composition;
  // Those of the subject's `after`, `before` and `others`.
  SourceId after;
  std::optional<SourceId> before;
  std::vector<SourceId> others;
  std::optional<std::pair<SourceId, SourceId>> subtracted;

  Moment moment_in(Scenes scenes, Device& device, Index time_point) const {
    LayerMaker maker(device);
    if (subtracted) scenes.subtract(subtracted->first, subtracted->second, maker);
    Moment moment{
        .frame = frame, .points = composition.points_from(scenes), .time_point = time_point};
    const auto take = [&](SourceId source) {
      const Pieces& pieces = scenes.of(source);
      if (!pieces.main) throw Error("there is nothing to draw yet");
      moment.details[pieces.main.get()] = pieces.details;
      return pieces.main;
    };
    moment.after = take(after);
    if (before) moment.before = take(*before);
    for (const SourceId other : others) moment.others.push_back(take(other));
    return moment;
  }
};

Cast cast_of(const Session& session) {
  const Presentation& shown = session.presentation;
  const Comparison comparison(session);
  Cast cast{
      .subject = {.orbit = {shown.camera.azimuth, shown.camera.elevation, shown.camera.patient},
                  .position = shown.camera.crosshair,
                  .before = looks_of(session, comparison.before),
                  .name_before = comparison.name_of(comparison.before),
                  .name_after = comparison.name_of(comparison.first)},
      .frame = shown.camera.frame,
      .composition = comparison.composition(comparison.first, shown.maximised == pane_3d),
      .subtracted = comparison.subtracted};
  cast.frame.shape.t = session.time_points();
  Subject& subject = cast.subject;
  for (int pane = 0; pane < pane_count; ++pane) {
    if (!shown.shows(pane)) continue;
    const View view = comparison.view_of(pane);
    subject.panes.push_back({view, static_cast<double>(view.width),
                             static_cast<double>(view.height), shown.maximised ? 0 : pane % 2,
                             shown.maximised ? 0 : pane / 2, pane});
  }
  const std::vector<Composition::Part>& parts = cast.composition.parts;
  if (subject.panes.empty() || parts.empty())
    throw Error("no pane has a picture. Switch a layer or the 3D pane on");
  const std::size_t own =
      (std::ranges::find(parts, comparison.first, &Composition::Part::source) - parts.begin()) %
      parts.size();
  const auto among_others = [&](std::optional<std::size_t> part) {
    return part && *part > own ? *part - 1 : part;
  };
  for (const Composition::Part& part : parts) {
    if (&part == &parts[own]) continue;
    subject.others.push_back(
        {part.looks, part.blend, comparison.name_of(part.source), among_others(part.colouring)});
    cast.others.push_back(part.source);
  }
  subject.after = parts[own].looks;
  subject.blend = parts[own].blend;
  subject.colouring = among_others(parts[own].colouring);
  subject.others_below = own;
  cast.after = parts[own].source;
  if (comparison.has_two() && cast.after != comparison.before) cast.before = comparison.before;
  return cast;
}

class StillFootage final : public Footage {
 public:
  explicit StillFootage(Moment moment) : moment_(std::move(moment)) {}
  Moment at(Index, std::optional<Index>) override { return moment_; }
  std::pair<Index, Index> iterations(Index) override {
    throw std::logic_error("a still has no iterations");
  }

 private:
  Moment moment_;
};

// Runs work with no window.
class WorkFootage final : public Footage {
 public:
  WorkFootage(SavedWork saved, const SessionOptions& options, Device& device, Monitor& monitor)
      : session(options, [] {}), device_(device), monitor_(monitor) {
    for (WorkLayer& layer : saved.work.layers) {
      for (Step& step : layer.steps)
        std::tie(step.endless, step.steps_per_frame) = std::pair(false, 0);
    }
    session.open(std::move(saved));
    session.settle(monitor);
    cast = cast_of(session);
  }

  Moment at(Index time_point, std::optional<Index> iteration) override {
    if (latest_ && latest_->time_point == time_point && latest_->iteration == iteration)
      return *latest_;
    if (iteration) session.worker().run_to(iterating_step(), iteration);
    session.presentation.time_point = time_point;
    session.settle(monitor_);
    Scenes scenes = session.painter().scenes();
    // Before its first iteration, a step stands for its input.
    auto& volumes = scenes[session.presentation.active_layer].volumes;
    if (!volumes[Shown::result].main) volumes[Shown::result] = volumes[Shown::input];
    latest_ = cast.moment_in(scenes, device_, time_point);
    latest_->iteration = iteration;
    return *latest_;
  }

  std::pair<Index, Index> iterations(Index) override {
    if (!iterations_) {
      const Snapshot& done = session.snapshot();
      const bool starts_alike =
          done.input && done.result && done.input->shape == done.result->shape;
      iterations_ = {starts_alike ? 0 : 1, done.status_of(iterating_step())->iterations};
    }
    return *iterations_;
  }

  Session session;
  Cast cast;

 private:
  int iterating_step() const {
    int id = 0;
    for (const Step& step : session.layer().steps) {
      if (step.enabled && operation_named(step.operation).step_count() != nullptr) id = step.id;
    }
    if (id == 0)
      throw UsageError("no step of {} iterates. Add one that does, such as deconvolve or evolve",
                       session.layer().name);
    return id;
  }

  Device& device_;
  Monitor& monitor_;
  std::optional<Moment> latest_;
  std::optional<std::pair<Index, Index>> iterations_;
};

FigureFlags completed(FigureFlags flags, const Session& session, const Cast& cast,
                      PictureFormat format, bool is_movie) {
  flags.before_after |= Comparison(session).has_two_pictures();
  const std::vector<Pane>& panes = cast.subject.panes;
  if (is_movie || flags.moves() || format != PictureFormat::png)
    flags = with_motion(flags, cast.frame,
                        panes.back().view.in_3d
                            ? std::nullopt
                            : std::optional(main_axis(panes[0].view.basis.forward)));
  check(flags, format);
  return flags;
}

void write_figure(Device& device, Footage& footage, const Cast& cast, const FigureFlags& flags,
                  Index time_point, const fs::path& path, const WriteOptions& options,
                  Monitor& monitor) {
  const Moment typical = typical_moment(footage, flags, time_point);
  if (typical.after->is_reduced && (is_axis(flags.through) || is_axis(flags.montage)))
    monitor.warning(
        "of so large a volume, the other slices are drawn from its overview. Crop it first to see "
        "them in full");
  Figure(device, footage, typical, cast.subject, flags, monitor).write(path, options);
}

}  // namespace

void export_figure(Session& session, const fs::path& path, FigureFlags flags, bool is_movie) {
  const Cast cast = cast_of(session);
  flags = completed(flags, session, cast, picture_format_of(path), is_movie);
  const bool runs_again = flags.follows(Course::time) || flags.follows(Course::iterations);
  const Snapshot& own = session.snapshot();
  if (runs_again && own.pinned && !own.pinned_is_fixed &&
      Comparison(session).mode != Compare::after)
    throw Error("a pinned result is had only as it is shown. Show the result, or unpin");
  const Index time_point = session.presentation.time_point;
  session.worker().save_with(
      path,
      [=, saved = session.as_saved(), options = session.options(), others = session.other_files(),
       is_steered = own.steered, &painter = session.painter()](
          Device& device, const std::shared_ptr<Spared>& spared, Monitor& monitor) {
        for (const FileHeader& other : others) spared->add_input(other, {});
        // The window has asked only about the name that was typed.
        const WriteOptions writing{
            .overwrite = !flags.moves() || picture_format_of(path) != PictureFormat::png,
            .spared = spared};
        if (!runs_again) {
          StillFootage footage(cast.moment_in(painter.scenes(), device, time_point));
          write_figure(device, footage, cast, flags, time_point, path, writing, monitor);
          return;
        }
        if (is_steered)
          monitor.warning(
              "the steps run again with their last settings, and without your steering. To keep "
              "that, record states and save them as a series");
        WorkFootage footage(saved, options, device, monitor);
        write_figure(device, footage, footage.cast, flags, time_point, path, writing, monitor);
      });
}

void render_work(const fs::path& work, const fs::path& output, const Arguments& arguments,
                 Device& device, Monitor& monitor) {
  const Arguments usable =
      arguments_for(flags_of<FigureFlags, OverwriteFlag, ReplaceNanFlag>(), arguments);
  for (const auto& [name, given] : arguments) {
    if (!usable.contains(name) && name != "view" && name != "time")
      throw UsageError(
          "--{} is not for saved work, which has its own. Change it in the viewer, and save again",
          name);
  }
  WriteOptions writing = picked<OverwriteFlag>(arguments).options();
  auto flags = picked<FigureFlags>(arguments);
  const PictureFormat format = picture_format_of(output);
  check(flags, format);
  if (format != PictureFormat::png || !flags.moves()) check_writable(output, writing);

  SavedWork saved = read_work(work);
  if (const auto missing = saved.missing_files(); !missing.empty())
    throw Error(
        "'{}' needs '{}', which is not there. Put it back, or open the work in the viewer to say "
        "where it is",
        work.string(), missing[0].string());
  const auto camera = picked<CameraFlags>(arguments);
  const auto choose_panes = [&](Presentation& shown) {
    if (camera.view)
      shown.maximised = std::array<std::optional<int>, 5>{0, 1, 2, std::nullopt, pane_3d}.at(
          static_cast<std::size_t>(*camera.view));
    if (camera.view == Arrangement::ortho) shown.appearance.rendering = Rendering::off;
    if (camera.view == Arrangement::in_3d && shown.appearance.rendering == Rendering::off)
      shown.appearance.rendering = Rendering::max;
  };
  const DeviceInfo& info = device.info();
  WorkFootage footage(
      std::move(saved),
      {{info.kind, info.ordinal}, {picked<ReplaceNanFlag>(arguments).replace_nan, {}}}, device,
      monitor);
  Session& session = footage.session;
  choose_panes(session.presentation);
  footage.cast = cast_of(session);
  const Index time_point =
      arguments.contains("time") ? camera.time : session.presentation.time_point;
  require_below("time", time_point, session.time_points(), footage.cast.frame.shape);
  const auto spared = std::make_shared<Spared>();
  spared->add(work);
  spared->add_input(session.document().header, {});
  for (const FileHeader& other : session.other_files()) spared->add_input(other, {});
  writing.spared = spared;
  write_figure(device, footage, footage.cast,
               completed(flags, session, footage.cast, format, false), time_point, output, writing,
               monitor);
}

}  // namespace voxmill::internal::live
