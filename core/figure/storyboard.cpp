#include "figure/storyboard.hpp"

#include <algorithm>

namespace voxmill::internal::figure {
namespace {

// From the first to the last; or with `centred`, from the middles of equal shares.
std::vector<Index> evenly_spaced(std::pair<Index, Index> range, Index count, bool centred) {
  const auto [first, last] = range;
  std::vector<Index> places;
  for (Index i = 0; i < count; ++i) {
    const Index from_end =
        count > 1 ? (2 * i * (last - first) + count - 1) / (2 * (count - 1)) : last - first;
    places.push_back(first + (centred ? (2 * i + 1) * (last - first + 1) / (2 * count) : from_end));
  }
  return places;
}

void check_courses(const Subject& subject, const Geometry& frame, const FigureFlags& flags) {
  const auto is_3d = [](const Pane& pane) { return pane.view.in_3d; };
  if (flags.turn && std::ranges::none_of(subject.panes, is_3d))
    throw UsageError("--turn needs the 3d view");
  if (flags.follows(Course::time) && frame.shape.t == 1)
    throw UsageError("the volume has one time point, so there is no time to go through");
  for (const Course course :
       {flags.through.value_or(Course::time), flags.montage.value_or(Course::time)}) {
    const auto changes = [&](const Pane& pane) {
      const View& view = pane.view;
      return view.in_3d ||
             (main_axis(view.basis.forward) == static_cast<int>(course) &&
              (view.projection == Projection::slice || std::isfinite(view.thickness)));
    };
    if (is_axis(course) && std::ranges::none_of(subject.panes, changes)) {
      throw UsageError(
          "this view looks the same all along {0}. Show the slices across {0}, or give a "
          "projection a --thickness",
          "zyx"[static_cast<int>(course)]);
    }
  }
}

void move_along(Shot& shot, Course course, Index place) {
  if (course == Course::time) shot.time_point = place;
  if (course == Course::iterations) shot.iteration = place;
  if (is_axis(course)) shot.slice[static_cast<int>(course)] = place;
}

}  // namespace

void check(const FigureFlags& flags, PictureFormat format) {
  if (flags.background == Background::clear && format != PictureFormat::png)
    throw UsageError("only PNG has a clear background. Give --background black or white");
  if (flags.montage && flags.montage == flags.through)
    throw UsageError("--montage and --through must not be the same");
  if (flags.montage == Course::iterations && flags.through)
    throw UsageError("a montage of iterations can turn, but not go --through anything");
  if (flags.montage == Course::time && flags.through == Course::iterations)
    throw UsageError("--through iterations shows one time point, so it takes no --montage time");
  if (flags.fps && format == PictureFormat::png) throw UsageError("--fps is for an .mp4 or a .gif");
}

Moment typical_moment(Footage& footage, const FigureFlags& flags, Index time_point) {
  if (flags.follows(Course::iterations))
    return footage.at(time_point, footage.iterations(time_point).second);
  Moment best = footage.at(time_point, {});
  if (!flags.follows(Course::time)) return best;
  const auto spread_of = [](const Moment& moment) {
    const Index voxels = moment.after->geometry.shape.extent().count();
    double sum = 0;
    for (const Layer::Channel& channel : moment.after->channels)
      sum += channel.summary.at_sigmas(1, voxels) - channel.summary.at_sigmas(0, voxels);
    return sum;
  };
  const Index count = best.frame.shape.t;
  for (const Index t : evenly_spaced({0, count - 1}, std::min<Index>(count, 5), false)) {
    if (Moment other = footage.at(t, {}); spread_of(other) > spread_of(best))
      best = std::move(other);
  }
  best.time_point = time_point;
  return best;
}

FigureFlags with_motion(FigureFlags flags, const Geometry& frame, std::optional<int> normal) {
  if (flags.turn || flags.through) return flags;
  if (frame.shape.t > 1 && flags.montage != Course::time) {
    flags.through = Course::time;
  } else if (!normal) {
    flags.turn = 360;
  } else {
    flags.through = static_cast<Course>(*normal);
  }
  return flags;
}

Storyboard::Storyboard(Footage& footage, const Subject& subject, const Moment& typical,
                       const FigureFlags& flags)
    : flags_(flags) {
  const Shape& shape = typical.frame.shape;
  check_courses(subject, typical.frame, flags);
  const auto range_of = [&](Course course) -> std::pair<Index, Index> {
    if (course == Course::iterations) return footage.iterations(typical.time_point);
    return {0, (course == Course::time ? shape.t : shape.extent()[static_cast<int>(course)]) - 1};
  };
  if (flags.montage) {
    const auto range = range_of(*flags.montage);
    stops_ = evenly_spaced(range, std::min(flags.panels, range.second - range.first + 1),
                           is_axis(flags.montage));
  }
  if (flags.turn) frames_ = std::max<Index>(std::llround(std::abs(*flags.turn) / 3), 2);
  frames_ = flags.frames.value_or(frames_);
  if (flags.through) {
    const auto range = range_of(*flags.through);
    const Index all = range.second - range.first + 1;
    if (!flags.frames)
      frames_ =
          std::max(frames_, flags.through == Course::iterations ? std::min<Index>(all, 121) : all);
    passes_ = evenly_spaced(range, frames_, false);
  }
  add_variants(subject, typical.time_point);
  columns_ = std::min(flags.columns.value_or(usual_columns(subject.panes.at(0))), cells());
}

void Storyboard::add_variants(const Subject& subject, Index time_point) {
  for (const bool is_before : {true, false}) {
    if (is_before && !flags_.before_after) continue;
    const Looks& looks = is_before ? subject.before : subject.after;
    const bool splits =
        flags_.split_channels && std::ranges::count(looks, true, &ChannelLook::visible) > 1;
    for (std::size_t c = 0; splits && c < looks.size(); ++c) {
      if (looks[c].visible)
        variants_.push_back({.time_point = time_point, .is_before = is_before, .channel = c});
    }
    variants_.push_back({.time_point = time_point, .is_before = is_before});
  }
}

Index Storyboard::usual_columns(const Pane& pane) const {
  const Index per_stop = std::ssize(variants_);
  if (flags_.before_after && per_stop > 2)
    return std::ranges::count(variants_, false, &Shot::is_before);
  if (per_stop > 1 && (flags_.montage || per_stop <= 4)) return per_stop;
  const double square = std::sqrt(static_cast<double>(cells()) * pane.height / pane.width);
  const Index rows =
      divide_up(cells(), std::clamp<Index>(std::llround(std::ceil(square)), 1, cells()));
  return divide_up(cells(), rows);
}

Shot Storyboard::shot(Index frame, Index cell) const {
  Shot shot = variants_.at(cell % std::ssize(variants_));
  shot.stop = cell / std::ssize(variants_);
  shot.variant = cell % std::ssize(variants_);
  if (flags_.through) move_along(shot, *flags_.through, passes_.at(frame));
  if (flags_.montage) move_along(shot, *flags_.montage, stops_.at(shot.stop));
  // A whole turn ends one frame before its start, so that it loops.
  const double turn = flags_.turn.value_or(0);
  const Index steps = std::fmod(turn, 360) == 0 ? frames_ : std::max<Index>(frames_ - 1, 1);
  shot.turned = turn * static_cast<double>(frame) / static_cast<double>(steps);
  return shot;
}

}  // namespace voxmill::internal::figure
