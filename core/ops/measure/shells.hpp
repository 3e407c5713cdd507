#pragma once

#include "backend/list.hpp"
#include "kernels/shells.hpp"
#include "ops/declaration.hpp"

namespace voxmill::internal::ops {

// The spectra of one or two volumes, and their sums in shells up to the Nyquist frequency.
class ShellSpectra {
 public:
  // With `rings`, the shells ignore z.
  ShellSpectra(Device& device, const Geometry& input, std::size_t count, bool rings = false);
  static Footprint footprint(const Geometry& input, Index count);

  // Of the field times the mask, which may be empty. It is scaled by 2^exponent on the way.
  void transform(std::size_t which, ConstField field, ConstField mask, int exponent);
  // For each plane of the spectra, each shell.
  std::vector<ShellSums> sums_by_plane() const;
  std::vector<ShellSums> sums() const;
  double frequency(double shell) const { return shell * width_; }

  Shells shells;
  std::unique_ptr<Convolver> convolver;
  std::vector<Spectrum> spectra;
  // What `transform` took last.
  Buffer scratch;

 private:
  Device& device_;
  double width_;
  List<ShellSums> sums_;
};

std::vector<double> correlations_of(const std::vector<ShellSums>& sums);
// The fractional shell at which a curve first falls below the level, from shell 1 on. It is the
// last if it never does, and NaN if it starts below.
double crossing(const std::vector<double>& curve, double level);
// The input's unit, or "voxels".
std::string length_unit(const Geometry& input);

}  // namespace voxmill::internal::ops
