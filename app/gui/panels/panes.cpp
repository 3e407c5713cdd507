#include <algorithm>
#include <numbers>

#include "gui/panels/panels.hpp"
#include "gui/panels/viewport.hpp"

namespace voxmill::internal::gui {
namespace {

constexpr std::array pane_names{"XY", "XZ", "YZ", "3D"};

float header_height() { return std::round(ImGui::GetFrameHeight() + px(2)); }

// Where a pane's pictures go: one place, or two when they stand side by side.
std::vector<Rect> picture_places(const Viewer& viewer, const Rect& pane) {
  const Rect body{{pane.min.x, pane.min.y + header_height()}, pane.max};
  if (viewer.comparison() != Compare::side_by_side) return {body};
  const float width = std::floor((body.size().x - px(2)) / 2);
  return {{body.min, {body.min.x + width, body.max.y}},
          {{body.max.x - width, body.min.y}, body.max}};
}

// The length in one pixel at which the whole volume fits.
double fitting_pixel(const Viewer& viewer, int pane, const Rect& where) {
  const Geometry& frame = viewer.camera.frame;
  const ImVec2 room =
      picture_places(viewer, where)[0].size() * ImGui::GetIO().DisplayFramebufferScale;
  if (pane == pane_3d)
    return 2 * viewer.camera.radius_3d * (viewer.camera.perspective ? 1.04 : 1) /
           std::max(std::min(room.x, room.y), 1.0F);
  const Basis basis = viewer.camera.untilted_basis(pane);
  return 1.03 * std::max(span_along(frame, basis.right) / std::max(room.x, 1.0F),
                         span_along(frame, basis.down) / std::max(room.y, 1.0F));
}

View view_of(const Viewer& viewer, int pane, const Rect& place, double fitting) {
  const Camera& camera = viewer.camera;
  const Appearance& appearance = viewer.appearance;
  const ImVec2 size = place.size() * ImGui::GetIO().DisplayFramebufferScale;
  View view{.width = std::max(std::lround(size.x), 1L),
            .height = std::max(std::lround(size.y), 1L),
            .basis = camera.basis(pane)};
  const auto& readings = viewer.gallery->readings[viewer.shown_source()];
  if (readings && readings->geometry.vector_field) view.glyphs = appearance.glyphs;
  view.glyphs_across = static_cast<int>(appearance.glyphs_across);
  if (pane == pane_3d) {
    using enum Projection;
    view.pixel = fitting / camera.zoom_3d;
    view.centre = camera.focus_3d;
    // The wheel brings the eye nearer.
    if (camera.perspective) view.convergence = convergence_for(camera.radius_3d / camera.zoom_3d);
    view.projection =
        std::array{max, shaded, surface, none}.at(static_cast<std::size_t>(appearance.rendering));
    // A maximum would wash out the slices or the glyphs.
    if (view.projection == max && (appearance.slices_in_3d || view.glyphs != Glyphs::none))
      view.projection = none;
    view.linear = view.in_3d = true;
    view.clipping = appearance.clipping;
    view.shadows = appearance.shadows;
    if (appearance.slices_in_3d) view.slices = {camera.crosshair, camera.basis(0)};
    const bool has_labels = readings && readings->geometry.labels;
    if (view.projection != max || has_labels) view.rays = usual_rays(*viewer.device);
    return view;
  }
  const Vec3 forward = view.basis.forward;
  const Vec3 voxel = camera.frame.voxel_size();
  view.pixel = fitting / camera.zoom;
  view.centre = camera.focus - forward * dot(camera.focus, forward) +
                forward * dot(camera.crosshair, forward);
  view.projection = appearance.slab;
  view.thickness = appearance.slab_voxels * std::min({voxel.z, voxel.y, voxel.x});
  view.linear = appearance.linear;
  view.glyph_spacing =
      px(22) * ImGui::GetIO().DisplayFramebufferScale.x * 14.0 / view.glyphs_across;
  return view;
}

// Orders a picture, and draws the latest that there is of it within `clip`.
void show_picture(Viewer& viewer, const Viewport& viewport, Shown source, const Rect& clip) {
  const int slot = slot_of(viewer, viewport.pane, source);
  Order::Picture& picture =
      viewer.order.pictures[slot] = {source, viewport.view, viewer.looks_of(source)};
  if (viewport.pane == pane_3d) {
    picture.colouring = viewer.appearance.looks[Shown::colouring];
    // A simulation may grow to fill its box.
    picture.finds_object = viewer.camera.seeks_object && source == viewer.shown_source() &&
                           !viewer.document()->is_blank() &&
                           viewer.document()->volume.shape().t == 1;
  }
  for (ChannelLook& look : picture.looks) {
    if (viewer.comparison() == Compare::overlay)
      std::tie(look.map, look.tint) = std::pair(ColourMap::gray, std::nullopt);
  }
  const auto image = viewer.presenter.image(slot);
  if (!image) return;
  // One painted for an earlier view is moved to where it now belongs, so panning never lags.
  const View& painted = image->view;
  Rect where = viewport.rect;
  if (painted != viewport.view) {
    const ImVec2 half =
        ImVec2(static_cast<float>(painted.width), static_cast<float>(painted.height)) *
        static_cast<float>(painted.pixel / viewport.scale() / 2);
    const ImVec2 centre =
        painted.basis == viewport.view.basis ? viewport.to_screen(painted.centre) : where.centre();
    where = {centre - half, centre + half};
  }
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.PushClipRect(clip.min, clip.max, true);
  list.AddImage(image->texture, where.min, where.max, image->uv_min, image->uv_max);
  list.PopClipRect();
}

float wipe_position(const Viewer& viewer, const Rect& rect) {
  return std::round(std::lerp(rect.min.x, rect.max.x, viewer.appearance.wipe));
}

void show_pictures(Viewer& viewer, const Viewport& viewport, Shown source) {
  const Rect& rect = viewport.rect;
  const Compare compare = viewer.comparison();
  Rect own = rect;
  if (compare == Compare::wipe) own.min.x = wipe_position(viewer, rect);
  // A previewed box is shown in its surroundings.
  const bool surround = viewer.snapshot->previewed && viewport.pane != pane_3d;
  if (source != viewer.baseline() && (surround || compare == Compare::wipe)) {
    show_picture(viewer, viewport, viewer.baseline(),
                 surround ? rect : Rect{rect.min, {own.min.x, rect.max.y}});
  }
  if (compare == Compare::overlay) {
    show_picture(viewer, viewport, viewer.baseline(), rect);
    draw_only_green(*ImGui::GetWindowDrawList(),
                    [&] { show_picture(viewer, viewport, source, own); });
    draw_caption(rect.min + px(10, 6), {0, 0}, "Fixed in magenta, moved in green");
    return;
  }
  show_picture(viewer, viewport, source, own);

  if (!viewer.snapshot->result) return;
  const std::string name = viewer.name_of(source);
  if (compare == Compare::wipe) {
    draw_caption({own.min.x - px(8), rect.min.y + px(6)}, {1, 0},
                 viewer.name_of(viewer.baseline()));
    draw_caption({own.min.x + px(8), rect.min.y + px(6)}, {0, 0}, name);
  } else if (source != viewer.baseline() && viewer.any_step_failed()) {
    draw_caption(rect.min + px(10, 6), {0, 0}, "Up to the step that stopped", colour::warning);
  } else if (compare != Compare::after) {
    draw_caption(rect.min + px(10, 6), {0, 0}, name);
  }
}

void drag_wipe(Viewer& viewer, const Viewport& viewport) {
  const Rect& rect = viewport.rect;
  const float x = wipe_position(viewer, rect);
  ImGui::SetCursorScreenPos({x - px(5), rect.min.y});
  ImGui::InvisibleButton("wipe", {px(10), std::max(rect.size().y, 1.0F)});
  mark(fmt::format("Wipe {}", pane_names.at(viewport.pane)));
  if (ImGui::IsItemHovered() || ImGui::IsItemActive())
    ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  if (ImGui::IsItemActive()) {
    viewer.appearance.wipe =
        std::clamp((ImGui::GetMousePos().x - rect.min.x) / rect.size().x, 0.02F, 0.98F);
  }
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled({x - px(1), rect.min.y}, {x + px(1), rect.max.y},
                     colour::faded(colour::text, 200));
  const ImVec2 knob(x, std::lerp(rect.min.y, rect.max.y, 0.75F));
  list.AddRectFilled(knob - px(4, 13), knob + px(4, 13), colour::text, px(4));
}

void drag_box(Camera& camera, int pane, Vec3 from, Vec3 to) {
  const Extent extent = camera.frame.shape.extent();
  from = from / camera.frame.voxel_size();
  to = to / camera.frame.voxel_size();
  // The depth stays as it was, so that a box can be shaped from two panes.
  const Box old = camera.box.value_or(Box{{}, extent});
  from[pane] = static_cast<double>(old.corner[pane]);
  to[pane] = static_cast<double>(old.corner[pane] + old.extent[pane] - 1);
  if (const auto box = box_around(from, to, extent)) camera.box = box;
}

void drag_tilt(Camera& camera, const Viewport& viewport) {
  const ImGuiIO& io = ImGui::GetIO();
  const ImVec2 now = io.MousePos - viewport.to_screen(camera.crosshair);
  const ImVec2 before = now - io.MouseDelta;
  if (std::hypot(now.x, now.y) < px(10)) return;
  const double angle =
      std::atan2(before.x * now.y - before.y * now.x, before.x * now.x + before.y * now.y);
  const Basis& basis = viewport.view.basis;
  const double degrees =
      -angle * 180 / std::numbers::pi * dot(cross(basis.right, basis.down), basis.forward);
  camera.tilt[viewport.pane] = std::remainder(camera.tilt[viewport.pane] + degrees, 360);
  // The picture turns about the crosshair.
  camera.focus =
      camera.crosshair + rotated(camera.focus - camera.crosshair, basis.forward, degrees);
}

void use_tool(Viewer& viewer, const Viewport& viewport) {
  Camera& camera = viewer.camera;
  const Vec3 here = viewport.under(ImGui::GetMousePos());
  if (!viewer.drag_start) viewer.drag_start = here;
  const Vec3 start = *viewer.drag_start;
  const bool moved = ImGui::IsMouseDragging(ImGuiMouseButton_Left, px(3));
  if (viewer.tool == Tool::crosshair) camera.put_crosshair(here);
  if (viewer.tool == Tool::line && moved) camera.line = Ends{start, here};
  if (viewer.tool == Tool::box && moved) drag_box(camera, viewport.pane, start, here);
  if (viewer.tool == Tool::tilt && moved) drag_tilt(camera, viewport);
  if (viewer.tool == Tool::brush) {
    viewer.paint_to(here);
    viewer.window.redraw_in(0.016);
  }
}

void turn_wheel(Viewer& viewer, const Viewport& viewport) {
  const ImGuiIO& io = ImGui::GetIO();
  Camera& camera = viewer.camera;
  const bool in_3d = viewport.pane == pane_3d;
  if (io.KeyCtrl || in_3d) {
    double& zoom = in_3d ? camera.zoom_3d : camera.zoom;
    Vec3& focus = in_3d ? camera.focus_3d : camera.focus;
    const double before = zoom;
    zoom = std::clamp(zoom * std::pow(1.25, io.MouseWheel), 0.2, 2000.0);
    focus = focus + (viewport.under(io.MousePos) - viewport.view.centre) * (1 - before / zoom);
    return;
  }
  // A touchpad turns the wheel by fractions.
  float& turned = *ImGui::GetStateStorage()->GetFloatRef(ImGui::GetID("wheel"));
  turned += io.MouseWheel * (io.KeyShift ? 10.0F : 1.0F);
  camera.step_slices(viewport.pane, std::trunc(turned));
  turned -= std::trunc(turned);
}

void handle_mouse(Viewer& viewer, const Viewport& viewport, const std::string& name) {
  const ImGuiIO& io = ImGui::GetIO();
  Camera& camera = viewer.camera;
  const bool in_3d = viewport.pane == pane_3d;
  const ImVec2 size = viewport.rect.size();
  ImGui::SetCursorScreenPos(viewport.rect.min);
  ImGui::SetNextItemAllowOverlap();
  ImGui::InvisibleButton(name.c_str(), {std::max(size.x, 1.0F), std::max(size.y, 1.0F)},
                         ImGuiButtonFlags_MouseButtonMask_);
  mark(name);
  if (ImGui::IsItemHovered()) {
    viewer.layout.active_pane = viewport.pane;
    if (!in_3d) viewer.order.cursor = viewport.under(io.MousePos);
    if (!in_3d && viewer.tool == Tool::brush) {
      const double radius = viewer.brush.radius * camera.frame.voxel_size().x / viewport.scale();
      ImGui::GetForegroundDrawList()->AddCircle(io.MousePos, static_cast<float>(radius),
                                                colour::text);
    }
    if (io.MouseWheel != 0) turn_wheel(viewer, viewport);
    // On release, or the drag that a second press begins would go on in the new layout.
    if (ImGui::IsMouseReleased(ImGuiMouseButton_Left) && io.MouseClickedLastCount[0] == 2 &&
        viewer.tool != Tool::brush && io.MouseDragMaxDistanceSqr[0] < px(3) * px(3)) {
      viewer.toggle_maximised(viewport.pane);
    }
  }
  if (!ImGui::IsItemActive()) return;
  const ImVec2 moved = ImGui::IsItemActivated() ? ImVec2() : io.MouseDelta;
  if (!ImGui::IsMouseDown(ImGuiMouseButton_Left)) {
    Vec3& focus = in_3d ? camera.focus_3d : camera.focus;
    focus = focus - viewport.along_screen(moved);
  } else if (in_3d) {
    camera.azimuth -= 0.4 * moved.x / px(1);
    camera.elevation = std::clamp(camera.elevation + 0.4 * moved.y / px(1), -90.0, 90.0);
  } else {
    use_tool(viewer, viewport);
  }
}

void draw_slice_slider(Viewer& viewer, int pane, float width) {
  Camera& camera = viewer.camera;
  const Index last = camera.frame.shape.extent()[pane] - 1;
  Point voxel = camera.voxel_at(camera.crosshair);
  const std::string place = fmt::format("{} {} / {}", "zyx"[pane], voxel[pane], last);
  const float words = ImGui::CalcTextSize(fmt::format("z {0} / {0}", last).c_str()).x + px(14);
  const float track = width - words;
  if (track > px(30)) {
    ImGui::InvisibleButton("slice", {track, ImGui::GetFrameHeight()});
    const Rect box{last_item().min + px(6, 0), last_item().max - px(6, 0)};
    mark(fmt::format("Slice {}", pane_names.at(pane)), box);
    if (ImGui::IsItemActive()) {
      const float part =
          std::clamp((ImGui::GetMousePos().x - box.min.x) / box.size().x, 0.0F, 1.0F);
      Vec3 position = camera.crosshair;
      position[pane] = part * static_cast<double>(last) * camera.frame.voxel_size()[pane];
      camera.put_crosshair(position);
    }
    if (last > 0) {
      const float y = box.centre().y;
      const float x = std::lerp(box.min.x, box.max.x,
                                static_cast<float>(voxel[pane]) / static_cast<float>(last));
      ImDrawList& list = *ImGui::GetWindowDrawList();
      list.AddRectFilled({box.min.x, y - px(1.5F)}, {box.max.x, y + px(1.5F)}, colour::hovered,
                         px(2));
      list.AddCircleFilled({x, y}, px(ImGui::IsItemHovered() ? 6 : 5), colour::axes.at(pane));
    }
    ImGui::SameLine();
  }
  ImGui::AlignTextToFramePadding();
  text(place, colour::muted);
}

void draw_header(Viewer& viewer, int pane, const Rect& where) {
  ImGui::GetWindowDrawList()->AddRectFilled(where.min, {where.max.x, where.min.y + header_height()},
                                            colour::card, px(4), ImDrawFlags_RoundCornersTop);
  ImGui::SetCursorScreenPos(where.min + px(10, 1));
  ImGui::AlignTextToFramePadding();
  ImGui::PushFont(bold_font(), 0);
  const bool oblique = pane != pane_3d && viewer.camera.tilt != Vec3();
  text(fmt::format("{}{}", pane_names.at(pane), oblique ? " oblique" : ""),
       pane == pane_3d ? colour::text : colour::axes.at(pane));
  ImGui::PopFont();
  ImGui::SameLine();
  const float end = where.max.x - ImGui::GetFrameHeight() - px(2);
  if (pane != pane_3d) draw_slice_slider(viewer, pane, end - ImGui::GetCursorScreenPos().x);
  if (pane == pane_3d) {
    ImGui::SetCursorScreenPos({ImGui::GetCursorScreenPos().x + px(4), where.min.y + px(3)});
    ImGui::PushStyleVarY(ImGuiStyleVar_FramePadding, px(2));
    int chosen = static_cast<int>(viewer.appearance.rendering);
    segmented_or_combo("Rendering", chosen,
                       {{"Maximum", "The largest value along each line of sight"},
                        {"Shaded", "Lit surfaces, with the opacity curve of the Display tab"},
                        {"Surface", "Where the values cross the level of the Display tab"},
                        {"Off", "Leave the device to the steps"}},
                       end - ImGui::GetCursorScreenPos().x);
    if (std::exchange(viewer.appearance.rendering, static_cast<Rendering>(chosen)) !=
        static_cast<Rendering>(chosen))
      viewer.camera.seek_object();
    ImGui::PopStyleVar();
  }
  ImGui::SetCursorScreenPos({end, where.min.y + px(1)});
  const bool large = viewer.layout.maximised.has_value();
  if (icon_button(fmt::format("Maximise {}", pane_names.at(pane)).c_str(),
                  large ? Icon::restore : Icon::maximise,
                  fmt::format("{} ({})", large ? "Show all panes" : "Maximise", pane + 1))) {
    viewer.toggle_maximised(pane);
  }
}

void draw_pane(Viewer& viewer, int pane, const Rect& where, double fitting) {
  ImGui::PushID(pane);
  ImGui::PushClipRect(where.min, where.max, true);
  draw_header(viewer, pane, where);
  const std::vector<Rect> places = picture_places(viewer, where);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Rect& place = places[i];
    ImGui::GetWindowDrawList()->AddRectFilled(place.min, place.max,
                                              pane == pane_3d ? colour::hex(0) : colour::backdrop);
    if (pane == pane_3d && viewer.appearance.rendering == Rendering::off) continue;
    handle_mouse(viewer, {pane, place, view_of(viewer, pane, place, fitting)},
                 fmt::format("{}{}", pane_names.at(pane), i == 0 ? "" : " after"));
    const Viewport viewport{pane, place, view_of(viewer, pane, place, fitting)};
    ImGui::PushClipRect(place.min, place.max, true);
    const Shown source = i + 1 < places.size() ? viewer.baseline() : viewer.shown_source();
    show_pictures(viewer, viewport, source);
    draw_overlays(viewer, viewport, slot_of(viewer, pane, source));
    ImGui::PushID(static_cast<int>(i));
    if (pane == pane_3d) drag_handles(viewer, viewport);
    ImGui::PopID();
    if (viewer.comparison() == Compare::wipe) drag_wipe(viewer, viewport);
    ImGui::PopClipRect();
  }
  if (pane != pane_3d && pane == viewer.layout.maximised.value_or(0))
    draw_colour_bars(viewer, places.back());
  ImGui::PopClipRect();
  ImGui::PopID();
}

}  // namespace

