#pragma once

#include "ops/declare/binder.hpp"
#include "ops/psf/psf.hpp"

// What `psf` and `prepare-psf` take, on the command line and in Python.

namespace voxmill::internal::batch {

struct VoxelFlag {
  std::optional<Lengths> spacing;

  void parameters(auto& visit) {
    visit("spacing", spacing, "The voxel size with its unit, such as 0.3,0.1,0.1um",
          above(0).required());
  }
  // With that voxel size, and too large to limit a PSF's size.
  Geometry boundless_image() const;
};

struct BeadFlags {
  struct Average {
    std::vector<Psf> channels;
    std::vector<std::string> notes;  // a line for each
  };

  std::optional<Counts> sides;

  void parameters(auto& visit) {
    visit("psf-size", sides, "The result's size in voxels",
          at_least(1).at_most(1024).otherwise("enough for the beads"));
  }
  Average average(const Volume& stack, Monitor& monitor) const;
};

}  // namespace voxmill::internal::batch
