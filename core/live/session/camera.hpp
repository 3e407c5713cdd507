#pragma once

#include "render/view.hpp"

namespace voxmill::internal::live {

// Panes 0 to 2 show the slice across that axis.
inline constexpr int pane_3d = 3;
inline constexpr int pane_count = 4;

// Where the user is looking. Places are in the frame.
struct Camera {
  Geometry frame;
  Bounds reach = bounds_of(frame);  // around all layers
  bool patient = false;             // turns the panes as radiologists expect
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

  Camera() = default;
  explicit Camera(Geometry geometry);

  // Goes over to another volume, and keeps to the same places in the world.
  void move_to(const Geometry& geometry);
  void set_reach(const Bounds& bounds);
  void fit();
  void frame_object(const Ball& object);
  // For when another object is on show. A zoom of the user's own is kept.
  void seek_object() { seeks_object = zoom_3d == 1; }

  Basis basis(int pane) const;
  Basis untilted_basis(int pane) const { return slice_basis(frame, pane, patient); }
  Point voxel_at(Vec3 position) const { return rounded(position / frame.voxel_size()); }
  Vec3 centre_of(Point voxel) const { return Vec3(voxel) * frame.voxel_size(); }
  bool contains(Vec3 position) const;
  // Stays within reach, and on a voxel's centre unless the slices are tilted.
  void put_crosshair(Vec3 position);
  // Puts the crosshair there, and brings it into view.
  void go_to(Vec3 position);
  void step_slices(int pane, double count);
  // The first and the last slice that are within reach.
  std::pair<Index, Index> slices_along(int axis) const;
  // "Axial" or "XY"
  std::string name_of(int pane) const;
};

// The voxels that two positions, in voxels, and all between them touch.
std::optional<Box> box_around(Vec3 a, Vec3 b, Extent extent);

}  // namespace voxmill::internal::live
