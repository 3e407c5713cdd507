#include "backend/loops.hpp"
#include "kernels/arithmetic.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::kernels {
inline std::vector<std::string> choice_names(Flattening) { return {"max", "min", "mean", "sum"}; }
}  // namespace voxmill::internal::kernels

namespace voxmill::internal::ops {
namespace {

enum class Axis { z, y, x };
std::vector<std::string> choice_names(Axis) { return {"z", "y", "x"}; }

struct Project {
  static constexpr auto name = "project";
  static constexpr auto summary = "Flatten the volume along an axis";
  static constexpr auto example = "--method max --axis z";
  static Traits traits() { return {.family = Family::grids, .keeps_grid = false}; }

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
    const Index depth = std::exchange(extent[axis], 1);
    PerAxis<double> middle;
    middle[axis] = static_cast<double>(depth - 1) / 2;
    Geometry output = with_extent(input, extent);
    output.origin = input.world_position(middle);
    if (const auto spacing = input.spacing[axis])
      output.spacing[axis] = *spacing * static_cast<double>(depth);
    return {.output = output,
            .memory = float_volumes(extent, 1),
            .keeps_range = method != Flattening::sum,
            .takes_any_pitch = true,
            .needs = [axis, depth](Part part) {
              part.box.extent[axis] = depth;
              return std::vector{Need{0, part}};
            }};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry&, const Window& window) const {
    return single_step(
        device, window.output,
        [&device, axis = static_cast<int>(along), kind = method](ConstField in, Field out) {
          const Point strides{in.plane_stride, in.row_stride, 1};
          generate(device, out, ProjectLine{in, strides[axis], in.extent[axis], kind});
        });
  }
};

}  // namespace

OperationType project_operation() { return declare<Project>(); }

}  // namespace voxmill::internal::ops
