#pragma once

#include "figure/flags.hpp"
#include "figure/sheet.hpp"
#include "figure/subject.hpp"

namespace voxmill::internal::figure {

// Where the parts of a figure go: a title, a grid of cells that each have all the panes, and rows
// of colour bars.
class Layout {
 public:
  // With `is_small`, a picture of a few pixels will do.
  Layout(const std::vector<Pane>& panes, Index cells, Index columns, Index bars,
         const FigureFlags& flags, bool is_small);

  Index width() const { return width_; }
  Index height() const { return height_; }
  double text_size() const { return text_size_; }
  double scale() const { return scale_; }
  Area title() const { return {0, 0, width_, grid_.top}; }
  Area grid() const { return grid_; }
  Area place_of(Index cell, const Pane& pane) const;
  Area bar(Index number) const;

 private:
  // The lengths of the grid's columns or rows, before scaling.
  struct Tracks {
    std::vector<double> sizes;
    Index repeats = 1;

    double total() const;
    Index count() const { return repeats * std::ssize(sizes); }
  };

  Index scaled(double size) const { return std::max<Index>(std::llround(size * scale_), 1); }
  Index start_of(const Tracks& tracks, Index track) const;
  void fit(Index size, Index bars, const FigureFlags& flags);

  Tracks columns_;
  Tracks rows_;
  double scale_ = 1;
  double text_size_ = 0;
  Index gap_ = 4;
  Index bars_across_ = 1;
  Area grid_;
  Index width_ = 0;
  Index height_ = 0;
};

}  // namespace voxmill::internal::figure
