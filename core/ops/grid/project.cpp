#include <bit>
#include "backend/cpu/loops.hpp"
#include "build_options.hpp"
#include "ops/grid/flatten.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::kernels {
inline std::vector<std::string> choice_names(Flattening) { return {"max", "min", "mean", "sum"}; }
}  // namespace voxmill::internal::kernels

namespace voxmill::internal::ops {
namespace {

enum class Axis { z, y, x };
std::vector<std::string> choice_names(Axis) { return {"z", "y", "x"}; }

// A row of lines at a time, so that memory is read in its order. A line along x is dealt out over
// several totals, which can be vectorised like those of neighbouring lines.
template <bool Adds>
void flatten_on_cpu(Device& device, ConstField in, Field out, int axis, Flattening kind) {
  const Index count = in.extent[axis];
  const Index width = axis == 2 ? std::min<Index>(count, 32) : out.extent.x;
  const Index step = axis == 2 ? width : 1;
  const float sign = LineTotal<Adds>::sign(kind);
  parallel_for(out.extent.rows(), grain_for(out.extent.x * count), [&](Index begin, Index end) {
    std::vector<LineTotal<Adds>> storage(width);
    cpu::run_vectorised([=, &device, totals = storage.data()] {
      for (Index row = begin; row < end; ++row) {
        const Point start{row / out.extent.y, row % out.extent.y, 0};
        std::fill_n(totals, width, LineTotal<Adds>());
        for (Point p = start; p[axis] < count; p[axis] += step) {
          const float* values = &in[p];
          const Index taken = std::min(width, in.extent.x - p.x);
          // The next row of lines is a page or more ahead of what the hardware foresees.
          for (Index x = 0; axis == 0 && x < taken; x += 16)
            __builtin_prefetch(values + in.row_stride + x, 0, 2);
          VOXMILL_INDEPENDENT
          for (Index x = 0; x < taken; ++x) totals[x].add(sign * values[x]);
        }
        for (auto half = static_cast<Index>(std::bit_ceil<std::size_t>(step) / 2); half > 0;
             half /= 2) {
          const Index last = std::min(2 * half, width) - 1;
          VOXMILL_INDEPENDENT
          for (Index x = half; x <= last; ++x) totals[x - half].add(totals[x].total);
        }
        for (Index x = 0; x < out.extent.x; ++x) (&out[start])[x] = totals[x].result(kind, count);
        cpu::watch(device, &out[start], out.extent.x);
      }
    });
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
            .takes_any_target = true,
            .needs = [axis, depth](Part part) {
              part.box.extent[axis] = depth;
              return std::vector{Need{0, part}};
            }};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry&, const Window& window) const {
    const auto axis = static_cast<int>(along);
    auto* flatten = adds(method) ? flatten_on_cpu<true> : flatten_on_cpu<false>;
#if VOXMILL_CUDA
    if (is_gpu(device)) flatten = cuda::flatten;
#endif
    return single_step(
        device, window.output,
        [&device, flatten, axis, kind = method](ConstField in, Field out) {
          flatten(device, in, out, axis, kind);
        },
        Watch::raises_alarm);
  }
};

}  // namespace

OperationType project_operation() { return declare<Project>(); }

}  // namespace voxmill::internal::ops
