#pragma once

#include "backend/separable.hpp"
#include "kernels/resampling.hpp"
#include "ops/declaration.hpp"

namespace voxmill::internal::ops {

enum class Spline { nearest, linear, cubic };
inline std::vector<std::string> choice_names(Spline) { return {"nearest", "linear", "cubic"}; }

// A map of x, y and z as one of z, y and x.
VoxelMap in_voxel_order(const WorldMap& map);

// How to read a volume at the voxels of another grid.
struct Resampling {
  VoxelMap map;
  Extent extent;
  Spline spline = Spline::linear;
  bool antialias = false;
  double fill = 0;
  // What adds to the map. Its `to_nodes` starts from the output's voxels.
  std::optional<Warp> warp{};
  // From the warp's displacements to the input's voxels.
  WorldMap shift_to_input{};

  // Takes a mapping in the output's unit, and the output's extent.
  void follow(const Mapping& mapping, const Geometry& input, const Geometry& output);
  // The output's geometry leaves every point where it was in the world.
  Footprint footprint(const Geometry& input) const;
  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const;
};

// Carries out resamplings that differ only in their maps, and in the values of their warps.
class Resampler {
 public:
  // Unless `maps_vary`, it serves only that one. Its sources have the extent `window`.
  Resampler(Device& device, const Resampling& like, const Geometry& input, Extent window,
            bool maps_vary);

  // The source starts at `corner` in the input, and the target at `origin` in the output.
  void apply(const Resampling& job, ConstField source, Field target, Point corner = {},
             Point origin = {});
  bool has_prefilter() const { return prefilter_.has_value(); }

 private:
  Device* device_;
  PerAxis<int> taps_;
  std::optional<SeparableFilter> prefilter_;
  Buffer filtered_;
  VectorBuffer nodes_;
  std::shared_ptr<const Volume> uploaded_;
};

// The flags of an operation that resamples.
struct Interpolated {
  std::optional<Spline> interpolation;
  double fill = 0;

  void parameters(auto& visit) {
    visit("interpolation", interpolation, "nearest suits labels; cubic is the sharpest",
          otherwise("linear, or nearest for labels"));
    visit("fill", fill, "The value of voxels that lie outside the input");
  }
  // One that leaves the input as it is.
  Resampling resampling_of(const Geometry& input) const {
    return {{},
            input.shape.extent(),
            interpolation.value_or(input.labels ? Spline::nearest : Spline::linear),
            false,
            fill};
  }
};

// The input's channels and time points on another's voxels.
Geometry on_grid(Geometry input, const Geometry& grid);

// A side of about `length` voxels. Throws if no volume could be so long.
Index rounded_side(double length);

}  // namespace voxmill::internal::ops
