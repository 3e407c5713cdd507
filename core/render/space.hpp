#pragma once

#include <cmath>

#include "data/geometry.hpp"
#include "shaders/float3.hpp"

// Views are laid out in a volume's frame: along its index axes, in its unit, with the centre of
// voxel (0, 0, 0) at zero.

namespace voxmill::internal::render {

struct Vec3 : PerAxis<double> {
  constexpr Vec3() = default;
  constexpr Vec3(double along_z, double along_y, double along_x)
      : PerAxis{along_z, along_y, along_x} {}
  template <class T>
  constexpr Vec3(const PerAxis<T>& other)
      : Vec3(static_cast<double>(other.z), static_cast<double>(other.y),
             static_cast<double>(other.x)) {}

  static constexpr Vec3 all(double value) { return {value, value, value}; }
  static constexpr Vec3 along(int axis) {
    Vec3 unit;
    unit[axis] = 1;
    return unit;
  }

  friend Vec3 operator+(Vec3 a, Vec3 b) { return {a.z + b.z, a.y + b.y, a.x + b.x}; }
  friend Vec3 operator-(Vec3 a, Vec3 b) { return {a.z - b.z, a.y - b.y, a.x - b.x}; }
  friend Vec3 operator*(Vec3 a, Vec3 b) { return {a.z * b.z, a.y * b.y, a.x * b.x}; }
  friend Vec3 operator/(Vec3 a, Vec3 b) { return {a.z / b.z, a.y / b.y, a.x / b.x}; }
  friend Vec3 operator*(Vec3 a, double factor) { return a * all(factor); }
};

inline double dot(Vec3 a, Vec3 b) { return a.z * b.z + a.y * b.y + a.x * b.x; }
inline double length(Vec3 a) { return std::sqrt(dot(a, a)); }
inline Vec3 cross(Vec3 a, Vec3 b) {
  return {a.x * b.y - a.y * b.x, a.z * b.x - a.x * b.z, a.y * b.z - a.z * b.y};
}
inline Vec3 unit(Vec3 a) { return a * (1 / length(a)); }
Vec3 rotated(Vec3 vector, Vec3 unit_axis, double degrees);
int main_axis(Vec3 vector);
Point rounded(Vec3 position);

struct Affine {
  PerAxis<Vec3> columns;
  Vec3 offset;

  Vec3 direction(Vec3 v) const { return columns.z * v.z + columns.y * v.y + columns.x * v.x; }
  Vec3 point(Vec3 p) const { return direction(p) + offset; }
  // The map that applies `first`, and then this one.
  Affine after(const Affine& first) const {
    return {{direction(first.columns.z), direction(first.columns.y), direction(first.columns.x)},
            point(first.offset)};
  }
  Affine inverse() const;
  static Affine scaling(double factor, Vec3 offset = {}) {
    return {{Vec3::along(0) * factor, Vec3::along(1) * factor, Vec3::along(2) * factor}, offset};
  }
};

inline Placement placement_of(const Affine& map) {
  return {{map.columns.z, map.columns.y, map.columns.x}, map.offset};
}

// The world has z, y and x in that order too, in the frame's unit.
Affine frame_to_world(const Geometry& frame);
// From the frame of one volume to the voxels of another, by way of the world.
Affine frame_to_voxels(const Geometry& frame, const Geometry& target);

inline Vec3 size_of_frame(const Geometry& frame) {
  return Vec3(frame.shape.extent()) * frame.voxel_size();
}
inline Vec3 middle_of(const Geometry& frame) {
  return (size_of_frame(frame) - frame.voxel_size()) * 0.5;
}
// The geometry of a box of a volume, which stays where it is in the world.
Geometry geometry_of_box(const Geometry& whole, const Box& box);

// A box along the frame's axes.
struct Bounds {
  Vec3 low = Vec3::all(HUGE_VAL);
  Vec3 high = Vec3::all(-HUGE_VAL);

  void include(Vec3 point);
  Vec3 size() const { return high - low; }
  Vec3 middle() const { return (low + high) * 0.5; }
  // Bit `axis` of the number chooses the high side.
  std::array<Vec3, 8> corners() const;
  std::vector<std::pair<Vec3, Vec3>> edges() const;
  // Between these fractions of its sides.
  Bounds part(Vec3 from, Vec3 to) const { return {low + size() * from, low + size() * to}; }
  // Around its image.
  Bounds under(const Affine& map) const;
  // How far it stretches along a unit vector.
  double span(Vec3 direction) const;
  bool meets(const Bounds& other) const;

  friend bool operator==(const Bounds&, const Bounds&) = default;
};

// Of the outer faces of a volume's voxels, in its own frame.
inline Bounds bounds_of(const Geometry& frame) {
  const Vec3 low = Vec3(frame.voxel_size()) * -0.5;
  return {low, low + size_of_frame(frame)};
}

// The same in the frame of another.
Bounds bounds_in(const Geometry& frame, const Geometry& volume);

// The screen's directions, as unit vectors in a frame.
struct Basis {
  Vec3 right;
  Vec3 down;
  Vec3 forward;

  friend bool operator==(const Basis&, const Basis&) = default;
};

// NIfTI and MetaImage files, and NRRD with directions, are of patients and in mm unless they say
// otherwise. This is the frame to show them in; it is not for computing or saving.
Geometry frame_for(Geometry geometry, std::string_view format);
// Whether the directions say where a patient's left, back and head are.
bool is_anatomical(const Geometry& frame);
// The letter, from LRAPSI, of the side of the patient that a direction points to.
char anatomical_letter(const Geometry& frame, Vec3 direction);

// The slice across `normal`, with `forward` the way in which its index grows. The other indices
// grow to the right and down, but a `patient` is shown as radiologists expect.
Basis slice_basis(const Geometry& frame, int normal, bool patient);
// Turned about z, y and x by those angles.
Basis tilted(const Basis& basis, Vec3 degrees);
// A camera that has gone round the volume from its front.
Basis orbit_basis(const Geometry& frame, double azimuth, double elevation, bool patient);
// How far the volume stretches along a unit vector.
inline double span_along(const Geometry& frame, Vec3 direction) {
  return bounds_of(frame).span(direction);
}

}  // namespace voxmill::internal::render
