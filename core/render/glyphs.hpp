#pragma once

#include "backend/list.hpp"
#include "render/contents.hpp"
#include "shaders/rods.hpp"

namespace voxmill::internal::render {

// The arrows or streamlines of a vector field, on a device.
class GlyphRods {
 public:
  // `to_voxels` leads from the stage, whose `bounds` they fill. They have the magnitude's look.
  GlyphRods(Device& device, const Contents::Part& field, const Affine& to_voxels,
            const Bounds& bounds, Glyphs glyphs, int across);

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
