#include "ops/grid/resampler.hpp"

#include <algorithm>
#include <numbers>

#include "backend/loops.hpp"
#include "build_options.hpp"
#include "ops/filters/gaussian_kernel.hpp"
#include "ops/grid/interpolate_rows.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {
namespace {

// An axis on which every output voxel meets an input voxel needs no interpolation.
PerAxis<int> taps_for(const Resampling& job, Extent input, bool maps_vary = false) {
  PerAxis<int> taps;
  for (int axis = 0; axis < 3; ++axis) {
    const PerAxis<double>& row = job.map.matrix[axis];
    const bool on_voxels =
        !maps_vary && !job.warp &&
        std::ranges::all_of(std::array{row.z, row.y, row.x, job.map.offset[axis]},
                            [](double v) { return v == std::round(v); });
    taps[axis] = on_voxels || input[axis] == 1 ? 1 : 1 << static_cast<int>(job.spline);
  }
  return taps;
}

// The line, convolved with the filter that turns values into the coefficients of a cubic B-spline.
std::vector<double> with_spline_prefilter(const std::vector<double>& line) {
  constexpr double pole = std::numbers::sqrt3 - 2;
  constexpr Index reach = 14;  // where the powers of the pole fall below float32's precision
  std::vector<double> result(line.size() + 2 * reach);
  for (Index tap = -reach; tap <= reach; ++tap) {
    const double weight = std::numbers::sqrt3 * std::pow(pole, std::abs(tap));
    for (Index i = 0; i < std::ssize(line); ++i) result[i + reach + tap] += weight * line[i];
  }
  return result;
}

// What the input is filtered with before it is read, if anything.
std::optional<SeparableKernel> prefilter_for(const Resampling& job, const Geometry& input,
                                             bool maps_vary = false) {
  Lengths sigma;
  for (int axis = 0; axis < 3 && job.antialias && job.spline != Spline::nearest; ++axis) {
    const PerAxis<double>& row = job.map.matrix[axis];
    const double shrinking = std::min(std::hypot(row.z, row.y, row.x), 1e5);
    sigma.value[axis] = std::max(0.0, (shrinking - 1) / 2);
  }
  SeparableKernel kernel = GaussianKernel(sigma, input, "voxel-size").taps();
  const PerAxis<int> taps = taps_for(job, input.shape.extent(), maps_vary);
  for (int axis = 0; axis < 3; ++axis) {
    if (taps[axis] == 4) kernel[axis] = with_spline_prefilter(kernel[axis]);
  }
  if (kernel.z.size() * kernel.y.size() * kernel.x.size() == 1) return std::nullopt;
  return kernel;
}

// Where a row of the output runs along a row of the input, as in every scaling, the CPU first makes
// that one row of those around it. It also works out the taps along x only once.
template <int Most>
void interpolate_rows(Device& device, Field target, const Interpolate<Most>& job) {
  const Extent sides = job.source.extent;
  std::vector<std::optional<SplineTaps<Most>>> along_x(static_cast<std::size_t>(target.extent.x));
  for (Index x = 0; x < target.extent.x; ++x) {
    if (const double at = job.position({0, 0, x}).x; job.is_inside(2, at))
      along_x[x].emplace(at, job.taps.x, static_cast<int>(sides.x));
  }
  parallel_for(target.extent.rows(), grain_for(target.extent.x), [&](Index begin, Index end) {
    std::vector<float> storage(static_cast<std::size_t>(sides.x));
    cpu::run_vectorised([&, line = storage.data()] {
      for (Index row = begin; row < end; ++row) {
        const Point p{row / target.extent.y, row % target.extent.y, 0};
        const PerAxis<double> at = job.position(p);
        if (!job.is_inside(0, at.z) || !job.is_inside(1, at.y)) {
          std::fill_n(&target[p], target.extent.x, job.fill);
          continue;
        }
        const SplineTaps<Most> z(at.z, job.taps.z, static_cast<int>(sides.z));
        const SplineTaps<Most> y(at.y, job.taps.y, static_cast<int>(sides.y));
        std::fill_n(line, sides.x, -0.0F);  // which leaves the sign of a zero as it is
        for (int i = 0; i < z.count * y.count; ++i) {
          const float weight = z.weights.at[i / y.count] * y.weights.at[i % y.count];
          const float* values = job.source.row(z.indices[i / y.count], y.indices[i % y.count]);
          VOXMILL_INDEPENDENT
          for (Index x = 0; x < (weight != 0 ? sides.x : 0); ++x) line[x] += weight * values[x];
        }
        for (Index x = 0; const auto& taps : along_x)
          (&target[p])[x++] = taps ? taps->sum([&](int column) { return line[column]; }) : job.fill;
        cpu::watch(device, &target[p], target.extent.x);
      }
    });
  });
}

template <int Most>
void interpolate(Device& device, Field target, const Interpolate<Most>& job) {
  const auto& [z, y, x] = job.map.matrix;
  const bool keeps_rows = z.x == 0 && y.x == 0 && std::abs(x.x) < 16;
#if VOXMILL_CUDA
  if constexpr (Most > 1) {
    if (keeps_rows && is_gpu(device) && job.source.extent.x >= Most) {
      cuda::interpolate_rows(device, target, job);
      return;
    }
  }
#endif
  if (keeps_rows && !is_gpu(device) && x.z == 0 && x.y == 0) {
    interpolate_rows(device, target, job);
  } else {
    generate(device, target, job);
  }
}

// The voxels between which a box of the output lies, and `reach` more on each side.
Box box_read(const VoxelMap& map, const Box& output, Extent reach) {
  constexpr double furthest = 1e15;
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    double low = map.position(axis, output.corner);
    double span = 0;
    for (int along = 0; along < 3; ++along) {
      const double travel = map.matrix[axis][along] * static_cast<double>(output.extent[along] - 1);
      low += std::min(travel, 0.0);
      span += std::abs(travel);
    }
    // One voxel more on each side allows for rounding.
    box.corner[axis] =
        std::llround(std::floor(std::clamp(low, -furthest, furthest))) - reach[axis] - 1;
    box.extent[axis] = std::llround(std::ceil(std::min(span, 2 * furthest))) + 2 * reach[axis] + 4;
  }
  return box;
}

