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
  if (viewer.comparison().mode != Compare::side_by_side) return {body};
  const float width = std::floor((body.size().x - px(2)) / 2);
  return {{body.min, {body.min.x + width, body.max.y}},
          {{body.max.x - width, body.min.y}, body.max}};
}

PaneSize size_in_pixels(const Rect& place) {
  const ImVec2 size = place.size() * ImGui::GetIO().DisplayFramebufferScale;
  return {std::max(std::lround(size.x), 1L), std::max(std::lround(size.y), 1L)};
}

View view_of(const Viewer& viewer, int pane) {
  View view = viewer.comparison().view_of(pane);
  view.glyph_spacing *= px(1) * ImGui::GetIO().DisplayFramebufferScale.x;
  return view;
}

// Under which number a pane orders its picture.
int slot_of(const Comparison& comparison, int pane, SourceId source) {
  return 2 * pane + (comparison.has_two_pictures() && source == comparison.before ? 1 : 0);
}

// Orders a picture, and draws the latest that there is of it within the `clips`.
void show_picture(Viewer& viewer, const Viewport& viewport, SourceId source,
                  const std::vector<Rect>& clips) {
  const Session& session = viewer.session;
  const Comparison comparison(session);
  const int slot = slot_of(comparison, viewport.pane, source);
  const bool in_3d = viewport.pane == pane_3d;
  // A simulation may grow to fill its box.
  const bool finds_object = in_3d && viewer.camera().seeks_object && source == comparison.first &&
                            !session.document().is_blank() && session.time_points() == 1;
  viewer.order.pictures[slot] = {comparison.composition(source, in_3d), viewport.view,
                                 viewport.pane, finds_object};
  const auto image = viewer.screen.presenter.image(slot);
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
  for (const Rect& clip : clips) {
    list.PushClipRect(clip.min, clip.max, true);
    list.AddImage(image->texture, where.min, where.max, image->uv_min, image->uv_max);
    list.PopClipRect();
  }
}

// The squares of a checkerboard that have the colour of its first, or the others.
std::vector<Rect> squares_of(const Rect& board, bool as_first) {
  const float side = std::ceil(std::max(board.size().x, board.size().y) / 8);
  std::vector<Rect> squares;
  for (int square = 0; square < 64; ++square) {
    const auto [row, column] = std::div(square, 8);
    const ImVec2 corner =
        board.min + ImVec2(static_cast<float>(column), static_cast<float>(row)) * side;
    if (((row + column) % 2 == 0) == as_first)
      squares.push_back({corner, corner + ImVec2(side, side)});
  }
  return squares;
}

float wipe_position(const Viewer& viewer, const Rect& rect) {
  return std::round(
      std::lerp(rect.min.x, rect.max.x, static_cast<float>(viewer.appearance().wipe)));
}

void show_pictures(Viewer& viewer, const Viewport& viewport, SourceId source) {
  const Rect& rect = viewport.rect;
  const Comparison comparison = viewer.comparison();
  const Snapshot& snapshot = viewer.session.snapshot();
  const std::string name = comparison.name_of(source);
  const std::string other = comparison.name_of(comparison.before);
  const auto caption = [&](const std::string& words, ImU32 tint = colour::text) {
    draw_caption(rect.min + px(10, 6), {0, 0}, words, tint);
  };
  // It is long, so it stands in one pane, and under the letter of a patient's side.
  const auto explain = [&](const std::string& words) {
    if (viewport.pane == viewer.session.presentation.maximised.value_or(0))
      draw_caption(rect.min + px(10, viewer.camera().patient ? 22 : 6), {0, 0},
                   fitted(words, rect.size().x));
  };
  if (comparison.mode == Compare::wipe) {
    const float x = wipe_position(viewer, rect);
    show_picture(viewer, viewport, comparison.before, {{rect.min, {x, rect.max.y}}});
    show_picture(viewer, viewport, source, {{{x, rect.min.y}, rect.max}});
    draw_caption({x - px(8), rect.min.y + px(6)}, {1, 0}, other);
    draw_caption({x + px(8), rect.min.y + px(6)}, {0, 0}, name);
  } else if (comparison.mode == Compare::checkerboard) {
    show_picture(viewer, viewport, comparison.before, squares_of(rect, true));
    show_picture(viewer, viewport, source, squares_of(rect, false));
    explain(other + " in the first square, then " + name);
  } else {
    show_picture(viewer, viewport, source, {rect});
    if (comparison.mode == Compare::two_colours) {
      explain(other + " in magenta, " + name + " in green");
    } else if (source.shown == Shown::result && snapshot.any_step_failed()) {
      caption("Up to the step that stopped", colour::warning);
    } else if (comparison.mode != Compare::after) {
      caption(name);
    }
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
    viewer.appearance().wipe =
        std::clamp((ImGui::GetMousePos().x - rect.min.x) / rect.size().x, 0.02F, 0.98F);
  }
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled({x - px(1), rect.min.y}, {x + px(1), rect.max.y},
                     colour::faded(colour::text, 200));
  const ImVec2 knob(x, std::lerp(rect.min.y, rect.max.y, 0.75F));
  list.AddRectFilled(knob - px(4, 13), knob + px(4, 13), colour::text, px(4));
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
  Camera& camera = viewer.camera();
  const Vec3 here = viewport.under(ImGui::GetMousePos());
  const Tool tool = viewer.tools.tool;
  Drag& drag = viewer.tools.drag ? *viewer.tools.drag : viewer.tools.drag.emplace(Drag{here});
  if (tool == Tool::crosshair) camera.put_crosshair(here);
  if (tool == Tool::line) drag_mark(viewer, drag, Mark::Kind::line, viewport);
  if (tool == Tool::angle) drag_mark(viewer, drag, Mark::Kind::angle, viewport);
  if (tool == Tool::box) drag_mark(viewer, drag, Mark::Kind::box, viewport);
  if (tool == Tool::tilt && ImGui::IsMouseDragging(ImGuiMouseButton_Left, px(3)))
    drag_tilt(camera, viewport);
  if (tool == Tool::brush) {
    paint_to(viewer, drag, viewport.pane, here);
    viewer.screen.window.redraw_in(0.016);
  }
}

