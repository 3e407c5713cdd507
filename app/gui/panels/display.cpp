#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

struct Preset {
  const char* name;
  double level;  // in Hounsfield units
  double width;
};

constexpr std::array<Preset, 6> ct_presets{{{"Brain", 40, 80},
                                            {"Soft tissue", 50, 400},
                                            {"Liver", 60, 160},
                                            {"Lung", -600, 1500},
                                            {"Bone", 400, 1800},
                                            {"Vessels", 300, 600}}};

ImU32 packed(Rgba pixel) { return IM_COL32(pixel.r, pixel.g, pixel.b, 255); }

// Values, laid out from left to right across a box.
struct Axis {
  Rect box;
  Limits range;

  float x_of(double value) const {
    const double part = (value - range.low) / (range.high - range.low);
    return std::lerp(box.min.x, box.max.x, static_cast<float>(std::clamp(part, 0.0, 1.0)));
  }
  double value_at(float x) const {
    return std::lerp(range.low, range.high, std::clamp((x - box.min.x) / box.size().x, 0.0F, 1.0F));
  }
};

// Counts are on a logarithmic scale, since the background would otherwise be all there is to see.
void draw_bars(const Axis& axis, const Histogram& histogram, ImU32 tint) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(axis.box.min, axis.box.max, colour::backdrop, px(3));
  const float tallest = std::log1p(std::max(std::ranges::max(histogram.counts), 1.0F));
  const auto edge = [&](std::size_t bin) {
    const double part = static_cast<double>(bin) / static_cast<double>(histogram.counts.size());
    return std::round(axis.x_of(std::lerp(histogram.range.low, histogram.range.high, part)));
  };
  for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
    const float height = 0.92F * axis.box.size().y * std::log1p(histogram.counts[bin]) / tallest;
    list.AddRectFilled({edge(bin), axis.box.max.y - height}, {edge(bin + 1), axis.box.max.y}, tint);
  }
}

// The nearer limit follows the mouse. From the middle of a wide window, both move.
void drag_limits(const Axis& axis, const Limits& limits, ChannelLook& look) {
  int& held = *ImGui::GetStateStorage()->GetIntRef(ImGui::GetID("held"));
  const float x = ImGui::GetMousePos().x;
  const float past_low = x - axis.x_of(limits.low);
  const float before_high = axis.x_of(limits.high) - x;
  if (ImGui::IsItemActivated()) {
    held = past_low < before_high ? -1 : 1;
    if (std::min(past_low, before_high) > px(16)) held = 0;
  }
  if (ImGui::IsItemHovered()) ImGui::SetMouseCursor(ImGuiMouseCursor_ResizeEW);
  if (!ImGui::IsItemActive() || ImGui::IsItemActivated()) return;
  const double pixel = (axis.range.high - axis.range.low) / axis.box.size().x;
  const double shift = ImGui::GetIO().MouseDelta.x * pixel;
  if (shift == 0) return;
  if (held == 0) look.limits = {limits.low + shift, limits.high + shift};
  if (held < 0) look.limits = {std::min(axis.value_at(x), limits.high - pixel), limits.high};
  if (held > 0) look.limits = {limits.low, std::max(axis.value_at(x), limits.low + pixel)};
}

void draw_histogram(const Histogram& histogram, ChannelLook& look) {
  ImGui::InvisibleButton("histogram", {ImGui::GetContentRegionAvail().x, px(92)});
  const Rect whole = last_item();
  const Axis axis{{whole.min + px(3, 0), whole.max - px(3, 12)}, histogram.range};
  mark("Histogram", axis.box);
  drag_limits(axis, limits_of(look, histogram), look);
  tooltip(
      "Drag a limit, or the space between them. The counts are of an even sample of the voxels, "
      "on a logarithmic scale.");

  const Limits limits = limits_of(look, histogram);
  draw_bars(axis, histogram, colour::hex(0x66707F));
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const float low = axis.x_of(limits.low);
  const float high = axis.x_of(limits.high);
  list.AddRectFilled({low, whole.min.y}, {high, axis.box.max.y}, colour::faded(colour::accent, 30));
  const float top = whole.max.y - px(10);
  list.AddRectFilled({axis.box.min.x, top}, {low, whole.max.y}, packed(look.colour(0)));
  list.AddRectFilled({high, top}, {axis.box.max.x, whole.max.y}, packed(look.colour(1)));
  draw_gradient({{low, top}, {high, whole.max.y}}, look);
  for (const float x : {low, high}) {
    list.AddRectFilled({x - px(1), whole.min.y}, {x + px(1), whole.max.y}, colour::accent);
    const ImVec2 knob(x, axis.box.centre().y);
    list.AddRectFilled(knob - px(3, 9), knob + px(3, 9), colour::accent, px(3));
  }
}

