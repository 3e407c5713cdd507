#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/monitor.hpp"
#include "data/acquisition.hpp"
#include "data/shape.hpp"

namespace voxmill::internal::data {

// A position or a direction in the world: x, y, z. For patients that is DICOM's left, posterior,
// superior.
using WorldVector = std::array<double, 3>;

// What a volume's indices mean. It travels with the voxels through every operation.
struct Geometry {
  Shape shape;
  // The voxel's size, in `unit`, on each axis for which it is known.
  PerAxis<std::optional<double>> spacing{};
  // As given by canonical_unit; empty if unknown.
  std::string unit{};
  // The centre of voxel (0, 0, 0), in `unit`.
  WorldVector origin{};
  // The unit vector along each index axis. Without it, x, y and z run along the world's.
  std::optional<PerAxis<WorldVector>> directions{};
  // Empty, or one per channel.
  std::vector<std::string> channel_names{};
  // The three channels are the x, y and z components of a vector.
  bool vector_field = false;
  std::optional<double> seconds_per_time_point{};
  Acquisition acquisition{};
  // The values number objects, so a mean of them means nothing.
  bool labels = false;

  // For new channels, of which the old ones' names, colours and wavelengths say nothing.
  void forget_channels();
  // Whether every axis longer than one voxel has a spacing, and at least one axis does.
  bool calibrated() const;
  // The spacing, where an axis without one takes the smallest that is known, or 1.
  PerAxis<double> voxel_size() const;
  // voxel_size() over its smallest value on an axis longer than one voxel.
  PerAxis<double> relative_spacing() const;
  WorldVector direction(int axis) const;
  // Where a position in voxels, which may be fractional, lies in the world.
  WorldVector world_position(PerAxis<double> voxel) const;

  friend bool operator==(const Geometry&, const Geometry&) = default;
};

Geometry with_extent(Geometry geometry, Extent extent);

// For two volumes that are paired voxel by voxel, though their files may place them apart.
void warn_if_misaligned(const Geometry& first, const Geometry& second, Monitor& monitor);

// "pm", "angstrom", "nm", "um", "mm", "cm", "m" or "inch" for any usual spelling of those; "" for
// pixels and blanks; anything else as it is.
std::string canonical_unit(std::string_view spelling);
// Nothing if the unit is not a known length.
std::optional<double> metres_per(std::string_view unit);
// A length in another unit; as it is, unless both units are known.
double convert_length(double length, std::string_view from, std::string_view to);

// "21 x 150 x 150"
std::string to_string(Extent extent);
// "21 x 150 x 150, 2 channels, 5 time points"
std::string to_string(const Shape& shape);

}  // namespace voxmill::internal::data
