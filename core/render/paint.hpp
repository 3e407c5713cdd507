#pragma once

#include <vector>

#include "render/layer.hpp"
#include "render/look.hpp"
#include "render/space.hpp"
#include "shaders/projection.hpp"

namespace voxmill::internal::render {

// One orthographic picture of a volume. Lengths are in the unit of the frame.
struct View {
  Index width = 1;
  Index height = 1;
  double pixel = 1;
  Vec3 centre;
  Basis basis;
  Projection projection = Projection::slice;
  double thickness = INFINITY;  // of what is projected, around the centre
  bool linear = false;
  // The part of the volume that is drawn, as fractions of its sides.
  Vec3 clip_low = Vec3::all(0);
  Vec3 clip_high = Vec3::all(1);

  Index arrow_spacing = 0;  // in pixels; 0 for no arrows on a vector field

  // (0, 0) is the top left corner of the picture, not the middle of that pixel.
  Vec3 position_at(double column, double row) const {
    return centre + basis.right * ((column - static_cast<double>(width) / 2) * pixel) +
           basis.down * ((row - static_cast<double>(height) / 2) * pixel);
  }
  friend bool operator==(const View&, const View&) = default;
};

using Canvas = PitchedBuffer<Rgba>;

// Queues rows [first_row, first_row + rows) of the picture. The looks must be resolved.
void paint(Device& device, const Layer& layer, const Geometry& frame, const View& view,
           const Looks& looks, const Canvas& canvas, Index first_row, Index rows);

std::vector<Rgba> download(Device& device, const Canvas& canvas);

// target[p] = the channel's value at origin + p * steps, in voxels; NaN outside the volume.
void probe(Device& device, const Layer::Channel& channel, Vec3 origin, const PerAxis<Vec3>& steps,
           bool linear, Field target);

}  // namespace voxmill::internal::render
