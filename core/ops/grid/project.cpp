#include "base/parallel.hpp"
#include "ops/grid/flatten.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::kernels {
inline std::vector<std::string> choice_names(Flattening) { return {"max", "min", "mean", "sum"}; }
}  // namespace voxmill::internal::kernels

namespace voxmill::internal::ops {
namespace {

enum class Axis { z, y, x };
std::vector<std::string> choice_names(Axis) { return {"z", "y", "x"}; }

// A row of lines at a time, so that memory is read in its order.
template <bool Adds>
void flatten_on_cpu(ConstField in, Field out, int axis, Flattening kind) {
  const Index count = in.extent[axis];
  const float sign = LineTotal<Adds>::sign(kind);
  parallel_for(out.extent.rows(), grain_for(out.extent.x * count), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Point start{row / out.extent.y, row % out.extent.y, 0};
      std::vector<LineTotal<Adds>> totals(out.extent.x);
      for (Point p = start; p[axis] < count; ++p[axis]) {
        const float* values = &in[p];
        for (Index x = 0; x < out.extent.x; ++x) totals[x].add(sign * values[x]);
      }
      for (Index x = 0; x < out.extent.x; ++x) (&out[start])[x] = totals[x].result(kind, count);
    }
  });
}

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
    const auto axis = static_cast<int>(along);
#if VOXMILL_CUDA
    if (device.info().kind == DeviceKind::cuda) {
      return single_step(
          device, window.output,
          [&device, axis, kind = method](ConstField in, Field out) {
            cuda::flatten(device, in, out, axis, kind);
          },
          Watch::raises_alarm);
    }
#endif
    return single_step(device, window.output, [axis, kind = method](ConstField in, Field out) {
      adds(kind) ? flatten_on_cpu<true>(in, out, axis, kind)
                 : flatten_on_cpu<false>(in, out, axis, kind);
    });
  }
};

}  // namespace

OperationType project_operation() { return declare<Project>(); }

}  // namespace voxmill::internal::ops