void turn_wheel(Viewer& viewer, const Viewport& viewport) {
  const ImGuiIO& io = ImGui::GetIO();
  Camera& camera = viewer.camera();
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
  Camera& camera = viewer.camera();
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
    if (!in_3d && viewer.tools.tool == Tool::brush) {
      const double radius =
          viewer.tools.brush.radius * camera.frame.voxel_size().x / viewport.scale();
      ImGui::GetForegroundDrawList()->AddCircle(io.MousePos, static_cast<float>(radius),
                                                colour::text);
    }
    if (io.MouseWheel != 0) turn_wheel(viewer, viewport);
    // On release, or the drag that a second press begins would go on in the new layout.
    if (ImGui::IsMouseReleased(ImGuiMouseButton_Left) && io.MouseClickedLastCount[0] == 2 &&
        viewer.tools.tool != Tool::brush && viewer.tools.tool != Tool::angle &&
        io.MouseDragMaxDistanceSqr[0] < px(3) * px(3)) {
      toggle_maximised(viewer, viewport.pane);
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
  Camera& camera = viewer.camera();
  const auto [first, last] = camera.slices_along(pane);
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
      position[pane] = std::lerp(static_cast<double>(first), static_cast<double>(last), part) *
                       camera.frame.voxel_size()[pane];
      camera.put_crosshair(position);
    }
    if (last > first) {
      const float y = box.centre().y;
      const float x =
          std::lerp(box.min.x, box.max.x,
                    static_cast<float>(voxel[pane] - first) / static_cast<float>(last - first));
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
  const bool oblique = pane != pane_3d && viewer.camera().tilt != Vec3();
  text(fmt::format("{}{}", viewer.camera().name_of(pane), oblique ? " oblique" : ""),
       pane == pane_3d ? colour::text : colour::axes.at(pane));
  mark(fmt::format("Title {} {}", pane_names.at(pane), viewer.camera().name_of(pane)));
  ImGui::PopFont();
  ImGui::SameLine();
  const float end = where.max.x - ImGui::GetFrameHeight() - px(2);
  if (pane != pane_3d) draw_slice_slider(viewer, pane, end - ImGui::GetCursorScreenPos().x);
  if (pane == pane_3d) {
    ImGui::SetCursorScreenPos({ImGui::GetCursorScreenPos().x + px(4), where.min.y + px(3)});
    ImGui::PushStyleVarY(ImGuiStyleVar_FramePadding, px(2));
    int chosen = static_cast<int>(viewer.appearance().rendering);
    segmented_or_combo("Rendering", chosen,
                       {{"Maximum", "The largest value along each line of sight"},
                        {"Shaded", "Lit surfaces, with the opacity curve of the Display tab"},
                        {"Surface", "Where the values cross the level of the Display tab"},
                        {"Off", "Leave the device to the steps"}},
                       end - ImGui::GetCursorScreenPos().x);
    if (std::exchange(viewer.appearance().rendering, static_cast<Rendering>(chosen)) !=
        static_cast<Rendering>(chosen))
      viewer.camera().seek_object();
    ImGui::PopStyleVar();
  }
  ImGui::SetCursorScreenPos({end, where.min.y + px(1)});
  const bool large = viewer.session.presentation.maximised.has_value();
  if (icon_button(fmt::format("Maximise {}", pane_names.at(pane)).c_str(),
                  large ? Icon::restore : Icon::maximise,
                  fmt::format("{} ({})", large ? "Show all panes" : "Maximise", pane + 1))) {
    toggle_maximised(viewer, pane);
  }
}

void draw_bars_of(Viewer& viewer, const std::vector<Rect>& places) {
  const Comparison comparison = viewer.comparison();
  if (comparison.mode == Compare::two_colours) return;
  draw_colour_bars(viewer, comparison.first, places.back().max, places.back());
  if (!comparison.has_two_pictures()) return;
  const Rect& place = places[0];
  // Above the scale bar, where the two share a pane.
  draw_colour_bars(
      viewer, comparison.before,
      places.size() > 1 ? place.max : ImVec2(place.min.x + px(144), place.max.y - px(34)), place);
}

void draw_pane(Viewer& viewer, int pane, const Rect& where) {
  ImGui::PushID(pane);
  ImGui::PushClipRect(where.min, where.max, true);
  draw_header(viewer, pane, where);
  const Comparison comparison = viewer.comparison();
  const std::vector<Rect> places = picture_places(viewer, where);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Rect& place = places[i];
    ImGui::GetWindowDrawList()->AddRectFilled(place.min, place.max,
                                              pane == pane_3d ? colour::hex(0) : colour::backdrop);
    if (pane == pane_3d && viewer.appearance().rendering == Rendering::off) continue;
    handle_mouse(viewer, {pane, place, view_of(viewer, pane)},
                 fmt::format("{}{}", pane_names.at(pane), i == 0 ? "" : " after"));
    const Viewport viewport{pane, place, view_of(viewer, pane)};
    ImGui::PushClipRect(place.min, place.max, true);
    const SourceId source = i + 1 < places.size() ? comparison.before : comparison.first;
    show_pictures(viewer, viewport, source);
    draw_overlays(viewer, viewport, slot_of(comparison, pane, source));
    ImGui::PushID(static_cast<int>(i));
    if (pane == pane_3d) drag_handles(viewer, viewport);
    ImGui::PopID();
    if (comparison.mode == Compare::wipe) drag_wipe(viewer, viewport);
    ImGui::PopClipRect();
  }
  if (pane != pane_3d && pane == viewer.session.presentation.maximised.value_or(0))
    draw_bars_of(viewer, places);
  ImGui::PopClipRect();
  ImGui::PopID();
}

}  // namespace

