#include "figure/layout.hpp"

#include <algorithm>
#include <numeric>

namespace voxmill::internal::figure {
namespace {

// In lines of text.
constexpr double title_height = 2.2;
constexpr double bar_height = 2.9;
constexpr double bar_width = 14;

}  // namespace

double Layout::Tracks::total() const {
  return static_cast<double>(repeats) * std::reduce(sizes.begin(), sizes.end());
}

Layout::Layout(const std::vector<Pane>& panes, Index cells, Index columns, Index bars,
               const FigureFlags& flags, bool is_small)
    : columns_{{}, columns}, rows_{{}, divide_up(cells, columns)} {
  const auto widen = [](Tracks& tracks, Index track, double size) {
    tracks.sizes.resize(std::max<std::size_t>(tracks.sizes.size(), track + 1));
    tracks.sizes[track] = std::max(tracks.sizes[track], size);
  };
  for (const Pane& pane : panes) {
    widen(columns_, pane.column, pane.width);
    widen(rows_, pane.row, pane.height);
  }
  const double longest = std::max(columns_.total(), rows_.total());
  if (flags.size) {
    fit(*flags.size, bars, flags);
    return;
  }
  // By a whole factor, so that voxels stay equal.
  const double most = flags.moves() || cells > 1 ? 1920 : largest_picture;
  const double least = cells > 1 ? 900 : 600;
  scale_ = std::min(is_small ? 1 : std::ceil(least / longest), most / longest);
  fit(0, bars, flags);
}

// With a size of 0, the scale stays as it is.
void Layout::fit(Index size, Index bars, const FigureFlags& flags) {
  const double longest =
      size > 0 ? static_cast<double>(size) : scale_ * std::max(columns_.total(), rows_.total());
  const bool is_grid = columns_.repeats * rows_.repeats > 1;
  text_size_ = flags.text_scale * std::max(longest / (is_grid ? 50 : 34), 9.0);
  if (!flags.is_bare()) gap_ = std::max<Index>(std::llround(longest / 220), 2);
  grid_.top = flags.title ? std::llround(title_height * text_size_) : 0;
  const auto room = [&](const Tracks& tracks, Index taken) {
    return static_cast<double>(size - taken - gap_ * (tracks.count() - 1)) / tracks.total();
  };
  // The bars' rows depend on the width, which depends on the room that they leave.
  Index footer = 0;
  for (Index rows = std::min<Index>(bars, 1); rows <= bars; ++rows) {
    footer = rows * std::llround(bar_height * text_size_);
    if (size > 0) scale_ = std::min(room(columns_, 0), room(rows_, grid_.top + footer));
    bars_across_ = rows > 0 ? divide_up(bars, rows) : 1;
    if (scale_ * columns_.total() >
        0.6 * bar_width * text_size_ * static_cast<double>(bars_across_))
      break;
  }
  if (scale_ <= 0)
    throw UsageError(
        "--size {} leaves no room for the pictures. Give a larger one, or fewer panels", size);
  width_ = grid_.width = start_of(columns_, columns_.count()) - gap_;
  grid_.height = start_of(rows_, rows_.count()) - gap_;
  height_ = grid_.bottom() + footer;
  // Each panel has been rounded.
  if (size > 0 && !flags.is_bare()) (room(columns_, 0) == scale_ ? width_ : height_) = size;
}

Index Layout::start_of(const Tracks& tracks, Index track) const {
  Index start = 0;
  for (Index i = 0; i < track; ++i) start += scaled(tracks.sizes[i % tracks.sizes.size()]) + gap_;
  return start;
}

Area Layout::place_of(Index cell, const Pane& pane) const {
  return {start_of(columns_, cell % columns_.repeats * std::ssize(columns_.sizes) + pane.column),
          grid_.top + start_of(rows_, cell / columns_.repeats * std::ssize(rows_.sizes) + pane.row),
          scaled(pane.width), scaled(pane.height)};
}

Area Layout::bar(Index number) const {
  const Index width =
      std::min<Index>(width_ / bars_across_, std::llround(1.4 * bar_width * text_size_));
  const Index height = std::llround(bar_height * text_size_);
  return {(width_ - width * bars_across_) / 2 + number % bars_across_ * width,
          grid_.bottom() + number / bars_across_ * height, width, height};
}

}  // namespace voxmill::internal::figure
