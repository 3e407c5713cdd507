#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"
#include "gui/panels/value_axis.hpp"

namespace voxmill::internal::gui {
namespace {

void edit_opacity(OpacityCurve& curve, const Histogram& histogram, const ChannelLook& look) {
  ImGui::InvisibleButton("opacity", {ImGui::GetContentRegionAvail().x, px(96)},
                         ImGuiButtonFlags_MouseButtonLeft | ImGuiButtonFlags_MouseButtonRight);
  const Rect box{last_item().min + px(4, 4), last_item().max - px(4, 4)};
  mark("Opacity", box);
  const auto on_screen = [&](OpacityPoint point) {
    return box.min + box.size() * ImVec2(saturated(point.level), 1 - std::sqrt(point.opacity));
  };
  const ImVec2 mouse = ImGui::GetMousePos();
  const ImVec2 part = (mouse - box.min) / box.size();
  // Low opacities get more room, since they differ most.
  const OpacityPoint pointed{saturated(part.x), saturated(1 - part.y) * saturated(1 - part.y)};

  int& held = *ImGui::GetStateStorage()->GetIntRef(ImGui::GetID("point"));
  if (ImGui::IsItemActivated()) {
    auto near = std::ranges::find_if(curve, [&](OpacityPoint point) {
      return std::hypot(on_screen(point).x - mouse.x, on_screen(point).y - mouse.y) < px(9);
    });
    if (ImGui::IsMouseDown(ImGuiMouseButton_Left) && near == curve.end())
      near = curve.insert(std::ranges::upper_bound(curve, pointed.level, {}, &OpacityPoint::level),
                          pointed);
    held = static_cast<int>(near - curve.begin());
    if (ImGui::IsMouseDown(ImGuiMouseButton_Right) && near != curve.end() && curve.size() > 2)
      curve.erase(near);
  }
  if (ImGui::IsItemActive() && ImGui::IsMouseDown(ImGuiMouseButton_Left) &&
      held < std::ssize(curve)) {
    const float least = held > 0 ? curve[held - 1].level : -INFINITY;
    const float most = held + 1 < std::ssize(curve) ? curve[held + 1].level : INFINITY;
    curve[held] = {std::clamp(pointed.level, least, most), pointed.opacity};
  }
  tooltip(
      "The opacity of each value between the limits. Drag a point, click to add one, and "
      "right-click to remove it.");

  draw_bars({box, look.limits.value_or(Limits{})}, histogram, colour::field);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  for (int i = 0; i < static_cast<int>(box.size().x); ++i) {
    const float level = static_cast<float>(i) / box.size().x;
    const ImVec2 top = on_screen({level, opacity_at(curve, level)});
    list.AddRectFilled(top, {top.x + 1, box.max.y},
                       colour::faded(packed(look.colour_in_3d(level)), 170));
  }
  for (int i = 0; i <= 128; ++i) {
    const float level = static_cast<float>(i) / 128;
    list.PathLineTo(on_screen({level, opacity_at(curve, level)}));
  }
  list.PathStroke(colour::accent, 0, px(1.6F));
  for (const OpacityPoint point : curve)
    list.AddCircleFilled(on_screen(point), px(4), colour::text);
}

// A bar with a handle at each end of the part that is kept.
void edit_clipping(int axis, double& low, double& high) {
  const std::string name = fmt::format("Clip {}", "zyx"[axis]);
  label(name, "The part of the volume that the 3D pane shows");
  ImGui::InvisibleButton(name.c_str(), {ImGui::CalcItemWidth(), ImGui::GetFrameHeight()});
  const Axis bar{{last_item().min + px(6, 0), last_item().max - px(6, 0)}, {}};
  mark(name, bar.box);
  bool& holds_low = *ImGui::GetStateStorage()->GetBoolRef(ImGui::GetID("low"));
  const double pointed = bar.value_at(ImGui::GetMousePos().x);
  if (ImGui::IsItemActivated()) holds_low = pointed < (low + high) / 2;
  if (ImGui::IsItemActive() && holds_low) low = std::min(pointed, high - 0.01);
  if (ImGui::IsItemActive() && !holds_low) high = std::max(pointed, low + 0.01);

  ImDrawList& list = *ImGui::GetWindowDrawList();
  const float y = bar.box.centre().y;
  const auto span = [&](double from, double to, ImU32 tint) {
    list.AddRectFilled({bar.x_of(from), y - px(1.5F)}, {bar.x_of(to), y + px(1.5F)}, tint, px(2));
  };
  span(0, 1, colour::field);
  span(low, high, colour::faded(colour::axes.at(axis), 110));
  for (const double end : {low, high})
    list.AddCircleFilled({bar.x_of(end), y}, px(5), colour::axes.at(axis));
}

// A swatch for each point of the curve, which opens a picker.
void edit_colour_curve(ColourCurve& curve) {
  label("Tints", "From the lowest values that are shown to the highest");
  for (ColourPoint& point : curve) {
    if (&point != curve.data()) ImGui::SameLine(0, px(4));
    edit_colour(fmt::format("Tint {}", &point - curve.data()), point.colour);
  }
}

void edit_curves(Viewer& viewer, ChannelLook& look, const ChannelLook& settled,
                 const Readings& readings) {
  const Histogram& histogram = readings.histograms[viewer.appearance().channel];
  std::vector<std::string> names = choice_names(look.preset);
  if (!may_be_ct(readings) && !window_of(look.preset))
    names.resize(static_cast<std::size_t>(Preset::bone));
  std::ranges::transform(names, names.begin(), title_of);
  const bool is_edited = !look.opacity.empty() || !look.colours.empty();
  int chosen = is_edited ? -1 : static_cast<int>(look.preset);
  label("Preset", "Colours and opacities for a kind of specimen");
  if (combo("Preset", chosen, names)) {
    use_preset(viewer, look, static_cast<Preset>(chosen));
    return;
  }
  if (viewer.appearance().rendering == Rendering::shaded) {
    OpacityCurve opacity = settled.opacity;
    edit_opacity(opacity, histogram, settled);
    if (opacity != settled.opacity) look.opacity = opacity;
  }
  if (settled.colours.empty() || look.coloured_by) return;
  ColourCurve colours = settled.colours;
  edit_colour_curve(colours);
  if (colours != settled.colours) look.colours = colours;
}

void edit_level(Viewer& viewer, ChannelLook& look, double level, const Readings& readings) {
  const int channel = viewer.appearance().channel;
  const Histogram& histogram = readings.histograms[channel];
  ImGui::InvisibleButton("level", {ImGui::GetContentRegionAvail().x, px(64)});
  const Axis axis{{last_item().min + px(3, 0), last_item().max - px(3, 0)}, histogram.range};
  mark("Level histogram", axis.box);
  if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  if (ImGui::IsItemActive()) look.level = level = axis.value_at(ImGui::GetMousePos().x);
  tooltip("Drag the level at which the surface lies");
  draw_bars(axis, histogram, colour::hex(0x66707F));
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const ImVec2 knob(axis.x_of(level), axis.box.centre().y);
  list.AddRectFilled({knob.x - px(1), axis.box.min.y}, {knob.x + px(1), axis.box.max.y},
                     colour::warning);
  list.AddRectFilled(knob - px(3, 9), knob + px(3, 9), colour::warning, px(3));

  bool& in_sigmas = viewer.appearance().level_in_sigmas;
  const auto at = [&](double sigmas) {
    return readings.summaries[channel].at_sigmas(sigmas, readings.geometry.shape.extent().count());
  };
  const std::string shown = number(in_sigmas ? (level - at(0)) / (at(1) - at(0)) : level);
  std::string typed = shown;
  ImGui::SetNextItemWidth(0.4F * ImGui::GetContentRegionAvail().x);
  edit_text("Level", typed, {});
  if (const auto given = parse_real(typed); typed != shown && given && std::abs(*given) < 1e38)
    look.level = in_sigmas ? at(*given) : *given;
  ImGui::SameLine();
  segmented("Level in", in_sigmas, {{"Value"}, {"Sigma", "Standard deviations above the mean"}},
            -1);
}

void edit_colouring(Viewer& viewer, const Readings& readings, Looks& looks) {
  Session& session = viewer.session;
  const int own = viewer.appearance().channel;
  const auto channels = static_cast<int>(looks.size());
  ChannelLook& look = looks[own];
  std::vector<std::string> names = shown_channel_names(readings.geometry);
  names[own] = "Itself";
  std::vector<WorkLayer*> others;
  int chosen = look.coloured_by < channels ? look.coloured_by.value_or(own) : own;
  for (WorkLayer& layer : session.history.work.layers) {
    if (&layer == &session.layer() || !session.is_volume(layer.id)) continue;
    if (look.coloured_by == channels && layer.id == session.layer().colouring)
      chosen = static_cast<int>(names.size());
    names.push_back(layer.name);
    others.push_back(&layer);
  }
  if (names.size() == 1) return;
  label("Colour by", "Another channel or layer, whose values and colours it takes");
  if (!combo("Colour by", chosen, names)) return;
  look.coloured_by = chosen == own ? std::nullopt : std::optional(std::min(chosen, channels));
  if (chosen < channels) looks[chosen].visible = chosen == own;
  if (chosen < channels) return;
  WorkLayer& other = *others.at(chosen - channels);
  session.layer().colouring = other.id;
  other.visible = false;
  for (ChannelLook& theirs : looks_of(session, shown_of(session, other.id))) {
    if (theirs.map == ColourMap::gray || theirs.map >= ColourMap::green)
      theirs.map = ColourMap::viridis;
  }
}

void edit_cut(Viewer& viewer) {
  Clipping& clipping = viewer.appearance().clipping;
  const Vec3 to_eye = viewer.camera().basis(pane_3d).forward * -1;
  bool cuts = clipping.normal.has_value();
  if (checkbox("Cut", cuts, "Cut away the near side, with a plane through the crosshair")) {
    clipping.normal = cuts ? std::optional(to_eye) : std::nullopt;
    clipping.point = viewer.camera().crosshair;
  }
  if (!clipping.normal) return;
  ImGui::SameLine();
  if (button("Face me", "Turn the cut towards the eye")) clipping.normal = to_eye;
  ImGui::SameLine();
  if (button("Flip", "Keep the other side")) clipping.normal = *clipping.normal * -1;
  const Vec3 normal = *clipping.normal;
  const double reach = span_along(viewer.camera().frame, normal) / 2;
  const double before = dot(middle_of(viewer.camera().frame) - clipping.point, normal);
  double depth = (before / reach + 1) * 50;
  label("Depth");
  if (slider("Cut depth", depth, 0, 100, "%.0f%%"))
    clipping.point = clipping.point - normal * ((depth / 50 - 1) * reach - before);
}

}  // namespace

void edit_scene(Viewer& viewer, const Readings& readings, Looks& looks) {
  Appearance& appearance = viewer.appearance();
  heading("3D");
  ChannelLook& look = looks[appearance.channel];
  if (appearance.rendering != Rendering::max && !look.labels) {
    const Histogram& histogram = readings.histograms[appearance.channel];
    const ChannelLook settled = resolved(look, histogram, readings.geometry);
    if (appearance.rendering == Rendering::surface)
      edit_level(viewer, look, settled.level.value_or(0), readings);
    edit_curves(viewer, look, settled, readings);
    edit_colouring(viewer, readings, looks);
  }
  for (int axis = 0; axis < 3; ++axis)
    edit_clipping(axis, appearance.clipping.low[axis], appearance.clipping.high[axis]);
  edit_cut(viewer);
  checkbox("Perspective", viewer.camera().perspective, "Draw what is nearer larger");
  ImGui::SameLine();
  if (checkbox("Slices", appearance.slices_in_3d, "Put the three slices into the scene"))
    viewer.camera().seek_object();
  checkbox("Shadows", appearance.shadows, "Soft shadows and ambient occlusion");
}

}  // namespace voxmill::internal::gui
