#include "ops/grid/copying.hpp"

namespace voxmill::internal::ops {
namespace {

struct Crop {
  static constexpr auto name = "crop";
  static constexpr auto summary = "Cut out a box";
  static constexpr auto example = "--start 0,100,100 --size 20,256,256";
  static Traits traits() { return {.family = Family::grids, .keeps_grid = false}; }

  Counts start;
  std::optional<Counts> size;

  void parameters(auto& visit) {
    visit("start", start, "The box's first voxel, counted from 0", at_least(0));
    visit("size", size, "The box's sides", at_least(1).unit("voxels").otherwise("up to the end"));
  }

  Footprint footprint(const Geometry& input) const {
    const Extent whole = input.shape.extent();
    Extent extent;
    PerAxis<double> corner;
    for (int axis = 0; axis < 3; ++axis) {
      const Index left = whole[axis] - start[axis];
      extent[axis] = size ? (*size)[axis] : left;
      if (left < 1 || extent[axis] > left) {
        throw Error(
            "the box runs past the end of {}: the input is {}. Lower --start or --size, which are "
            "z,y,x",
            "zyx"[axis], to_string(whole));
      }
      corner[axis] = static_cast<double>(start[axis]);
    }
    Geometry output = with_extent(input, extent);
    output.origin = input.world_position(corner);
    return copy_footprint(output, [shift = start](Part part) {
      part.box.corner = part.box.corner + shift;
      return std::vector{Need{0, part}};
    });
  }

  static std::unique_ptr<Runner> prepare(Device& device, const Geometry&, const Window& window) {
    return copying(device, window);
  }
};

}  // namespace

OperationType crop_operation() { return declare<Crop>(); }

}  // namespace voxmill::internal::ops
