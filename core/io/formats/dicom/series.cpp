#include "io/formats/dicom/series.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "io/calibration.hpp"

namespace voxmill::internal::io {
namespace {

using Frames = std::vector<DicomFrame>;

WorldVector between(const WorldVector& from, const WorldVector& to) {
  return {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
}

WorldVector position_of(const DicomFrame& frame) { return frame.position.value_or(WorldVector{}); }

std::array<WorldVector, 2> orientation_of(const DicomFrame& frame) {
  return frame.orientation.value_or(std::array<WorldVector, 2>{{{1, 0, 0}, {0, 1, 0}}});
}

WorldVector normal_of(const DicomFrame& frame) {
  const WorldVector normal = cross(orientation_of(frame)[0], orientation_of(frame)[1]);
  return scaled(normal, 1 / length_of(normal));
}

std::string label_of(const DicomFrame& frame) {
  const std::string file = fmt::format("'{}'", frame.image->path.filename().native());
  return frame.number == 0 ? file : fmt::format("frame {} of {}", frame.number + 1, file);
}

// Scanners round these differently from slice to slice.
bool same_grid(const DicomFrame& a, const DicomFrame& b) {
  const auto near = [](std::optional<double> p, std::optional<double> q) {
    return std::abs(p.value_or(0) - q.value_or(0)) <= 1e-3 * std::abs(p.value_or(0));
  };
  const auto parallel = [&](std::size_t i) {
    return length_of(between(orientation_of(a)[i], orientation_of(b)[i])) < 2e-3;
  };
  return parallel(0) && parallel(1) && near(a.spacing.y, b.spacing.y) &&
         near(a.spacing.x, b.spacing.x);
}

// For each frame, those of its contrasts in which frames at one position differ. A scanner may also
// change them from slice to slice, which splits nothing.
std::vector<std::string> contrasts_of(const Frames& frames, const std::vector<std::string>& keys) {
  constexpr std::array names{"echo time", "type", "inversion time", "stack"};
  std::map<std::pair<std::string_view, WorldVector>, const DicomFrame*> firsts;
  std::set<std::pair<std::string_view, std::size_t>> telling;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    WorldVector rounded = position_of(frames[i]);
    for (double& part : rounded) part = std::round(part * 1000);
    const DicomFrame* first =
        firsts.emplace(std::pair<std::string_view, WorldVector>(keys[i], rounded), &frames[i])
            .first->second;
    for (std::size_t kind = 0; kind < names.size() && frames[i].position; ++kind) {
      if (first->contrast.at(kind) != frames[i].contrast.at(kind)) telling.emplace(keys[i], kind);
    }
  }
  std::vector<std::string> texts(frames.size());
  for (std::size_t i = 0; i < frames.size(); ++i) {
    for (std::size_t kind = 0; kind < names.size(); ++kind) {
      if (telling.contains({keys[i], kind}))
        texts[i] += fmt::format(" {} {:?}", names.at(kind), frames[i].contrast.at(kind));
    }
  }
  return texts;
}

// One series by its UID may still hold a localiser, or several echoes.
Selection select_frames(const Frames& frames, const ReadOptions& options) {
  std::vector<std::string> keys;
  std::vector<const DicomFrame*> grids;
  bool one_uid = true;
  for (const DicomFrame& frame : frames) {
    const DicomImage& image = *frame.image;
    const auto grid =
        std::ranges::find_if(grids,
                             [&](const DicomFrame* other) { return same_grid(*other, frame); }) -
        grids.begin();
    if (grid == std::ssize(grids)) grids.push_back(&frame);
    keys.push_back(fmt::format("{} {} {} {} {} {} {} {}", frame.segment, image.series_uid,
                               image.echo, image.rows, image.columns, image.samples,
                               name_of(image.dtype), grid));
    one_uid = one_uid && image.series_uid == frames.front().image->series_uid;
  }
  const std::vector<std::string> contrasts = contrasts_of(frames, keys);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] += contrasts[i];
  return select_series(
      keys,
      one_uid ? "its slices differ in size, type, orientation, echo or contrast"
              : "it holds several DICOM series",
      options, [&](std::size_t first, std::size_t count) {
        const DicomImage& image = *frames[first].image;
        return fmt::format(
            "{}{}{}{}: {} of {} x {} {}, from {} on", image.title,
            frames[first].segment.empty() ? "" : fmt::format(" part {:?}", frames[first].segment),
            contrasts[first], one_uid && !image.echo.empty() ? " echo " + image.echo : "",
            counted(count, "image"), image.rows, image.columns, name_of(image.dtype),
            label_of(frames[first]));
      });
}

// Frames that are already in the order of time, gathered by their distance along the normal.
std::vector<Frames> gather_by_position(Frames frames) {
  const WorldVector normal = normal_of(frames.front());
  const auto height = [&](const DicomFrame& frame) { return dot(position_of(frame), normal); };
  std::vector<std::pair<double, std::size_t>> order;
  for (const DicomFrame& frame : frames) order.emplace_back(height(frame), order.size());
  std::ranges::sort(order);
  // Micro-CT has slices a few micrometres apart.
  const double tolerance = std::min(1e-2, std::abs(frames.front().spacing.x.value_or(1)) / 20);
  std::vector<std::size_t> slice_of(frames.size());
  for (std::size_t i = 1; i < order.size(); ++i) {
    slice_of[order[i].second] =
        slice_of[order[i - 1].second] + (order[i].first - order[i - 1].first > tolerance ? 1 : 0);
  }
  std::vector<Frames> slices(slice_of[order.back().second] + 1);
  for (std::size_t i = 0; i < frames.size(); ++i)
    slices[slice_of[i]].push_back(std::move(frames[i]));
  return slices;
}

// Puts blank frames where a segmentation has left some out.
std::vector<Frames> with_blanks(const std::vector<Frames>& slices) {
  constexpr double most_slices = 1e5;
  const double step = std::abs(slices[0][0].spacing.z.value_or(0));
  std::vector<Frames> all{slices[0]};
  for (const Frames& slice : std::span(slices).subspan(1)) {
    const WorldVector gap = between(position_of(all.back()[0]), position_of(slice[0]));
    const double steps = length_of(gap) / step;
    const bool is_whole = std::abs(steps - std::round(steps)) < 0.05 &&
                          steps + static_cast<double>(all.size()) < most_slices;
    for (Index i = 1; is_whole && i < std::llround(steps); ++i) {
      WorldVector position = position_of(all.back()[0]);
      for (std::size_t axis = 0; axis < 3; ++axis)
        position.at(axis) += gap.at(axis) / std::round(steps);
      for (DicomFrame& blank : all.emplace_back(slice)) {
        blank.number = -1;
        blank.position = position;
      }
    }
    all.push_back(slice);
  }
  return all;
}

// Throws, unless the user has said to go on.
void report_gap(const std::string& cause, const Input& input) {
  if (!input.options.allow_gaps && !input.options.spacing) {
    throw Error("{}. Add --allow-gaps to stack the slices as they are", cause);
  }
  input.monitor.warning(
      cause + "; the slices are stacked as they are, so their positions are not all kept");
}

// The step from one slice to the next, which a tilted gantry makes oblique.
WorldVector slice_step(const std::vector<Frames>& slices, const Input& input) {
  const auto position = [&](std::size_t z) { return position_of(slices[z].front()); };
  const std::size_t steps = slices.size() - 1;
  const WorldVector mean =
      scaled(between(position(0), position(steps)), 1 / static_cast<double>(steps));
  std::vector<std::pair<double, std::size_t>> lengths;
  double worst = 0;
  for (std::size_t z = 1; z <= steps; ++z) {
    lengths.emplace_back(length_of(between(position(z - 1), position(z))), z);
    worst = std::max(worst, length_of(between(scaled(mean, static_cast<double>(z)),
                                              between(position(0), position(z)))));
  }
  if (worst <= 0.05 * length_of(mean)) return mean;
  std::ranges::sort(lengths);
  const auto [usual, typical] = lengths[(steps - 1) / 2];
  const auto [odd, at] = lengths.back().first - usual >= usual - lengths.front().first
                             ? lengths.back()
                             : lengths.front();
  report_gap(
      fmt::format("slices are missing or unevenly spaced: they are typically {:.6g} mm apart, but "
                  "{} and {} are {:.6g} mm apart",
                  usual, label_of(slices[at - 1].front()), label_of(slices[at].front()), odd),
      input);
  return between(position(typical - 1), position(typical));
}

std::optional<double> time_step(const Frames& at_one_position) {
  const auto& first = at_one_position.front().moment;
  const auto& last = at_one_position.back().moment;
  const double span = last.trigger_time > first.trigger_time
                          ? last.trigger_time - first.trigger_time
                          : last.acquisition_time - first.acquisition_time;
  if (at_one_position.size() < 2 || span > 86400) return std::nullopt;
  return to_digits(span / static_cast<double>(at_one_position.size() - 1), 6);
}

void drop_copies(Frames& frames, const Input& input) {
  const auto copies = std::ranges::unique(frames, [](const DicomFrame& a, const DicomFrame& b) {
    return !a.image->instance_uid.empty() && a.image->instance_uid == b.image->instance_uid &&
           a.number == b.number && a.moment == b.moment && a.position == b.position &&
           (a.position || a.moment.instance != 0);
  });
  if (!copies.empty()) {
    input.monitor.notice(fmt::format("'{}' holds {} twice; the copies are left out",
                                     input.path.native(), counted(copies.size(), "image")));
  }
  frames.erase(copies.begin(), copies.end());
}

// For each slice, its time points.
std::vector<Frames> slices_of(Frames frames, const Input& input) {
  const auto placed = std::ranges::count_if(
      frames, [](const DicomFrame& frame) { return frame.position.has_value(); });
  if (placed == std::ssize(frames)) {
    std::ranges::stable_sort(
        frames, {}, [](const DicomFrame& frame) { return std::pair(frame.moment, frame.number); });
    drop_copies(frames, input);
    std::vector<Frames> slices = gather_by_position(std::move(frames));
    const auto [fewest, most] = std::ranges::minmax_element(slices, {}, &Frames::size);
    if (fewest->size() == most->size())
      return slices[0][0].image->segmentation.empty() ? slices : with_blanks(slices);
    report_gap(fmt::format("slices are missing or repeated: there are {} at the position of {}, "
                           "but {} at that of {}",
                           counted(most->size(), "image"), label_of(most->front()), fewest->size(),
                           label_of(fewest->front())),
               input);
    frames.clear();
    for (const Frames& slice : slices) frames.insert(frames.end(), slice.begin(), slice.end());
  } else {
    std::ranges::stable_sort(frames, {},
                             [](const DicomFrame& frame) { return frame.moment.instance; });
    if (frames.front().image->frame_time) return {frames};
    if (frames.front().image != frames.back().image) {
      input.monitor.warning(fmt::format(
          "not every slice in '{}' has a position, so they are ordered by instance number",
          input.path.native()));
    }
  }
  std::vector<Frames> slices;
  for (DicomFrame& frame : frames) {
    if (!slices.empty()) frame.position.reset();
    slices.push_back({frame});
  }
  return slices;
}

}  // namespace

