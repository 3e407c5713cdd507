#include "backend/marching_filter.hpp"
#include "ops/filters/median_of_27.hpp"
#include "ops/filters/windows.hpp"
#include "ops/single_step.hpp"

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

// Null unless the device has a kernel for each of the one or two jobs, which are done in turn.
std::unique_ptr<Runner> marching(Device& device, Extent extent,
                                 const std::vector<WindowJob>& jobs) {
  std::vector<std::unique_ptr<MarchingFilter>> filters;
  filters.reserve(jobs.size());
  for (const WindowJob& job : jobs) filters.push_back(MarchingFilter::make(device, extent, job));
  if (!filters.front() || !filters.back()) return nullptr;
  Buffer between = jobs.size() > 1 ? device.allocate(extent) : Buffer();
  return single_step(
      device, extent,
      [filters = std::move(filters), between = std::move(between)](ConstField in, Field out,
                                                                   Monitor& monitor) {
        for (const auto& filter : filters) filter->wait(monitor);
        if (between) filters.front()->apply(in, between);
        filters.back()->apply(between ? ConstField(between.field()) : in, out);
      },
      Watch::raises_alarm);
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
    if (auto runner = marching(device, extent, {{WindowJob::Kind::median, box, boundary}}))
      return runner;
    return single_step(
        device, extent,
        [box, is_cube = is_of_27(input), windows = Windows(device, extent, box, boundary)](
            ConstField in, Field out) {
          if (is_cube) {
            median_of_27_on_cpu(windows.extend(in, box), out);
          } else {
            windows.apply(in, out, box, WindowMedian{});
          }
        });
  }
};

// The extreme of a box is that along x, then y, then z.
struct ExtremeFilter : RankFilter {
  Footprint footprint(const Geometry& input) const { return footprint_with(input); }

  std::unique_ptr<Runner> runner(Device& device, const Geometry& input, float sign) const {
    const Extent extent = input.shape.extent();
    Extent box = window(input);
    // A longer one sees no other values.
    for (int axis = 0; axis < 3; ++axis) box[axis] = smaller(box[axis], 2 * extent[axis] + 1);
    const auto kind = sign < 0 ? WindowJob::Kind::minimum : WindowJob::Kind::maximum;
    std::vector<WindowJob> jobs{{kind, box, boundary}};
    // A second pass over memory costs as much as loading this many values more.
    if (box.z > 1 && box.y * box.x > box.x + 12)
      jobs = {{kind, {1, box.y, box.x}, boundary}, {kind, {box.z, 1, 1}, boundary}};
    if (auto runner = marching(device, extent, jobs)) return runner;
    return single_step(
        device, extent,
        [box, sign, windows = Windows(device, extent, box, boundary)](ConstField in, Field out) {
          windows.apply(in, out, {1, 1, box.x}, WindowExtreme{sign});
          if (box.y > 1) windows.apply(out, out, {1, box.y, 1}, WindowExtreme{sign});
          if (box.z > 1) windows.apply(out, out, {box.z, 1, 1}, WindowExtreme{sign});
        });
  }
};

struct Minimum : ExtremeFilter {
  static constexpr auto name = "minimum";
  static constexpr auto summary = "Replace each voxel with the least in the box around it (erode)";
  static constexpr auto example = "--size 1,5,5";

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return runner(device, input, -1);
  }
};

struct Maximum : ExtremeFilter {
  static constexpr auto name = "maximum";
  static constexpr auto summary =
      "Replace each voxel with the greatest in the box around it (dilate)";
  static constexpr auto example = "--size 1,5,5";

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return runner(device, input, 1);
  }
};

}  // namespace

OperationType median_operation() { return declare<Median>(); }
OperationType minimum_operation() { return declare<Minimum>(); }
OperationType maximum_operation() { return declare<Maximum>(); }

}  // namespace voxmill::internal::ops