void toggle_maximised(Viewer& viewer, int pane) {
  std::optional<int>& maximised = viewer.session.presentation.maximised;
  maximised = maximised == pane ? std::nullopt : std::optional(pane);
  viewer.layout.active_pane = pane;
  viewer.screen.window.redraw_until_settled();
}

View square_view(const Viewer& viewer, int pane, float side) {
  Presentation alone = viewer.session.presentation;
  alone.maximised = pane;
  alone.sizes.at(pane) = size_in_pixels({{}, {side, side}});
  const View usual = view_of(viewer, pane);
  View view = alone.view_of(pane, usual.glyphs != Glyphs::none);
  view.rays = usual.rays;
  return view;
}

void draw_panes(Viewer& viewer, const Rect& area) {
  Layout& layout = viewer.layout;
  Presentation& shown = viewer.session.presentation;
  if (!ImGui::IsMouseDown(ImGuiMouseButton_Left)) viewer.tools.drag.reset();
  if (const std::optional<int> pane = shown.maximised) {
    shown.sizes.at(*pane) = size_in_pixels(picture_places(viewer, area)[0]);
    draw_pane(viewer, *pane, area);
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
  for (int pane = 0; pane < pane_count; ++pane)
    shown.sizes.at(pane) = size_in_pixels(picture_places(viewer, places.at(pane))[0]);
  for (int pane = 0; pane < pane_count; ++pane) draw_pane(viewer, pane, places.at(pane));

  ImVec2 mouse;
  if (splitter("Columns", {{low.x, area.min.y}, {high.x, area.max.y}}, mouse))
    layout.split.x = std::clamp((mouse.x - area.min.x) / area.size().x, 0.15F, 0.85F);
  if (splitter("Rows", {{area.min.x, low.y}, {area.max.x, high.y}}, mouse))
    layout.split.y = std::clamp((mouse.y - area.min.y) / area.size().y, 0.15F, 0.85F);
}

}  // namespace voxmill::internal::gui