// The furthest that the warp moves a voxel, in the input.
Extent reach_of_warp(const Resampling& job, const Volume& nodes) {
  WorldVector most{};
  const std::span<const float> parts = nodes.floats();
  for (std::size_t i = 0, count = parts.size() / 3; i < count; ++i) {
    const WorldVector shift =
        job.shift_to_input.turned({parts[i], parts[count + i], parts[2 * count + i]});
    for (std::size_t c = 0; c < 3; ++c) most[c] = std::max(most[c], std::abs(shift[c]));
  }
  const auto side = [&](std::size_t c) { return std::llround(std::ceil(std::min(most[c], 4e9))); };
  return {side(2), side(1), side(0)};
}

Geometry mapped_geometry(const Resampling& job, const Geometry& input) {
  Geometry output = input;
  output.shape = Shape::of(job.extent, input.shape.c, input.shape.t);
  output.origin = input.world_position(job.map.offset);
  const Geometry centred{input.shape, input.spacing, input.unit, {}, input.directions};
  PerAxis<WorldVector> directions;
  for (int axis = 0; axis < 3; ++axis) {
    const auto& matrix = job.map.matrix;
    const PerAxis<double> step{matrix.z[axis], matrix.y[axis], matrix.x[axis]};
    const WorldVector along = centred.world_position(step);
    const double length = std::hypot(along[0], along[1], along[2]);
    output.spacing[axis] = length;
    directions[axis] = {along[0] / length, along[1] / length, along[2] / length};
    for (int from = 0; from < 3; ++from) {
      if (step[from] != 0 && !input.spacing[from]) output.spacing[axis].reset();
    }
    // Without this, rounding would nudge what has not changed.
    if (step[axis] > 0 && step[(axis + 1) % 3] == 0 && step[(axis + 2) % 3] == 0) {
      directions[axis] = input.direction(axis);
      if (const auto spacing = input.spacing[axis]) output.spacing[axis] = *spacing * step[axis];
    }
  }
  if (directions != PerAxis{input.direction(0), input.direction(1), input.direction(2)})
    output.directions = directions;
  return output;
}

}  // namespace

Index rounded_side(double length) {
  if (length > 2e9)
    throw UsageError(
        "the result would be {:.3g} voxels long. Check the voxel sizes and their units", length);
  return std::max<Index>(std::lround(length), 1);
}

Geometry on_grid(Geometry input, const Geometry& grid) {
  input.spacing = grid.spacing;
  input.unit = grid.unit;
  input.origin = grid.origin;
  input.directions = grid.directions;
  return with_extent(input, grid.shape.extent());
}

VoxelMap in_voxel_order(const WorldMap& map) {
  VoxelMap voxels;
  for (int axis = 0; axis < 3; ++axis) {
    const WorldVector& row = map.rows.at(2 - axis);
    voxels.matrix[axis] = {row[2], row[1], row[0]};
    voxels.offset[axis] = map.offset.at(2 - axis);
  }
  return voxels;
}

