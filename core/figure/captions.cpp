#include "figure/captions.hpp"

#include <algorithm>

namespace voxmill::internal::figure {
namespace {

std::string time_text(const Geometry& frame, Index time_point) {
  if (!frame.seconds_per_time_point) return fmt::format("t = {}", time_point);
  const double seconds = *frame.seconds_per_time_point * static_cast<double>(time_point);
  const double last = *frame.seconds_per_time_point * static_cast<double>(frame.shape.t - 1);
  if (last >= 600 && *frame.seconds_per_time_point >= 1) {
    const Index whole = std::llround(seconds);
    return last >= 3600 ? fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60)
                        : fmt::format("{}:{:02} min", whole / 60, whole % 60);
  }
  // Every frame has the same number of digits, so that the text keeps still.
  int digits = 0;
  while (digits < 9 &&
         std::abs(std::remainder(*frame.seconds_per_time_point * std::pow(10, digits), 1)) >
             0.005 * *frame.seconds_per_time_point * std::pow(10, digits))
    ++digits;
  return fmt::format("{:.{}f} s", seconds, digits);
}

void add_bars_of_others(std::vector<ChannelKey>& bars, const Subject& subject, bool one_colours) {
  for (std::size_t i = 0; i < subject.others.size(); ++i) {
    const Subject::Other& other = subject.others[i];
    const bool colours = one_colours && subject.colouring == i;
    for (const ChannelLook& look : other.looks) {
      if (!look.labels && (look.visible || (colours && &look == other.looks.data())))
        bars.push_back({other.name, look});
    }
  }
}

}  // namespace

Captions::Captions(const Subject& subject, const Moment& typical, const FigureFlags& flags)
    : subject_(subject),
      flags_(flags),
      frame_(typical.frame),
      names_(shown_channel_names(typical.after->geometry)) {
  if (names_.size() == 1 && frame_.channel_names.empty()) names_[0].clear();
  if (flags.channel_names) {
    const auto given = split(*flags.channel_names, ',');
    if (std::ssize(given) != frame_.shape.c)
      throw UsageError("--channel-names lists {}, and there are {} channels", given.size(),
                       frame_.shape.c);
    std::ranges::copy(given, names_.begin());
  }
  if (flags.before_after)
    names_before_ = subject.before.size() == names_.size()
                        ? names_
                        : shown_channel_names(typical.before->geometry);
}

std::vector<ChannelKey> Captions::keys_of(bool is_before, std::optional<std::size_t> only) const {
  const Looks& looks = is_before ? subject_.before : subject_.after;
  std::vector<ChannelKey> keys;
  for (std::size_t c = 0; c < looks.size(); ++c) {
    if (looks[c].visible && only.value_or(c) == c)
      keys.push_back({(is_before ? names_before_ : names_).at(c), looks[c]});
  }
  return keys;
}

std::vector<ChannelKey> Captions::colour_bars() const {
  const View& last = subject_.panes.back().view;
  // Otherwise some slice shows the channels' own colours.
  const bool is_all_lit = subject_.panes.size() == 1 &&
                          (last.is_lit() || last.projection == Projection::none) && !last.slices &&
                          !last.clipping.normal;
  std::vector<ChannelKey> bars;
  std::optional<int> colouring;
  for (const bool is_before : {true, false}) {
    if (!flags_.colorbar || (is_before && !flags_.before_after)) continue;
    for (ChannelKey& key : keys_of(is_before, {})) {
      const bool is_coloured = key.look.coloured_by && last.is_lit();
      if (is_coloured) colouring = key.look.coloured_by;
      if (key.look.labels || (is_coloured && subject_.panes.size() == 1 && !last.slices) ||
          (is_all_lit && last.projection == Projection::surface))
        continue;
      key.has_3d_colours = is_all_lit;
      if (flags_.before_after) key.name = trim(key.name + " " + name_of_side(is_before));
      bars.push_back(key);
    }
  }
  if (colouring && *colouring < std::ssize(names_)) {
    bars.push_back({names_[*colouring], subject_.after.at(*colouring)});
  }
  if (flags_.colorbar) add_bars_of_others(bars, subject_, colouring >= std::ssize(names_));
  return bars;
}

std::vector<std::string> Captions::stamps_of(const Shot& shot) const {
  const auto is_stamped = [&](Course course) {
    return flags_.montage == course || (flags_.time_stamp && shot.stop == 0);
  };
  std::vector<std::string> stamps;
  if (shot.iteration && !shot.is_before && !shot.channel && is_stamped(Course::iterations))
    stamps.push_back(fmt::format("Iteration {}", *shot.iteration));
  if (shot.variant > 0) return stamps;
  if (frame_.shape.t > 1 && is_stamped(Course::time))
    stamps.push_back(time_text(frame_, shot.time_point));
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<Index> slice = shot.slice[axis];
    if (!slice || !is_stamped(static_cast<Course>(axis))) continue;
    const double depth = static_cast<double>(*slice) * frame_.voxel_size()[axis];
    stamps.push_back(frame_.unit.empty() ? fmt::format("{} = {}", "zyx"[axis], *slice)
                                         : fmt::format("{} = {} {}", "zyx"[axis], number(depth),
                                                       unit_symbol(frame_.unit)));
  }
  return stamps;
}

void Captions::write(Annotator& annotator, const Area& place, const Shot& shot) const {
  const bool has_names = shot.stop == 0 && (shot.channel || flags_.legend);
  annotator.captions(place,
                     flags_.before_after && shot.stop == 0 ? name_of_side(shot.is_before) : "",
                     has_names ? keys_of(shot.is_before, shot.channel) : std::vector<ChannelKey>(),
                     stamps_of(shot));
}

}  // namespace voxmill::internal::figure
