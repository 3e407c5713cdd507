#include "build_options.hpp"
#include "ops/filters/cpu_median.hpp"
#include "ops/filters/median_of_27.hpp"
#include "ops/filters/separable_step.hpp"
#include "ops/filters/windows.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr Index largest_window = 1'000'000;
constexpr Extent cube_of_27(3, 3, 3);

// Marches along y, where the rows that it needs lie close together in memory.
void median_of_27_on_cpu(ConstField extended, Field target) {
  using Lanes = Windows::Lanes;
  constexpr Index rows_per_march = 16;
  const Extent extent = target.extent;
  const Extent marches(extent.z, divide_up(extent.y, rows_per_march), extent.x * rows_per_march);
  cpu::for_each_row(marches, [=](Index z, Index march) {
    const Index y = march * rows_per_march;
    for (Index x = 0; x < extent.x; x += Windows::lanes) {
      const auto load = [&](int row) {
        Values<Lanes, 9> values;
        VOXMILL_UNROLLED
        for (int i = 0; i < 9; ++i)
          values.at[i] = lanes_at<Lanes>(&extended[{z + i / 3, y + row + 1, x + i % 3}]);
        return values;
      };
      march_medians(
          static_cast<int>(smaller(rows_per_march, extent.y - y)), load,
          [&](int row, Lanes median) { Windows::store(target, {z, y + row, x}, median); });
    }
  });
}

// What the filters that pick one value from a box have in common.
struct RankFilter {
  Counts size{3, 3, 3};
  Boundary boundary = Boundary::reflect;

  void parameters(auto& visit) {
    visit("size", size, "The sides of the box", at_least(1).at_most(largest_window).unit("voxels"));
    visit("boundary", boundary, "What lies beyond the edge");
  }

  Extent window(const Geometry& input) const {
    Extent sides;
    for (int axis = 0; axis < 3; ++axis)
      sides[axis] = input.shape.extent()[axis] > 1 ? size[axis] : 1;
    return sides;
  }

  Footprint footprint_with(const Geometry& input) const {
    const Bytes extended = float_volumes(input.shape.extent(), 1);
    const Point reach = window(input).centre();
    return {.output = input,
            .reach = Extent(reach.z, reach.y, reach.x),
            .memory = float_volumes(input.shape.extent(), 1),
            .needs_finite_input = true,
            .keeps_range = true,
            .takes_any_pitch = true,
            .cpu_scratch = extended,
            .gpu_scratch = extended};
  }
};

struct Median : RankFilter {
  static constexpr auto name = "median";
  static constexpr auto summary = "Replace each voxel with the median of the box around it";
  static constexpr auto example = "--size 3";

  // Repeating a plane does not change a median, so flat volumes qualify too.
  bool is_of_27(const Geometry& input) const {
    const Extent extent = input.shape.extent();
    for (int axis = 0; axis < 3; ++axis) {
      if (extent[axis] > 1 ? size[axis] != 3 : boundary == Boundary::zero) return false;
    }
    return extent.y * round_up(extent.x, 1024) < (Index{1} << 31);
  }

  Footprint footprint(const Geometry& input) const {
    if (window(input).count() > largest_window) {
      throw UsageError("--size gives a box of {}, and a median takes at most {} voxels",
                       to_string(window(input)), largest_window);
    }
    Footprint result = footprint_with(input);
    if (is_of_27(input)) result.gpu_scratch = Bytes();
    return result;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    const Extent extent = input.shape.extent();
    const Extent box = is_of_27(input) ? cube_of_27 : window(input);
#if VOXMILL_CUDA
    if (is_of_27(input) && device.info().kind == DeviceKind::cuda) {
      return single_step(
          device, extent,
          [&device, edge = boundary](ConstField in, Field out) {
            cuda::median_of_27(device, in, out, edge);
          },
          Watch::raises_alarm);
    }
#endif
    auto marching =
        MarchingFilter::make(device, extent, WindowJob::over_box(Gathering::median, box, boundary));
    std::optional<Windows> windows;
    if (!marching || !marching->is_ready()) windows.emplace(device, extent, box, boundary);
    std::optional<CpuMedian> network;
    if (!is_gpu(device) && box.count() <= CpuMedian::largest_window) network.emplace(extent, box);
    return single_step(
        device, extent,
        [box, is_cube = is_of_27(input), network = std::move(network),
         marching = std::move(marching), windows = std::move(windows)](ConstField in, Field out) {
          if (!windows || (marching && marching->is_ready())) {
            marching->apply(in, out);
          } else if (is_cube) {
            median_of_27_on_cpu(windows->extend(in, box), out);
          } else if (network) {
            network->apply(windows->extend(in, box), out);
          } else {
            windows->apply(in, out, box, WindowMedian{});
          }
        },
        Watch::raises_alarm);
  }
};

// The extreme of a box is that along x, then y, then z.
struct ExtremeFilter : RankFilter {
  Footprint footprint(const Geometry& input) const {
    Footprint result = footprint_with(input);
    result.cpu_scratch = Bytes();
    return result;
  }

  std::unique_ptr<Runner> runner(Device& device, const Geometry& input, Gathering kind) const {
    const Extent extent = input.shape.extent();
    Extent box = window(input);
    // A longer one sees no other values.
    for (int axis = 0; axis < 3; ++axis) box[axis] = smaller(box[axis], 2 * extent[axis] + 1);
    return separable_step(device, extent, WindowJob::over_box(kind, box, boundary));
  }
};

struct Minimum : ExtremeFilter {
  static constexpr auto name = "minimum";
  static constexpr auto summary = "Replace each voxel with the least in the box around it (erode)";
  static constexpr auto example = "--size 1,5,5";

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return runner(device, input, Gathering::minimum);
  }
};

struct Maximum : ExtremeFilter {
  static constexpr auto name = "maximum";
  static constexpr auto summary =
      "Replace each voxel with the greatest in the box around it (dilate)";
  static constexpr auto example = "--size 1,5,5";

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return runner(device, input, Gathering::maximum);
  }
};

}  // namespace

OperationType median_operation() { return declare<Median>(); }
OperationType minimum_operation() { return declare<Minimum>(); }
OperationType maximum_operation() { return declare<Maximum>(); }

}  // namespace voxmill::internal::ops