void Resampling::follow(const Mapping& mapping, const Geometry& input, const Geometry& output) {
  const WorldMap to_world = WorldMap::of_grid(output);
  shift_to_input = WorldMap::of_grid(input, output.unit).inverse();
  map = in_voxel_order(shift_to_input.after(mapping.affine.after(to_world)));
  extent = output.shape.extent();
  warp = mapping.warp;
  if (warp) warp->to_nodes = warp->to_nodes.after(to_world);
}

Footprint Resampling::footprint(const Geometry& input) const {
  if (const auto [z, y, x] = input.shape.extent(); std::max({z, y, x}) > 2'000'000'000)
    throw Error("resampling takes sides of at most 2e9 voxels. Crop the input first");
  const auto prefilter = prefilter_for(*this, input);
  const PerAxis<int> taps = taps_for(*this, input.shape.extent());
  Extent reach = warp ? reach_of_warp(*this, *warp->nodes) : Extent();
  for (int axis = 0; axis < 3; ++axis)
    reach[axis] += taps[axis] / 4 + (prefilter ? std::ssize((*prefilter)[axis]) / 2 : 0);
  return {
      .output = mapped_geometry(*this, input),
      .memory = float_volumes(extent, 1) + float_volumes(input.shape.extent(), prefilter ? 1 : 0),
      .needs_finite_input = spline == Spline::cubic,
      .keeps_range = spline != Spline::cubic,
      .takes_any_pitch = true,
      .takes_any_target = true,
      .takes_any_input = !prefilter,
      .moves_values =
          spline == Spline::nearest && fill == std::trunc(fill) && std::abs(fill) < 0x1p31,
      .fill = fill,
      .needs =
          [map = map, reach](Part part) {
            part.box = box_read(map, part.box, reach);
            return std::vector{Need{0, part}};
          },
      .constant_memory = warp ? warp->nodes->size() : Bytes(),
      .copies_lines = true,
      .gpu_scratch = float_volumes(input.shape.extent(), prefilter ? 1 : 0)};
}

std::unique_ptr<Runner> Resampling::prepare(Device& device, const Geometry& input,
                                            const Window& window) const {
  Resampler resampler(device, *this, input, window.input, false);
  // Without a prefilter, no kernel would see every voxel of the input.
  const Watch watch =
      resampler.has_prefilter() || spline != Spline::cubic ? Watch::raises_alarm : Watch::none;
  return single_step(
      device, window.output,
      [job = *this, resampler = std::move(resampler)](const Item& item, Field out) mutable {
        job.fill = item.fill;
        resampler.apply(job, item.field(), out, item.corners.at(0), item.origin);
      },
      watch);
}

Resampler::Resampler(Device& device, const Resampling& like, const Geometry& input, Extent window,
                     bool maps_vary)
    : device_(&device), taps_(taps_for(like, input.shape.extent(), maps_vary)) {
  if (const auto kernel = prefilter_for(like, input, maps_vary)) {
    prefilter_.emplace(device, window, std::vector{*kernel}, Boundary::reflect);
    filtered_ = device.allocate(window);
  }
  if (like.warp) nodes_ = device.allocate_vector(like.warp->nodes->extent());
}

void Resampler::apply(const Resampling& job, ConstField source, Field target, Point corner,
                      Point origin) {
  if (prefilter_) prefilter_->apply(source, filtered_);
  InterpolationJob plain{prefilter_ ? ConstField(filtered_) : source, job.map, taps_,
                         static_cast<float>(job.fill), origin};
  for (int axis = 0; axis < 3; ++axis) {
    plain.corner[axis] = static_cast<double>(corner[axis]);
    plain.end[axis] = static_cast<double>(source.extent[axis]) - 0.5;
  }
  if (job.warp && std::exchange(uploaded_, job.warp->nodes) != job.warp->nodes) {
    for (Index c = 0; const Buffer* part : {&nodes_.x, &nodes_.y, &nodes_.z})
      device_->upload(uploaded_->view(0, c++), *part);
  }
  const auto run = [&]<int Most>(const Interpolate<Most>& rule) {
    if (!job.warp) {
      interpolate(*device_, target, rule);
      return;
    }
    const NodeShifts shifts{nodes_.field(), in_voxel_order(job.warp->to_nodes),
                            in_voxel_order(job.shift_to_input).matrix};
    generate(*device_, target, InterpolateWarped<Most>{rule, shifts, job.warp->is_spline});
  };
  const int most = std::max({taps_.z, taps_.y, taps_.x});
  if (most == 1) run(Interpolate<1>{plain});
  if (most == 2) run(Interpolate<2>{plain});
  if (most == 4) run(Interpolate<4>{plain});
}

}  // namespace voxmill::internal::ops
