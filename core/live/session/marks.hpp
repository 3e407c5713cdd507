#pragma once

#include "live/session/session.hpp"

// Marks as they lie in a frame.

namespace voxmill::internal::live {

// It is named and selected.
Mark& add_mark(Session& session, Mark::Kind kind, std::vector<Vec3> places);

std::vector<Vec3> places_of(const Mark& mark, const Geometry& frame);
// Of a line, or around a box or an angle.
Ends ends_of(const Mark& mark, const Geometry& frame);
// The voxels of a volume that a box holds; nothing if they do not meet.
std::optional<Box> box_of(const Mark& mark, const Geometry& frame, const Geometry& volume);
// The outer corners of these voxels of the frame, in the world.
std::vector<Vec3> corners_of(const Box& box, const Geometry& frame);
// A line's length, an angle's degrees or a box's volume; NaN for one that is not finished.
double amount_of(const Mark& mark, const Geometry& frame);

// A row for each. The values in boxes are those of `readings`, if they were had of every voxel.
Table table_of(const std::vector<Mark>& marks, const Geometry& frame, const Readings* readings,
               std::size_t channel);

}  // namespace voxmill::internal::live
