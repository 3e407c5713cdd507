#include <algorithm>
#include <numeric>

#include "gui/panels/panels.hpp"
#include "gui/panels/viewport.hpp"
#include "live/session/marks.hpp"

namespace voxmill::internal::gui {
namespace {

void draw_line(ImVec2 from, ImVec2 to, ImU32 tint, float width = 1) {
  // Dear ImGui moves a line by half a pixel.
  const ImVec2 half(0.5F, 0.5F);
  ImGui::GetWindowDrawList()->AddLine(from - half, to - half, tint, px(width));
}

void draw_crosshair(const Camera& camera, const Viewport& viewport) {
  const ImVec2 exact = viewport.to_screen(camera.crosshair);
  const ImVec2 at(std::floor(exact.x) + 0.5F, std::floor(exact.y) + 0.5F);
  const Rect& rect = viewport.rect;
  // Each line is another pane's slice seen edge on, and has that pane's colour.
  const Basis upright = camera.untilted_basis(viewport.pane);
  const ImU32 vertical = colour::faded(colour::axes.at(main_axis(upright.right)), 150);
  const ImU32 horizontal = colour::faded(colour::axes.at(main_axis(upright.down)), 150);
  const float gap = px(12);
  draw_line({at.x, std::min(rect.min.y, at.y - gap)}, {at.x, at.y - gap}, vertical);
  draw_line({at.x, at.y + gap}, {at.x, std::max(rect.max.y, at.y + gap)}, vertical);
  draw_line({std::min(rect.min.x, at.x - gap), at.y}, {at.x - gap, at.y}, horizontal);
  draw_line({at.x + gap, at.y}, {std::max(rect.max.x, at.x + gap), at.y}, horizontal);
}

// Draws lines of the scene, which a picture in 3D hides where it is in front of them.
class Pen {
 public:
  Pen(Viewer& viewer, const Viewport& viewport, int slot)
      : lines_(viewer.screen.hidden_lines), viewport_(viewport) {
    const auto image =
        viewport.pane == pane_3d ? viewer.screen.presenter.image(slot) : std::nullopt;
    if (!image) return;
    // They keep to the picture, which may be a frame behind the camera.
    if (image->view.basis != viewport.view.basis) viewport_.view.basis = image->view.basis;
    const Vec3 voxel = viewer.camera().frame.voxel_size();
    const View& painted = image->view;
    const ImVec2 size(static_cast<float>(painted.width), static_cast<float>(painted.height));
    const auto zoom = static_cast<float>(viewport.scale() / painted.pixel);
    cover_ = {image->depths,
              viewport_.to_screen(painted.centre) - size * (0.5F / zoom),
              zoom,
              size,
              static_cast<float>(viewport_.view.convergence),
              static_cast<float>(voxel[main_axis(voxel)] / 2 + 3 * painted.pixel +
                                 viewport_.view.depth_of(painted.centre))};
  }

  // With equal ends it is a dot.
  void line(Vec3 from, Vec3 to, ImU32 tint, float width = 1) const {
    const auto ends = part_in_front(viewport_.view, from, to);
    if (!ends) return;
    const auto end_at = [&](Vec3 position) {
      const ImVec2 place = viewport_.to_screen(position);
      return std::array{place.x, place.y, static_cast<float>(viewport_.view.projected(position).z)};
    };
    lines_.draw({{end_at(ends->first), end_at(ends->second)}, px(width) / 2, tint, cover_});
  }

  void box(const Bounds& bounds, ImU32 tint) const {
    for (const auto& [from, to] : bounds.edges()) {
      // Seen along an edge, a box has each of its other edges twice.
      const bool repeats = viewport_.pane != pane_3d &&
                           viewport_.view.basis.forward == Vec3::along(viewport_.pane) &&
                           to[viewport_.pane] != bounds.low[viewport_.pane];
      if (!repeats) line(from, to, tint);
    }
  }

  // Where a plane meets the faces of a box.
  void section(const Bounds& bounds, Vec3 point, Vec3 normal, ImU32 tint) const {
    std::vector<Vec3> corners;
    for (const auto& [from, to] : bounds.edges()) {
      const double part = dot(point - from, normal) / dot(to - from, normal);
      if (part >= 0 && part <= 1) corners.push_back(from + (to - from) * part);
    }
    if (corners.empty()) return;
    const Vec3 middle =
        std::reduce(corners.begin(), corners.end()) * (1 / static_cast<double>(corners.size()));
    const Vec3 first = corners[0] - middle;
    std::ranges::sort(corners, {}, [&](Vec3 corner) {
      return std::atan2(dot(cross(first, corner - middle), normal), dot(first, corner - middle));
    });
    for (std::size_t i = 0; i < corners.size(); ++i)
      line(corners[i], corners[(i + 1) % corners.size()], tint, 1.5F);
  }

