#include "live/session/camera.hpp"

#include <algorithm>

#include "render/measure.hpp"

namespace voxmill::internal::live {

Camera::Camera(Geometry geometry) : frame(std::move(geometry)), patient(is_anatomical(frame)) {
  crosshair = centre_of(frame.shape.extent().centre());
  fit();
}

void Camera::move_to(const Geometry& geometry) {
  const bool same_grid = geometry.shape.extent() == frame.shape.extent() &&
                         geometry.voxel_size() == frame.voxel_size() &&
                         geometry.origin == frame.origin && geometry.directions == frame.directions;
  if (same_grid) {
    frame = geometry;
    return;
  }
  Vec3 position = frame_to_voxels(frame, geometry).point(crosshair) * geometry.voxel_size();
  patient = is_anatomical(frame) == is_anatomical(geometry) ? patient : is_anatomical(geometry);
  frame = geometry;
  reach = bounds_of(frame);
  if (!contains(position)) position = centre_of(frame.shape.extent().centre());
  put_crosshair(position);
  fit();
}

void Camera::set_reach(const Bounds& bounds) {
  if (length(bounds.low - reach.low) + length(bounds.high - reach.high) <
      1e-6 * length(reach.size()))
    return;
  reach = bounds;
  put_crosshair(crosshair);
  if (zoom == 1 && zoom_3d == 1) fit();
}

void Camera::fit() {
  focus = focus_3d = reach.middle();
  zoom = zoom_3d = 1;
  radius_3d = length(reach.size()) / 2;
  seeks_object = true;
}

void Camera::frame_object(const Ball& object) {
  focus_3d = object.centre;
  // A lone speck is shown with some of its surroundings.
  radius_3d = std::max(object.radius, length(size_of_frame(frame)) / 8);
  seeks_object = false;
}

Basis Camera::basis(int pane) const {
  if (pane == pane_3d) return orbit_basis(frame, azimuth, elevation, patient);
  return tilted(untilted_basis(pane), tilt);
}

bool Camera::contains(Vec3 position) const { return reach.meets({position, position}); }

void Camera::put_crosshair(Vec3 position) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto [first, last] = slices_along(axis);
    const double side = frame.voxel_size()[axis];
    crosshair[axis] = std::clamp(position[axis], static_cast<double>(first) * side,
                                 static_cast<double>(last) * side);
  }
  if (tilt == Vec3()) crosshair = centre_of(voxel_at(crosshair));
}

void Camera::go_to(Vec3 position) {
  put_crosshair(position);
  if (zoom > 1) focus = crosshair;
}

void Camera::step_slices(int pane, double count) {
  const Vec3 forward = basis(pane).forward;
  put_crosshair(crosshair + forward * (count / length(forward / frame.voxel_size())));
}

std::pair<Index, Index> Camera::slices_along(int axis) const {
  const Vec3 inward = Vec3(frame.voxel_size()) * 0.25;
  const Index first = voxel_at(reach.low + inward)[axis];
  return {first, std::max(first, voxel_at(reach.high - inward)[axis])};
}

std::string Camera::name_of(int pane) const {
  if (pane == pane_3d || !patient) return std::array{"XY", "XZ", "YZ", "3D"}.at(pane);
  return std::array{"Axial", "Coronal", "Sagittal"}.at(
      main_axis(frame_to_world(frame).columns[pane]));
}

std::optional<Box> box_around(Vec3 a, Vec3 b, Extent extent) {
  const Point first = rounded(a);
  const Point second = rounded(b);
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    box.corner[axis] = std::min(first[axis], second[axis]);
    box.extent[axis] = std::abs(first[axis] - second[axis]) + 1;
  }
  return clipped_to(box, extent);
}

}  // namespace voxmill::internal::live
