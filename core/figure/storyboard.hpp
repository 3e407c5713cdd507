#pragma once

#include "figure/flags.hpp"
#include "figure/subject.hpp"

namespace voxmill::internal::figure {

// The moment from which contrast is settled: the most varied of a few where time goes by, and the
// last where the steps iterate.
Moment typical_moment(Footage& footage, const FigureFlags& flags, Index time_point);

// A movie that is given no motion goes through time, or else along the normal of its slices, or
// with none round the volume.
FigureFlags with_motion(FigureFlags flags, const Geometry& frame, std::optional<int> normal);

// What one cell of one frame shows.
struct Shot {
  Index time_point = 0;
  std::optional<Index> iteration;
  PerAxis<std::optional<Index>> slice;
  double turned = 0;
  bool is_before = false;
  // Nothing for all together.
  std::optional<std::size_t> channel;
  // Which of the montage's stops it belongs to, and which of that stop's cells it is.
  Index stop = 0;
  Index variant = 0;
};

// Each frame has a cell for each stop of the montage, side and split channel.
class Storyboard {
 public:
  // Throws UsageError if the flags do not suit the subject.
  Storyboard(Footage& footage, const Subject& subject, const Moment& typical,
             const FigureFlags& flags);

  Index frames() const { return frames_; }
  Index cells() const { return std::max<Index>(std::ssize(stops_), 1) * std::ssize(variants_); }
  Index columns() const { return columns_; }
  Shot shot(Index frame, Index cell) const;

 private:
  void add_variants(const Subject& subject, Index time_point);
  Index usual_columns(const Pane& pane) const;

  FigureFlags flags_;
  Index frames_ = 1;
  Index columns_ = 1;
  // The places along the movie's course, and along the montage's.
  std::vector<Index> passes_;
  std::vector<Index> stops_;
  std::vector<Shot> variants_;
};

}  // namespace voxmill::internal::figure