void edit_limits(const Histogram& histogram, ChannelLook& look) {
  Limits limits = limits_of(look, histogram);
  const float width = (ImGui::GetContentRegionAvail().x - 2 * ImGui::GetStyle().ItemSpacing.x) / 3;
  const auto edit = [&](const char* name, double& value) {
    std::string typed = number(value);
    ImGui::SetNextItemWidth(width);
    edit_text(name, typed, {});
    const auto given = parse_real(typed);
    if (typed == number(value) || !given || !(std::abs(*given) < 1e38)) return false;
    value = *given;
    return true;
  };
  const double span = limits.high - limits.low;
  if (edit("Low", limits.low))
    look.limits = {limits.low, limits.high > limits.low ? limits.high : limits.low + span};
  ImGui::SameLine();
  if (button("Auto", "Follow the data, leaving out the darkest and brightest 0.02% (A)", {width, 0},
             !look.limits))
    look.limits = look.limits ? std::nullopt : std::optional(limits);
  ImGui::SameLine();
  if (edit("High", limits.high))
    look.limits = {limits.low < limits.high ? limits.low : limits.high - span, limits.high};
}

void edit_colours(ChannelLook& look) {
  label("Colours");
  int map = static_cast<int>(look.map);
  std::vector<std::string> names = choice_names(look.map);
  std::ranges::transform(names, names.begin(), title_of);
  if (look.tint) {
    map = static_cast<int>(names.size());
    names.emplace_back("The file's");
  }
  if (combo("Colours", map, names) && (!look.tint || map + 1 < std::ssize(names))) {
    look.map = static_cast<ColourMap>(map);
    look.tint.reset();
  }
  label("Gamma", "Below 1 brightens faint values");
  slider("Gamma", look.gamma, 0.2, 5, "%.2f", ImGuiSliderFlags_Logarithmic);
}

void offer_ct_presets(ChannelLook& look) {
  label("CT window", "For values in Hounsfield units");
  std::vector<std::string> names;
  int chosen = -1;
  const auto limits_for = [](const Preset& preset) {
    return Limits{preset.level - preset.width / 2, preset.level + preset.width / 2};
  };
  for (const Preset& preset : ct_presets) {
    if (look.limits == limits_for(preset)) chosen = static_cast<int>(names.size());
    names.emplace_back(preset.name);
  }
  if (combo("CT window", chosen, names)) look.limits = limits_for(ct_presets.at(chosen));
}

void draw_channels(Looks& looks, const Geometry& geometry, int& selected) {
  const std::vector<std::string> names = shown_channel_names(geometry);
  const float rows = std::min(static_cast<float>(looks.size()), 6.5F);
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 0);
  ImGui::BeginChild("channels", {0, rows * ImGui::GetFrameHeight()});
  for (int c = 0; c < std::ssize(looks); ++c) {
    ImGui::PushID(c);
    checkbox(fmt::format("##Show {}", c).c_str(), looks[c].visible, "Show this channel");
    const float top = last_item().min.y;
    ImGui::SameLine();
    ImGui::SetCursorScreenPos({ImGui::GetCursorScreenPos().x, top});
    if (ImGui::InvisibleButton("name", {ImGui::GetContentRegionAvail().x, ImGui::GetFrameHeight()}))
      selected = c;
    mark(fmt::format("Channel {}", c));
    const Rect box = last_item();
    ImDrawList& list = *ImGui::GetWindowDrawList();
    if (c == selected || ImGui::IsItemHovered())
      list.AddRectFilled(box.min, box.max, c == selected ? colour::field : colour::card, px(4));
    list.AddText(box.min + ImGui::GetStyle().FramePadding, colour::text,
                 fitted(names[c], box.size().x - px(70)).c_str());
    draw_gradient({{box.max.x - px(54), box.min.y + px(8)}, box.max - px(8, 8)}, looks[c]);
    ImGui::PopID();
  }
  ImGui::EndChild();
  ImGui::PopStyleVar();
  ImGui::Dummy({});
}

void edit_opacity(TransferFunction& curve, const Histogram& histogram, const Limits& limits) {
  ImGui::InvisibleButton("opacity", {ImGui::GetContentRegionAvail().x, px(96)},
                         ImGuiButtonFlags_MouseButtonLeft | ImGuiButtonFlags_MouseButtonRight);
  const Rect box{last_item().min + px(4, 4), last_item().max - px(4, 4)};
  mark("Opacity", box);
  const auto on_screen = [&](OpacityPoint point) {
    return box.min + box.size() * ImVec2(point.level, 1 - point.opacity);
  };
  const ImVec2 mouse = ImGui::GetMousePos();
  const ImVec2 part = (mouse - box.min) / box.size();
  const OpacityPoint pointed{std::clamp(part.x, 0.0F, 1.0F), std::clamp(1 - part.y, 0.0F, 1.0F)};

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
    const float least = held > 0 ? curve[held - 1].level : 0;
    const float most = held + 1 < std::ssize(curve) ? curve[held + 1].level : 1;
    curve[held] = {std::clamp(pointed.level, least, most), pointed.opacity};
  }
  tooltip(
      "The opacity of each value between the limits. Drag a point, click to add one, and "
      "right-click to remove it.");

  draw_bars({box, limits}, histogram, colour::field);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.PathLineTo(on_screen({0, curve.front().opacity}));
  for (const OpacityPoint point : curve) list.PathLineTo(on_screen(point));
  list.PathLineTo(on_screen({1, curve.back().opacity}));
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

