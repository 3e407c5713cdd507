#include "backend/loops.hpp"
#include "kernels/arithmetic.hpp"
#include "kernels/window.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::kernels {
inline std::vector<std::string> choice_names(Flattening) { return {"max", "min", "mean", "sum"}; }
}  // namespace voxmill::internal::kernels

namespace voxmill::internal::ops {
namespace {

struct Crop {
  static constexpr auto name = "crop";
  static constexpr auto summary = "Cut out a box";
  static constexpr auto example = "--start 0,100,100 --size 20,256,256";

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
    Geometry output = input;
    output.shape = Shape::of(extent, input.shape.c, input.shape.t);
    output.origin = input.world_position(corner);
    return {.output = output, .memory = float_volumes(extent, 1)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return single_step(
        device, footprint(input).output.shape.extent(),
        [&device, shift = Point{-start.z, -start.y, -start.x}](ConstField in, Field out) {
          generate(device, out, Extend{in, shift, Boundary::zero});
        });
  }
};

enum class Axis { z, y, x };
std::vector<std::string> choice_names(Axis) { return {"z", "y", "x"}; }

struct Project {
  static constexpr auto name = "project";
  static constexpr auto summary = "Flatten the volume along an axis";
  static constexpr auto example = "--method max --axis z";

  Flattening method = Flattening::max;
  Axis along = Axis::z;

  void parameters(auto& visit) {
    visit("method", method, "What to keep of each line of voxels");
    visit("axis", along, "The axis to flatten");
  }

  // One thick voxel covers what was flattened.
  Footprint footprint(const Geometry& input) const {
    const auto axis = static_cast<int>(along);
    Extent extent = input.shape.extent();
    const auto depth = static_cast<double>(std::exchange(extent[axis], 1));
    PerAxis<double> middle;
    middle[axis] = (depth - 1) / 2;
    Geometry output = input;
    output.shape = Shape::of(extent, input.shape.c, input.shape.t);
    output.origin = input.world_position(middle);
    if (const auto spacing = input.spacing[axis]) output.spacing[axis] = *spacing * depth;
    return {.output = output, .memory = float_volumes(extent, 1)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return single_step(
        device, footprint(input).output.shape.extent(),
        [&device, axis = static_cast<int>(along), kind = method](ConstField in, Field out) {
          const Point strides{in.plane_stride, in.row_stride, 1};
          generate(device, out, ProjectLine{in, strides[axis], in.extent[axis], kind});
        });
  }
};

}  // namespace

OperationType crop_operation() { return declare<Crop>(); }
OperationType project_operation() { return declare<Project>(); }

}  // namespace voxmill::internal::ops
