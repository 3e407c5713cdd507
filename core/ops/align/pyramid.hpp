#pragma once

#include "backend/list.hpp"
#include "data/transform.hpp"
#include "kernels/matching.hpp"
#include "ops/runner.hpp"

namespace voxmill::internal::ops {

// A volume that has been blurred, and perhaps shrunk.
struct Scale {
  struct Pass {
    int axis;
    int step;
    double sigma;
    Extent result;
  };

  Extent extent;
  // In the fixed volume's unit.
  WorldMap to_world;
  // Those that make it of the scale before.
  std::vector<Pass> passes{};
  // In its voxels.
  PerAxis<double> blur{};

  double spacing(int axis) const;
  // The voxels at each edge that show more of the blur's boundary than of the specimen.
  Point margin() const;
  WorldVector centre() const;
};

// Both volumes, equally blurred, and where they are compared.
struct LevelPlan {
  Scale fixed;
  Scale moving;
  // The fixed scale, with only every so many voxels.
  Scale samples;
  Point stride;
  // The blur's scale, which is about a voxel's side.
  double size;
  // Of the fixed volume as it was given.
  Extent whole;
};

// From fine to coarse. The first also shrinks volumes that are larger than is worth comparing.
std::vector<LevelPlan> plan_levels(const Geometry& fixed, const Geometry& moving,
                                   Index most_samples);

struct Level : LevelPlan {
  Buffer values;
  VectorBuffer slopes;
  std::unique_ptr<Texture<float>> texture;
  ValueWindow window;
  // The moving volume at the samples, and the same without its uneven light.
  Buffer moved;
  Buffer evened;

  // For the samples of `grid`, whose world `map` takes to the moving volume's.
  Look look(const WorldMap& map, const WorldMap& grid) const;
};

class Pyramid {
 public:
  Pyramid(Device& device, const std::vector<LevelPlan>& plans, bool has_mask);
  static Bytes memory_for(const std::vector<LevelPlan>& plans, bool has_mask);

  // Only the samples at which the mask is not 0 count. It may be empty.
  void load(ConstField fixed, ConstField moving, ConstField mask);

  std::vector<Level> levels;

 private:
  Field spare(ConstField in_use, Extent extent) const;
  ConstField made(ConstField before, const Scale& scale) const;

  Device& device_;
  std::array<List<float>, 2> scratch_;
};

}  // namespace voxmill::internal::ops
