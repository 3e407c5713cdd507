#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "data/geometry.hpp"
#include "io/region.hpp"

namespace voxmill::internal::io {

// 0.3 for 0.3F.
double as_written(float value);

Geometry in_unit(Geometry geometry, std::string_view unit);
// With another voxel size. An empty unit leaves the geometry's.
Geometry with_spacing(Geometry geometry, PerAxis<double> spacing, std::string_view unit);
// Sets one axis's spacing from a length in its own unit. The first unit given becomes the
// geometry's, and a length that cannot be put into it is left unknown.
void set_spacing(Geometry& geometry, int axis, double length, std::string_view unit);
// Nothing if the unit is not one of time.
std::optional<double> to_seconds(double time, std::string_view unit);

double length_of(const WorldVector& vector);
double dot(const WorldVector& a, const WorldVector& b);
WorldVector cross(const WorldVector& a, const WorldVector& b);
WorldVector scaled(const WorldVector& vector, double factor);

// Sets the spacing and the directions from the step in the world that each axis takes. An axis
// without a step is taken to be perpendicular to the others.
void set_steps(Geometry& geometry, const PerAxis<std::optional<WorldVector>>& steps);
WorldVector step_along(const Geometry& geometry, int axis);

inline constexpr PerAxis<WorldVector> with_descending_z{{0, 0, -1}, {0, 1, 0}, {1, 0, 0}};

// For a level of a pyramid that covers the same space with fewer voxels.
Geometry coarsened(Geometry geometry, Extent extent);

// From 0xBBGGRR, as Windows has colours.
std::uint32_t from_bgr(std::uint64_t colour);
// For channels that are the components of colours, in this order again and again.
void set_colour_components(Geometry& geometry, const std::array<std::uint32_t, 3>& colours);

// Forgets what cannot be right, such as a spacing of 0, and what says nothing, such as the
// directions of the world's own axes.
void drop_meaningless(Geometry& geometry);

// "zyx" for three axes, "czyx" for four.
std::string default_axes(std::size_t count);
// Throws unless there is a distinct letter of "tczyx" for each side, and each side is positive.
Shape shape_from(std::span<const Index> sides, std::string_view axes);
// The sides of z, y and x, after those of t and c as far as they are needed.
std::vector<Index> leading_ones_dropped(const Shape& shape);
// `axes` without the t and c that have length 1.
std::string axes_in_use(std::string_view axes, const Shape& shape);

}  // namespace voxmill::internal::io
