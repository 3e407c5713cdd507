#pragma once

#include "figure/captions.hpp"
#include "figure/layout.hpp"
#include "render/paint.hpp"

namespace voxmill::internal::figure {

// A picture, or the frames of a movie.
class Figure {
 public:
  // The device, the footage and the monitor must outlive it. Throws UsageError if the flags do not
  // suit the subject.
  Figure(Device& device, Footage& footage, const Moment& typical, Subject subject,
         FigureFlags flags, Monitor& monitor);

  Picture draw(Index frame);
  // One PNG unless it moves.
  void write(const std::filesystem::path& path, const WriteOptions& options);

 private:
  void draw_cell(Sheet& sheet, const Layout& layout, Index cell, const Shot& shot);
  View view_of(const Pane& pane, const Area& place, double scale, const Shot& shot) const;
  Canvas painted(const Contents& contents, const View& view);

  Device& device_;
  Footage& footage_;
  Monitor& monitor_;
  FigureFlags flags_;
  Subject subject_;
  Geometry frame_;
  Storyboard storyboard_;
  Captions captions_;
  Renderer renderer_{device_};
  Lettering lettering_;
};

}  // namespace voxmill::internal::figure