 private:
  HiddenLines& lines_;
  Viewport viewport_;
  HiddenLines::Cover cover_;
};

// The cutting plane is turned by this point.
Vec3 tip_of_cut(const Clipping& clipping, const Viewport& viewport) {
  return clipping.point + clipping.normal.value_or(Vec3()) * (px(60) * viewport.scale());
}

void draw_scene_outlines(const Viewer& viewer, const Viewport& viewport, const Pen& pen) {
  const Clipping& clipping = viewport.view.clipping;
  const Bounds kept = viewer.camera().reach.part(clipping.low, clipping.high);
  pen.box(kept, colour::faded(colour::muted, 110));
  if (const auto& slices = viewport.view.slices) {
    for (const Vec3& normal :
         {slices->normals.right, slices->normals.down, slices->normals.forward})
      pen.section(kept, slices->point, normal,
                  colour::faded(colour::axes.at(main_axis(normal)), 200));
  }
  if (!clipping.normal) return;
  const Vec3 tip = tip_of_cut(clipping, viewport);
  pen.section(kept, clipping.point, *clipping.normal, colour::faded(colour::accent, 200));
  pen.line(clipping.point, tip, colour::accent, 2);
  // The handle is lifted off the face, by its own radius.
  const Vec3 foot = clipping.point + *clipping.normal * (px(6) * viewport.scale());
  pen.line(foot, foot, colour::accent, 12);
  pen.line(tip, tip, colour::text, 9);
}

void draw_mark(const Viewer& viewer, const Mark& mark, const Viewport& viewport, const Pen& pen) {
  const Geometry& frame = viewer.camera().frame;
  const bool in_3d = viewport.pane == pane_3d;
  const bool is_selected = mark.id == viewer.session.presentation.selected_mark;
  const ImU32 own = is_selected ? colour::warning : colour::hex(0xD8B98A);
  const unsigned elsewhere = is_selected ? 60 : 0;
  if (mark.kind == Mark::Kind::box) {
    const auto [from, to] = ends_of(mark, frame);
    const bool cut = in_3d || viewport.view.depth_of(from) * viewport.view.depth_of(to) <= 0;
    pen.box({from, to}, colour::faded(own, cut ? 220 : elsewhere));
    return;
  }
  const std::vector<Vec3> places = places_of(mark, frame);
  const bool in_plane = std::ranges::all_of(
      places, [&](Vec3 place) { return viewport.is_in_slice(place, frame.voxel_size()); });
  const ImU32 tint = colour::faded(own, in_plane || in_3d ? 255 : elsewhere);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i > 0) pen.line(places[i - 1], places[i], tint, 1.5F);
    pen.line(places[i], places[i], tint, 6);
  }
  if (in_plane && !in_3d && places.size() > 1)
    draw_caption(viewport.to_screen(places[1]) + px(8, -4), {0, 1}, amount_text(viewer, mark), own);
}

void draw_scale_bar(const Viewer& viewer, const Viewport& viewport) {
  const double most = std::min(px(110), 0.3F * viewport.rect.size().x) * viewport.scale();
  const double length = round_length(most);
  const ImVec2 start(viewport.rect.min.x + px(12), viewport.rect.max.y - px(14));
  const Rect bar{start, start + ImVec2(static_cast<float>(length / viewport.scale()), px(3))};
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(bar.min - px(1, 1), bar.max + px(1, 1), colour::hex(0, 150));
  list.AddRectFilled(bar.min, bar.max, colour::text);
  draw_caption(start - px(0, 3), {0, 1}, viewer.length_text(length));
  mark(fmt::format("Scale bar {} {}", viewport.pane, length), bar);
}

void draw_patient_sides(const Geometry& frame, const Viewport& viewport) {
  const Basis& basis = viewport.view.basis;
  for (const ImVec2 side : {ImVec2(-1, 0), ImVec2(1, 0), ImVec2(0, -1), ImVec2(0, 1)}) {
    const char letter = anatomical_letter(frame, basis.right * side.x + basis.down * side.y);
    // Beside the crosshair's usual place, not on it.
    const ImVec2 at = viewport.rect.centre() + side * (viewport.rect.size() * 0.5F - px(12, 12)) +
                      (side.x == 0 ? px(10, 0) : px(0, -11));
    draw_caption(at, {0.5F, 0.5F}, std::string(1, letter), colour::muted);
  }
}