bool may_be_patient(const Geometry& geometry) {
  return geometry.unit == "mm" || geometry.unit.empty();
}

void edit_slices(Viewer& viewer, bool has_vectors) {
  Appearance& appearance = viewer.appearance;
  heading("Slices");
  label("Sampling", "What is drawn between the voxels' centres (I)");
  segmented("Sampling", appearance.linear, {{"Nearest"}, {"Linear"}}, -1);
  if (may_be_patient(viewer.camera.frame)) {
    label("Orientation",
          "Patient puts the head up and the left on the right. A file that gives no orientation is "
          "taken to run towards the left, back and head.");
    segmented("Orientation", viewer.camera.patient, {{"Stored"}, {"Patient"}}, -1);
  }
  label("Slab", "Project a thick slab in place of each slice");
  int slab = static_cast<int>(appearance.slab);
  if (combo("Slab", slab, {"One slice", "Maximum", "Mean", "Minimum"}))
    appearance.slab = static_cast<Projection>(slab);
  if (appearance.slab != Projection::slice) {
    const Vec3 voxel = viewer.camera.frame.voxel_size();
    const double finest = std::min({voxel.z, voxel.y, voxel.x});
    std::string format = viewer.length_text(appearance.slab_voxels * finest);
    std::erase(format, '%');
    label("Thickness");
    slider("Thickness", appearance.slab_voxels, 1,
           2 * length(size_of_frame(viewer.camera.frame)) / finest, (format + "##%.0f").c_str(),
           ImGuiSliderFlags_Logarithmic | ImGuiSliderFlags_NoInput);
  }
  if (has_vectors)
    checkbox("Arrows", appearance.show_arrows, "The vectors' parts within the slice");

  Camera& camera = viewer.camera;
  if (camera.tilt == Vec3() && viewer.tool != Tool::tilt) return;
  for (int axis = 0; axis < 3; ++axis) {
    const std::string name = fmt::format("Tilt about {}", "zyx"[axis]);
    label(name);
    slider(name.c_str(), camera.tilt[axis], -180, 180, "%.0f°");
  }
  if (button("Straighten", {}, {-FLT_MIN, 0})) {
    camera.tilt = {};
    camera.put_crosshair(camera.crosshair);
  }
}

}  // namespace

void draw_gradient(const Rect& where, const ChannelLook& look) {
  constexpr int pieces = 32;
  for (int i = 0; i < pieces; ++i) {
    const float from = static_cast<float>(i) / pieces;
    const float to = static_cast<float>(i + 1) / pieces;
    const ImU32 left = packed(look.colour(from, look.gamma));
    const ImU32 right = packed(look.colour(to, look.gamma));
    ImGui::GetWindowDrawList()->AddRectFilledMultiColor(
        {std::lerp(where.min.x, where.max.x, from), where.min.y},
        {std::lerp(where.min.x, where.max.x, to), where.max.y}, left, right, right, left);
  }
}

void draw_display(Viewer& viewer) {
  const auto& readings = viewer.gallery->readings[viewer.shown_source()];
  Looks& looks = viewer.looks_of(viewer.shown_source());
  if (!readings || readings->histograms.size() != looks.size()) return;
  Appearance& appearance = viewer.appearance;
  if (appearance.channel >= std::ssize(looks)) appearance.channel = 0;

  heading(looks.size() > 1 ? "Channels" : "Contrast");
  if (looks.size() > 1) draw_channels(looks, readings->geometry, appearance.channel);
  ChannelLook& look = looks[appearance.channel];
  const Histogram& histogram = readings->histograms[appearance.channel];
  draw_histogram(histogram, look);
  edit_limits(histogram, look);
  edit_colours(look);
  const bool may_be_ct =
      looks.size() == 1 && (may_be_patient(readings->geometry) || histogram.range.low < -900);
  if (may_be_ct) offer_ct_presets(look);

  edit_slices(viewer, readings->geometry.vector_field);

  if (appearance.rendering == Rendering::off) return;
  heading("3D");
  if (appearance.rendering == Rendering::shaded) {
    TransferFunction curve = opacity_of(look, histogram);
    edit_opacity(curve, histogram, limits_of(look, histogram));
    if (curve != opacity_of(look, histogram)) look.opacity = curve;
    if (!look.opacity.empty() && button("Automatic opacity", "Hide the background", {-FLT_MIN, 0}))
      look.opacity.clear();
  }
  for (int axis = 0; axis < 3; ++axis)
    edit_clipping(axis, appearance.clip_low[axis], appearance.clip_high[axis]);
}

}  // namespace voxmill::internal::gui
