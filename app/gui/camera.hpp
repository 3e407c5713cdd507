#pragma once

#include "live/painter.hpp"

namespace voxmill::internal::gui {

using namespace live;

// Panes 0 to 2 show the slice across that axis.
inline constexpr int pane_3d = 3;
inline constexpr int pane_count = 4;

// Where the user is looking and what they have marked. Places are in the frame.
struct Camera {
  Geometry frame;
  bool patient = false;  // turns the panes as radiologists expect
  Vec3 crosshair;
  Vec3 tilt;  // of all three slices, in degrees

  // The slices share these, which keeps them in line with each other.
  Vec3 focus;
  double zoom = 1;

  Vec3 focus_3d;
  double zoom_3d = 1;
  double azimuth = 30;
  double elevation = 20;
  bool perspective = false;
  // Of what fills the 3D pane: the box, until the painter has found the object.
  double radius_3d = 1;
  bool seeks_object = false;

  std::optional<Ends> line;
  std::optional<Box> box;  // in voxels

  Camera() = default;
  explicit Camera(Geometry geometry);

  // Goes over to another volume, and keeps to the same places in the world.
  void move_to(const Geometry& geometry);
  void fit();
  void frame_object(const Ball& object);
  // For when another object is on show. A zoom of the user's own is kept.
  void seek_object() { seeks_object = zoom_3d == 1; }

  Basis basis(int pane) const;
  Basis untilted_basis(int pane) const { return slice_basis(frame, pane, patient); }
  Point voxel_at(Vec3 position) const { return rounded(position / frame.voxel_size()); }
  Vec3 centre_of(Point voxel) const { return Vec3(voxel) * frame.voxel_size(); }
  bool contains(Vec3 position) const;
  // Stays within the volume, and on a voxel's centre unless the slices are tilted.
  void put_crosshair(Vec3 position);
  void step_slices(int pane, double count);
  // The outer corners of the box.
  std::optional<Ends> box_ends() const;
  // The box in the voxels of another volume; nothing if they do not meet.
  std::optional<Box> box_in(const Geometry& other) const;
};

// The voxels that two positions, in voxels, and all between them touch.
std::optional<Box> box_around(Vec3 a, Vec3 b, Extent extent);

}  // namespace voxmill::internal::gui
