#pragma once

#include "backend/list.hpp"
#include "render/contents.hpp"
#include "shaders/rods.hpp"

namespace voxmill::internal::render {

// The arrows or streamlines of a vector field, and the balls of points, on a device.
class GlyphRods {
 public:
  // `to_frame` leads from the stage, whose `bounds` they fill. Those of a field have its
  // magnitude's look.
  GlyphRods(Device& device, const Contents& contents, const View& view, const Affine& to_frame,
            const Bounds& bounds);

  static bool are_in(const Contents& contents, const View& view) {
    return view.in_3d && (!contents.points.empty() ||
                          (view.glyphs != Glyphs::none && contents.vector_field() != nullptr));
  }
  Rods rods() const { return {all_.data(), starts_.data(), listed_.data(), lattice_}; }

 private:
  Lattice lattice_;
  List<Rod> all_;
  List<int> starts_;
  List<int> listed_;
};

// The fewest cells of this side that cover the bounds, about their middle.
Lattice lattice_over(const Bounds& bounds, double side);

}  // namespace voxmill::internal::render