DicomSeries assemble_series(const std::vector<DicomFrame>& frames, const Input& input) {
  const Selection selection = select_frames(frames, input.options);
  for (const std::size_t member : selection.members) {
    const DicomImage& image = *frames[member].image;
    if (image.fault.empty()) continue;
    throw Error("{}{}",
                input.is_folder ? fmt::format("cannot read '{}': ", image.path.native()) : "",
                image.fault);
  }
  const std::vector<Frames> slices = slices_of(selection.of(frames), input);
  const DicomFrame& first = slices.front().front();
  const DicomImage& image = *first.image;
  if (image.mosaic)
    input.monitor.warning(
        "the images are mosaics, and are read as stored, with their slices side by side");
  if (image.photometric == "MONOCHROME1")
    input.monitor.warning(
        "the images are MONOCHROME1, to be shown with their lowest value as white. Their values "
        "are read as stored");
  if (image.photometric == "PALETTE COLOR")
    input.monitor.warning("the images have a palette of colours, and are read as its indices");

  DicomSeries series{
      {{std::ssize(slices.front()), image.samples, std::ssize(slices), image.rows, image.columns}},
      {},
      selection.series};
  Geometry& geometry = series.geometry;
  const bool measured = slices.size() > 1 && slices.back().front().position;
  const WorldVector normal = normal_of(first);
  const WorldVector step = measured ? slice_step(slices, input) : normal;
  // Rounded positions should not read as a shear.
  const bool upright = length_of(cross(step, normal)) < 1e-3 * length_of(step);
  set_steps(geometry,
            {upright ? normal : step, orientation_of(first)[1], orientation_of(first)[0]});
  geometry.spacing = first.spacing;
  if (measured) geometry.spacing.z = to_digits(length_of(step), 10);
  if (geometry.spacing.z) geometry.spacing.z = std::abs(*geometry.spacing.z);
  geometry.unit = "mm";
  geometry.labels = image.segmentation == "BINARY" || image.segmentation == "LABELMAP";
  geometry.origin = position_of(first);
  if (geometry.shape.t > 1)
    geometry.seconds_per_time_point =
        image.frame_time ? image.frame_time : time_step(slices.front());
  if (image.luma_and_chroma) geometry.channel_names = {"Y", "Cb", "Cr"};
  for (Index t = 0; t < geometry.shape.t; ++t) {
    for (const Frames& slice : slices) series.frames.push_back(slice[t]);
  }
  return series;
}

}  // namespace voxmill::internal::io
