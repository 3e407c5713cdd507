#include <algorithm>

#include "gui/panels/panels.hpp"
#include "gui/panels/viewport.hpp"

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

void draw_box(const Viewport& viewport, const Ends& ends, ImU32 tint) {
  const auto corner = [&](unsigned bits) {
    Vec3 position;
    for (int axis = 0; axis < 3; ++axis)
      position[axis] = (bits >> axis & 1U) != 0 ? ends.to[axis] : ends.from[axis];
    return viewport.to_screen(position);
  };
  for (unsigned bits = 0; bits < 8; ++bits) {
    for (const unsigned edge : {1U, 2U, 4U}) {
      if ((bits & edge) == 0) draw_line(corner(bits), corner(bits | edge), tint);
    }
  }
}

void draw_marks(const Viewer& viewer, const Viewport& viewport) {
  const Camera& camera = viewer.camera;
  const auto depth = [&](Vec3 position) {
    return dot(position - viewport.view.centre, viewport.view.basis.forward);
  };
  const bool in_3d = viewport.pane == pane_3d;
  if (const auto ends = camera.box_ends()) {
    const bool cut = in_3d || depth(ends->from) * depth(ends->to) <= 0;
    draw_box(viewport, *ends, colour::faded(colour::warning, cut ? 220 : 40));
  }
  if (!camera.line) return;
  const auto [from, to] = *camera.line;
  const double slice = length(viewport.view.basis.forward * camera.frame.voxel_size());
  const bool in_plane = std::max(std::abs(depth(from)), std::abs(depth(to))) <= slice / 2;
  const ImU32 tint = colour::faded(colour::warning, in_plane || in_3d ? 255 : 70);
  draw_line(viewport.to_screen(from), viewport.to_screen(to), tint, 1.5F);
  for (const Vec3& end : {from, to})
    ImGui::GetWindowDrawList()->AddCircleFilled(viewport.to_screen(end), px(3), tint);
  if (in_plane && !in_3d) {
    draw_caption(viewport.to_screen(to) + px(8, -4), {0, 1}, viewer.length_text(length(to - from)),
                 colour::warning);
  }
}

void draw_scale_bar(const Viewer& viewer, const Viewport& viewport) {
  const double most = std::min(px(110), 0.3F * viewport.rect.size().x) * viewport.scale();
  const double decade = std::pow(10, std::floor(std::log10(most)));
  double length = decade;
  for (const double factor : {2, 5}) {
    if (factor * decade <= most) length = factor * decade;
  }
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

void draw_overlays(const Viewer& viewer, const Viewport& viewport) {
  const Camera& camera = viewer.camera;
  if (viewport.pane == pane_3d) {
    const Vec3 size = size_of_frame(camera.frame);
    const Vec3 corner = Vec3(camera.frame.voxel_size()) * -0.5;
    if (viewer.appearance.show_crosshair) {
      draw_box(viewport,
               {corner + size * viewport.view.clip_low, corner + size * viewport.view.clip_high},
               colour::faded(colour::muted, 70));
    }
    draw_axes(viewport);
  } else {
    if (viewer.appearance.show_crosshair) draw_crosshair(camera, viewport);
    if (camera.patient && camera.frame.directions) draw_patient_sides(camera.frame, viewport);
  }
  draw_marks(viewer, viewport);
  draw_scale_bar(viewer, viewport);
}

void draw_colour_bars(Viewer& viewer, const Rect& pane) {
  const Shown source = viewer.shown_source();
  const auto& readings = viewer.gallery->readings[source];
  const Looks& looks = viewer.looks_of(source);
  if (!readings || readings->histograms.size() != looks.size() || pane.size().x < px(300)) return;
  ImVec2 end = pane.max - px(12, 11);
  for (std::size_t c = looks.size(); c-- > 0 && end.y > pane.centre().y;) {
    if (!looks[c].visible) continue;
    const Rect bar{end - px(120, 7), end};
    ImGui::GetWindowDrawList()->AddRectFilled(bar.min - px(1, 1), bar.max + px(1, 1),
                                              colour::hovered);
    draw_gradient(bar, looks[c]);
    const Limits limits = limits_of(looks[c], readings->histograms[c]);
    draw_caption(bar.min - px(0, 2), {0, 1}, number(limits.low));
    draw_caption({bar.max.x, bar.min.y - px(2)}, {1, 1}, number(limits.high));
    end.y -= px(30);
  }
}

}  // namespace voxmill::internal::gui