void draw_axes(const Viewport& viewport) {
  const ImVec2 origin = viewport.rect.max - px(38, 38);
  for (int axis = 0; axis < 3; ++axis) {
    const ImVec2 way(static_cast<float>(viewport.view.basis.right[axis]),
                     static_cast<float>(viewport.view.basis.down[axis]));
    draw_line(origin, origin + way * px(20), colour::axes.at(axis), 1.5F);
    draw_caption(origin + way * px(28), {0.5F, 0.5F}, std::string(1, "zyx"[axis]),
                 colour::axes.at(axis));
  }
}

}  // namespace

void draw_caption(ImVec2 position, ImVec2 pivot, const std::string& words, ImU32 tint) {
  ImGui::PushFont(nullptr, 15);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const ImVec2 size = ImGui::CalcTextSize(words.c_str());
  const ImVec2 corner = position - size * pivot;
  list.AddRectFilled(corner - px(3, 0), corner + size + px(3, 0), colour::hex(0, 140), px(3));
  list.AddText(corner, tint, words.c_str());
  ImGui::PopFont();
}

void draw_overlays(Viewer& viewer, const Viewport& viewport, int slot) {
  const Camera& camera = viewer.camera();
  const Pen pen(viewer, viewport, slot);
  if (viewport.pane == pane_3d) {
    if (viewer.appearance().show_crosshair) draw_scene_outlines(viewer, viewport, pen);
    draw_axes(viewport);
  } else {
    if (viewer.appearance().show_crosshair) draw_crosshair(camera, viewport);
    if (camera.patient && camera.frame.directions) draw_patient_sides(camera.frame, viewport);
  }
  for (const Mark& mark : viewer.session.history.work.marks) draw_mark(viewer, mark, viewport, pen);
  draw_scale_bar(viewer, viewport);
}

void drag_handles(Viewer& viewer, const Viewport& viewport) {
  Clipping& clipping = viewer.appearance().clipping;
  if (!clipping.normal || !viewer.appearance().show_crosshair) return;
  const auto dragged = [&](const char* name, Vec3 position, const char* help) {
    if (1 + viewport.view.depth_of(position) * viewport.view.convergence < 0.05) return Vec3();
    ImGui::SetCursorScreenPos(viewport.to_screen(position) - px(9, 9));
    ImGui::InvisibleButton(name, px(18, 18));
    mark(name);
    tooltip(help);
    if (ImGui::IsItemHovered() || ImGui::IsItemActive())
      ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    const bool moves = ImGui::IsItemActive() && !ImGui::IsItemActivated();
    return moves ? viewport.along_screen(ImGui::GetIO().MouseDelta) : Vec3();
  };
  const Vec3 normal = *clipping.normal;
  const Vec3 tip = tip_of_cut(clipping, viewport);
  // Where the two coincide, the first is taken.
  const Vec3 by = dragged("Move the cut", clipping.point, "Drag to move the cut");
  if (const Vec3 pull = dragged("Turn the cut", tip, "Drag to turn the cut"); pull != Vec3())
    clipping.normal = unit(tip + pull - clipping.point);
  const double depth = dot(normal, viewport.view.basis.forward);
  // A plane that faces the eye goes deeper as the mouse goes up.
  clipping.point =
      clipping.point + normal * (std::abs(depth) > 0.9 ? -depth * dot(by, viewport.view.basis.down)
                                                       : dot(by, normal) / (1 - depth * depth));
}

void draw_colour_bars(Viewer& viewer, SourceId source, ImVec2 bottom_right, const Rect& pane) {
  const Readings* readings = viewer.session.gallery().readings_of(source);
  const Looks& looks = looks_of(viewer.session, source);
  if (readings == nullptr || readings->histograms.size() != looks.size() || pane.size().x < px(300))
    return;
  ImVec2 end = bottom_right - px(12, 11);
  for (std::size_t c = looks.size(); c-- > 0 && end.y > pane.centre().y;) {
    if (!looks[c].visible || looks[c].labels) continue;
    const Rect bar{end - px(120, 7), end};
    ImGui::GetWindowDrawList()->AddRectFilled(bar.min - px(1, 1), bar.max + px(1, 1),
                                              colour::hovered);
    draw_gradient(bar, looks[c]);
    const Limits limits = limits_of(looks[c], readings->histograms[c]);
    draw_caption(bar.min - px(0, 2), {0, 1}, number(limits.low));
    draw_caption({bar.max.x, bar.min.y - px(2)}, {1, 1}, number(limits.high));
    mark(fmt::format("Colour bar {} {} to {}", viewer.comparison().name_of(source),
                     number(limits.low), number(limits.high)),
         bar);
    end.y -= px(30);
  }
}

}  // namespace voxmill::internal::gui
