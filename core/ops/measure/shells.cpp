#include "ops/measure/shells.hpp"

#include <algorithm>
#include <cmath>

#include "backend/loops.hpp"

namespace voxmill::internal::ops {
namespace {

// No grid has rows of one voxel, and a zero beside it leaves its frequency 0 as it is.
Extent grid_for(Extent extent) { return {extent.z, extent.y, std::max<Index>(extent.x, 2)}; }

}  // namespace

ShellSpectra::ShellSpectra(Device& device, const Geometry& input, std::size_t count, bool rings)
    : shells{input.shape.extent()},
      convolver(device.make_convolver({grid_for(shells.grid)})),
      scratch(device.allocate(shells.grid)),
      device_(device) {
  while (spectra.size() < count) spectra.push_back(convolver->make_spectrum());
  PerAxis<double> sides;
  double coarsest = 0;
  for (int axis = rings ? 1 : 0; axis < 3; ++axis) {
    if (shells.grid[axis] == 1) continue;
    sides[axis] = static_cast<double>(shells.grid[axis]) * input.voxel_size()[axis];
    coarsest = std::max(coarsest, input.voxel_size()[axis]);
  }
  const double longest = std::max({sides.z, sides.y, sides.x});
  for (int axis = 0; axis < 3; ++axis)
    shells.step[axis] = sides[axis] > 0 ? longest / sides[axis] : 0;
  width_ = longest > 0 ? 1 / longest : 1;
  shells.count = longest > 0 ? static_cast<Index>(longest / coarsest / 2 + 1e-9) + 1 : 1;
  sums_ = {device, shells.grid.z * shells.count};
}

Footprint ShellSpectra::footprint(const Geometry& input, Index count) {
  const Extent extent = input.shape.extent();
  const Index longest = std::max({extent.z, extent.y, extent.x});
  if (longest > Index{1} << 20)
    throw Error("shells are found on sides of at most 2^20 voxels. Crop the input first");
  // Other sides are left to cuFFT, which needs a copy of the input and room of its own.
  const bool is_fast =
      is_fast_length(extent.z) && is_fast_length(extent.y) && is_fast_length(extent.x);
  return {.output = input,
          .memory = float_volumes(extent, 2 + count) +
                    List<ShellSums>::memory_for(extent.z * (longest / 2 + 1)),
          .needs_finite_input = true,
          .why_whole = "as it takes the spectrum of the whole",
          .takes_any_pitch = true,
          .gpu_scratch = float_volumes(extent, is_fast ? 0 : 2)};
}

void ShellSpectra::transform(std::size_t which, ConstField field, ConstField mask, int exponent) {
  generate(device_, scratch.field(), MaskedSum{field, {}, mask, std::ldexp(1.0F, exponent)});
  convolver->transform(scratch, spectra.at(which));
}

std::vector<ShellSums> ShellSpectra::sums_by_plane() const {
  for_each(device_, sums_.size(),
           SumShells{shells, {spectra.front(), spectra.back()}, sums_.data()});
  return sums_.read(sums_.size());
}

std::vector<ShellSums> ShellSpectra::sums() const {
  std::vector<ShellSums> all(shells.count);
  for (Index i = 0; const ShellSums& one : sums_by_plane()) all[i++ % shells.count].merge(one);
  return all;
}

std::vector<double> correlations_of(const std::vector<ShellSums>& sums) {
  std::vector<double> curve(sums.size());
  std::ranges::transform(sums, curve.begin(), [](const ShellSums& shell) {
    const double power = std::sqrt(shell.powers[0]) * std::sqrt(shell.powers[1]);
    return power > 0 ? shell.cross / power : 0;
  });
  return curve;
}

double crossing(const std::vector<double>& curve, double level) {
  if (curve.size() < 2 || !(curve[1] >= level)) return NAN;
  for (std::size_t shell = 2; shell < curve.size(); ++shell) {
    if (curve[shell] < level)
      return static_cast<double>(shell) -
             (level - curve[shell]) / (curve[shell - 1] - curve[shell]);
  }
  return static_cast<double>(curve.size() - 1);
}

std::string length_unit(const Geometry& input) {
  if (!input.calibrated()) return "voxels";
  return input.unit.empty() ? "units" : input.unit;
}

}  // namespace voxmill::internal::ops
