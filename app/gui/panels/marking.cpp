#include <algorithm>

#include "gui/panels/panels.hpp"
#include "gui/panels/viewport.hpp"
#include "live/session/marks.hpp"

// The tools that make marks and reshape them.

namespace voxmill::internal::gui {
namespace {

bool is_at_mouse(const Viewport& viewport, Vec3 place) {
  const ImVec2 way = viewport.to_screen(place) - ImGui::GetMousePos();
  return std::hypot(way.x, way.y) < px(7);
}

// Takes hold of a place of the mark, or of a corner of its box, if one is under the mouse.
bool take_hold(Drag& drag, const Mark& mark, const Camera& camera, const Viewport& viewport) {
  const Vec3 voxel = camera.frame.voxel_size();
  if (mark.kind != Mark::Kind::box) {
    const std::vector<Vec3> places = places_of(mark, camera.frame);
    const auto found = std::ranges::find_if(places, [&](Vec3 place) {
      return is_at_mouse(viewport, place) && viewport.is_in_slice(place, voxel);
    });
    if (found != places.end())
      drag = {*found, mark.id, static_cast<std::size_t>(found - places.begin())};
    return found != places.end();
  }
  const auto [low, high] = ends_of(mark, camera.frame);
  for (const Vec3& corner : Bounds{low + voxel * 0.5, high - voxel * 0.5}.corners()) {
    const Vec3 opposite = low + high - corner;
    Vec3 outer;
    for (int axis = 0; axis < 3; ++axis)
      outer[axis] = corner[axis] < opposite[axis] ? low[axis] : high[axis];
    if (!is_at_mouse(viewport, outer)) continue;
    drag = {.start = opposite, .mark = mark.id, .keeps_depth = true};
    return true;
  }
  return false;
}

// A new box is about as deep as it is wide.
Box box_between(const Camera& camera, int pane, Vec3 from, Vec3 to,
                const std::optional<Ends>& old) {
  const Vec3 voxel = camera.frame.voxel_size();
  double half = 0;
  for (int axis = 0; axis < 3; ++axis)
    half += axis == pane ? 0 : std::abs(to[axis] - from[axis]) / 4;
  from[pane] = old ? old->from[pane] + voxel[pane] / 2 : camera.crosshair[pane] - half;
  to[pane] = old ? old->to[pane] - voxel[pane] / 2 : camera.crosshair[pane] + half;
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [first, last] = camera.slices_along(axis);
    const auto [low, high] =
        std::ranges::minmax({camera.voxel_at(from)[axis], camera.voxel_at(to)[axis]});
    box.corner[axis] = std::clamp(low, first, last);
    box.extent[axis] = std::clamp(high, first, last) - box.corner[axis] + 1;
  }
  return box;
}

void begin_marking(Viewer& viewer, Drag& drag, Mark::Kind kind, const Viewport& viewport) {
  Session& session = viewer.session;
  Work& work = session.history.work;
  Mark* selected = work.find_mark(session.presentation.selected_mark);
  const bool goes_on =
      selected != nullptr && selected->kind == Mark::Kind::angle && selected->places.size() < 3;
  for (const Mark& mark : work.marks) {
    if (mark.kind != kind || goes_on || !take_hold(drag, mark, viewer.camera(), viewport)) continue;
    session.presentation.selected_mark = mark.id;
    return;
  }
  if (kind != Mark::Kind::angle) return;
  Mark& angle = goes_on ? *selected : add_mark(session, kind, {});
  drag = {drag.start, angle.id, angle.places.size()};
  angle.places.push_back(frame_to_world(viewer.camera().frame).point(drag.start));
}

}  // namespace

void drag_mark(Viewer& viewer, Drag& drag, Mark::Kind kind, const Viewport& viewport) {
  if (ImGui::IsItemActivated()) begin_marking(viewer, drag, kind, viewport);
  if (!ImGui::IsMouseDragging(ImGuiMouseButton_Left, px(3))) return;
  const Camera& camera = viewer.camera();
  const Affine to_world = frame_to_world(camera.frame);
  const Vec3 here = viewport.under(ImGui::GetMousePos());
  if (drag.mark == 0)
    drag.mark = add_mark(viewer.session, kind, std::vector(2, to_world.point(drag.start))).id;
  Mark& mark = *viewer.session.history.work.find_mark(drag.mark);
  if (kind != Mark::Kind::box) {
    mark.places.at(drag.place) = to_world.point(here);
    return;
  }
  const auto old = drag.keeps_depth ? std::optional(ends_of(mark, camera.frame)) : std::nullopt;
  mark.places = corners_of(box_between(camera, viewport.pane, drag.start, here, old), camera.frame);
}

}  // namespace voxmill::internal::gui
