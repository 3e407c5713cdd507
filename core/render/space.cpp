#include "render/space.hpp"

#include <numbers>
#include <utility>

namespace voxmill::internal::render {
namespace {

Vec3 from_world(const WorldVector& vector) { return {vector[2], vector[1], vector[0]}; }

double determinant(const Affine& map) {
  return dot(map.columns.x, cross(map.columns.y, map.columns.z));
}

Vec3 solve(const Affine& map, Vec3 image) {
  const auto& [z, y, x] = map.columns;
  return Vec3(dot(image, cross(x, y)), dot(image, cross(z, x)), dot(image, cross(y, z))) *
         (1 / determinant(map));
}

}  // namespace

Vec3 rotated(Vec3 vector, Vec3 unit_axis, double degrees) {
  const double angle = degrees * std::numbers::pi / 180;
  return vector * std::cos(angle) + cross(unit_axis, vector) * std::sin(angle) +
         unit_axis * (dot(unit_axis, vector) * (1 - std::cos(angle)));
}

int main_axis(Vec3 vector) {
  int largest = 0;
  for (int axis = 1; axis < 3; ++axis) {
    if (std::abs(vector[axis]) > std::abs(vector[largest])) largest = axis;
  }
  return largest;
}

Point rounded(Vec3 position) {
  Point nearest;
  for (int axis = 0; axis < 3; ++axis)
    nearest[axis] = std::llround(std::floor(position[axis] + 0.5));
  return nearest;
}

Affine frame_to_world(const Geometry& frame) {
  Affine map{.offset = from_world(frame.origin)};
  for (int axis = 0; axis < 3; ++axis) map.columns[axis] = from_world(frame.direction(axis));
  return map;
}

Affine Affine::inverse() const {
  return {
      {solve(*this, Vec3::along(0)), solve(*this, Vec3::along(1)), solve(*this, Vec3::along(2))},
      solve(*this, offset) * -1};
}

void Bounds::include(Vec3 point) {
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::min(low[axis], point[axis]);
    high[axis] = std::max(high[axis], point[axis]);
  }
}

std::array<Vec3, 8> Bounds::corners() const {
  std::array<Vec3, 8> all;
  for (unsigned bits = 0; bits < all.size(); ++bits) {
    for (int axis = 0; axis < 3; ++axis)
      all.at(bits)[axis] = (bits >> axis & 1U) != 0 ? high[axis] : low[axis];
  }
  return all;
}

std::vector<std::pair<Vec3, Vec3>> Bounds::edges() const {
  const std::array<Vec3, 8> ends = corners();
  std::vector<std::pair<Vec3, Vec3>> all;
  for (unsigned bits = 0; bits < ends.size(); ++bits) {
    for (const unsigned edge : {1U, 2U, 4U}) {
      if ((bits & edge) == 0) all.emplace_back(ends.at(bits), ends.at(bits | edge));
    }
  }
  return all;
}

Affine frame_to_voxels(const Geometry& frame, const Geometry& target) {
  const double scale = convert_length(1, target.unit, frame.unit);
  const Affine from = frame_to_world(frame);
  Affine to = frame_to_world(target);
  to.offset = to.offset * scale;
  const Vec3 voxel = Vec3(target.voxel_size()) * scale;
  // Directions that do not span space cannot be inverted; the two are then taken as aligned.
  const bool flat = std::abs(determinant(to)) < 1e-6;
  Affine map;
  for (int axis = 0; axis < 3; ++axis) {
    const bool aligned = flat || from.columns == to.columns;
    map.columns[axis] = (aligned ? Vec3::along(axis) : solve(to, from.columns[axis])) / voxel;
  }
  if (!flat) map.offset = solve(to, from.offset - to.offset) / voxel;
  return map;
}

Bounds Bounds::under(const Affine& map) const {
  Bounds image;
  for (const Vec3& corner : corners()) image.include(map.point(corner));
  return image;
}

double Bounds::span(Vec3 direction) const {
  return dot(size(), {std::abs(direction.z), std::abs(direction.y), std::abs(direction.x)});
}

bool Bounds::meets(const Bounds& other) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (high[axis] <= other.low[axis] || low[axis] >= other.high[axis]) return false;
  }
  return true;
}

Bounds bounds_in(const Geometry& frame, const Geometry& volume) {
  const Bounds own{Vec3::all(-0.5), Vec3(volume.shape.extent()) - Vec3::all(0.5)};
  return own.under(frame_to_voxels(frame, volume).inverse());
}

Geometry geometry_of_box(const Geometry& whole, const Box& box) {
  Geometry part = whole;
  part.shape = Shape::of(box.extent, whole.shape.c, whole.shape.t);
  part.origin = whole.world_position(Vec3(box.corner));
  return part;
}

Geometry frame_for(Geometry geometry, std::string_view format) {
  const bool is_medical =
      format == "nifti" || format == "metaimage" || (format == "nrrd" && geometry.directions);
  if (!is_medical || geometry.shape.z == 1 || !(geometry.unit.empty() || geometry.unit == "mm"))
    return geometry;
  geometry.unit = "mm";
  geometry.directions = {geometry.direction(0), geometry.direction(1), geometry.direction(2)};
  return geometry;
}

bool is_anatomical(const Geometry& frame) { return frame.directions && frame.unit == "mm"; }

char anatomical_letter(const Geometry& frame, Vec3 direction) {
  const Vec3 world = frame_to_world(frame).direction(direction);
  const int axis = main_axis(world);
  return (world[axis] > 0 ? "SPL" : "IAR")[axis];
}

Basis slice_basis(const Geometry& frame, int normal, bool patient) {
  Basis basis{Vec3::along(normal == 2 ? 0 : 2), Vec3::along(normal == 1 ? 0 : 1),
              Vec3::along(normal)};
  if (!patient) return basis;
  const auto letter = [&](Vec3 direction) { return anatomical_letter(frame, direction); };
  const auto world_axis = [&](Vec3 direction) {
    return main_axis(frame_to_world(frame).direction(direction));
  };
  // Head to foot runs down if it is in the plane, and otherwise front to back does.
  if (world_axis(basis.right) < world_axis(basis.down)) std::swap(basis.right, basis.down);
  if (letter(basis.right) == 'R' || letter(basis.right) == 'A') basis.right = basis.right * -1;
  if (letter(basis.down) == 'S' || letter(basis.down) == 'A') basis.down = basis.down * -1;
  return basis;
}

Basis tilted(const Basis& basis, Vec3 degrees) {
  const auto turn = [&](Vec3 vector) {
    for (int axis = 2; axis >= 0; --axis)
      vector = rotated(vector, Vec3::along(axis), degrees[axis]);
    return vector;
  };
  return {turn(basis.right), turn(basis.down), turn(basis.forward)};
}

Basis orbit_basis(const Geometry& frame, double azimuth, double elevation, bool patient) {
  int front = 0;
  for (int axis = 0; axis < 3 && patient; ++axis) {
    if (main_axis(from_world(frame.direction(axis))) == 1) front = axis;
  }
  const Basis start = slice_basis(frame, front, patient);
  // Index axes of the other hand than the world's would show the specimen's mirror image.
  const double hand = determinant(frame_to_world(frame)) < 0 ? -1 : 1;
  const Vec3 right = rotated(start.right, start.down, -hand * azimuth);
  const Vec3 down = rotated(start.down, right, -hand * elevation);
  return {right, down, cross(right, down) * hand};
}

}  // namespace voxmill::internal::render
