#include "gui/camera.hpp"

#include <algorithm>

namespace voxmill::internal::gui {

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
  const Affine map = frame_to_voxels(frame, geometry);
  const auto carried = [&](Vec3 position) { return map.point(position) * geometry.voxel_size(); };
  box = box_in(geometry);
  if (line) line = Ends{carried(line->from), carried(line->to)};
  Vec3 position = carried(crosshair);
  frame = geometry;
  if (!contains(position)) position = centre_of(frame.shape.extent().centre());
  put_crosshair(position);
  fit();
}

void Camera::fit() {
  focus = focus_3d = middle_of(frame);
  zoom = zoom_3d = 1;
  radius_3d = length(size_of_frame(frame)) / 2;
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

bool Camera::contains(Vec3 position) const {
  return clipped_to({voxel_at(position), {1, 1, 1}}, frame.shape.extent()).has_value();
}

void Camera::put_crosshair(Vec3 position) {
  const Vec3 last = size_of_frame(frame) - frame.voxel_size();
  for (int axis = 0; axis < 3; ++axis)
    crosshair[axis] = std::clamp(position[axis], 0.0, last[axis]);
  if (tilt == Vec3()) crosshair = centre_of(voxel_at(crosshair));
}

void Camera::step_slices(int pane, double count) {
  const Vec3 forward = basis(pane).forward;
  put_crosshair(crosshair + forward * (count / length(forward / frame.voxel_size())));
}

std::optional<Ends> Camera::box_ends() const {
  if (!box) return std::nullopt;
  const Vec3 low = Vec3(box->corner) - Vec3::all(0.5);
  return Ends{low * frame.voxel_size(), (low + box->extent) * frame.voxel_size()};
}

std::optional<Box> Camera::box_in(const Geometry& other) const {
  const auto ends = box_ends();
  if (!ends) return std::nullopt;
  const Affine map = frame_to_voxels(frame, other);
  const Vec3 inward = Vec3(frame.voxel_size()) * 0.01;
  return box_around(map.point(ends->from + inward), map.point(ends->to - inward),
                    other.shape.extent());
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

}  // namespace voxmill::internal::gui