int slot_of(const Viewer& viewer, int pane, Shown source) {
  return 2 * pane + (source == viewer.baseline() ? 0 : 1);
}

View square_view(const Viewer& viewer, int pane, float side) {
  const Geometry& frame = viewer.camera.frame;
  const Basis basis = viewer.camera.untilted_basis(pane % pane_3d);
  const double span = pane == pane_3d
                          ? 2 * viewer.camera.radius_3d
                          : std::max(span_along(frame, basis.right), span_along(frame, basis.down));
  return view_of(viewer, pane, {{}, {side, side}},
                 span / side / ImGui::GetIO().DisplayFramebufferScale.x);
}

void draw_panes(Viewer& viewer, const Rect& area) {
  Layout& layout = viewer.layout;
  if (!ImGui::IsMouseDown(ImGuiMouseButton_Left))
    viewer.drag_start = viewer.brush.last = std::nullopt;
  if (layout.maximised) {
    const int pane = *layout.maximised;
    draw_pane(viewer, pane, area, fitting_pixel(viewer, pane, area));
    return;
  }
  const ImVec2 exact = area.min + area.size() * layout.split;
  const ImVec2 gap(std::round(px(2)), std::round(px(2)));
  const ImVec2 low = ImVec2(std::round(exact.x), std::round(exact.y)) - gap;
  const ImVec2 high = low + gap * 2;
  const std::array<Rect, pane_count> places{{{area.min, low},
                                             {{area.min.x, high.y}, {low.x, area.max.y}},
                                             {{high.x, area.min.y}, {area.max.x, low.y}},
                                             {high, area.max}}};
  double fitting = 0;
  for (int pane = 0; pane < pane_3d; ++pane)
    fitting = std::max(fitting, fitting_pixel(viewer, pane, places.at(pane)));
  for (int pane = 0; pane < pane_3d; ++pane) draw_pane(viewer, pane, places.at(pane), fitting);
  draw_pane(viewer, pane_3d, places[pane_3d], fitting_pixel(viewer, pane_3d, places[pane_3d]));

  ImVec2 mouse;
  if (splitter("Columns", {{low.x, area.min.y}, {high.x, area.max.y}}, mouse))
    layout.split.x = std::clamp((mouse.x - area.min.x) / area.size().x, 0.15F, 0.85F);
  if (splitter("Rows", {{area.min.x, low.y}, {area.max.x, high.y}}, mouse))
    layout.split.y = std::clamp((mouse.y - area.min.y) / area.size().y, 0.15F, 0.85F);
}

}  // namespace voxmill::internal::gui
