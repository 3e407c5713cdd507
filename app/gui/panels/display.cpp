#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"
#include "gui/panels/value_axis.hpp"

namespace voxmill::internal::gui {
namespace {

struct CtWindow {
  const char* name;
  double level;  // in Hounsfield units
  double width;
  Preset in_3d;
};

constexpr std::array<CtWindow, 6> ct_windows{{{"Brain", 40, 80, Preset::soft_tissue},
                                              {"Soft tissue", 50, 400, Preset::soft_tissue},
                                              {"Liver", 60, 160, Preset::soft_tissue},
                                              {"Lung", -600, 1500, Preset::lung},
                                              {"Bone", 400, 1800, Preset::bone},
                                              {"Vessels", 300, 600, Preset::vessels}}};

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

void offer_ct_windows(Viewer& viewer, ChannelLook& look) {
  label("CT window", "For values in Hounsfield units");
  std::vector<std::string> names;
  int chosen = -1;
  const auto limits_for = [](const CtWindow& window) {
    return Limits{window.level - window.width / 2, window.level + window.width / 2};
  };
  for (const CtWindow& window : ct_windows) {
    if (look.limits == limits_for(window)) chosen = static_cast<int>(names.size());
    names.emplace_back(window.name);
  }
  if (!combo("CT window", chosen, names)) return;
  use_preset(viewer, look, ct_windows.at(chosen).in_3d);
  look.limits = limits_for(ct_windows.at(chosen));
  if (viewer.appearance().rendering == Rendering::max)
    viewer.appearance().rendering = Rendering::shaded;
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

bool may_be_patient(const Geometry& geometry) {
  return geometry.unit == "mm" || geometry.unit.empty();
}

void edit_vectors(Viewer& viewer, const Geometry& geometry) {
  Appearance& appearance = viewer.appearance();
  bool& as_vectors = viewer.session.layer().as_vectors;
  if (geometry.shape.c == 3 && (as_vectors || !geometry.vector_field))
    checkbox("As vectors", as_vectors, "Take the three channels for a vector's x, y and z");
  if (!geometry.vector_field) return;
  label("Vectors", "On a slice, streamlines are streaks along the vectors' parts within it");
  int glyphs = static_cast<int>(appearance.glyphs);
  if (combo("Vectors", glyphs, {"None", "Arrows", "Streamlines"}))
    appearance.glyphs = static_cast<Glyphs>(glyphs);
  if (appearance.glyphs == Glyphs::none) return;
  label("Density");
  slider("Density", appearance.glyphs_across, 4, 32, "%.0f");
}

void edit_slices(Viewer& viewer) {
  Appearance& appearance = viewer.appearance();
  heading("Slices");
  label("Sampling", "What is drawn between the voxels' centres (I)");
  segmented("Sampling", appearance.linear, {{"Nearest"}, {"Linear"}}, -1);
  if (may_be_patient(viewer.camera().frame)) {
    label("Orientation",
          "Patient puts the head up and the left on the right. A file that gives no orientation is "
          "taken to run towards the left, back and head.");
    segmented("Orientation", viewer.camera().patient, {{"Stored"}, {"Patient"}}, -1);
  }
  label("Slab", "Project a thick slab in place of each slice");
  int slab = static_cast<int>(appearance.slab);
  if (combo("Slab", slab, {"One slice", "Maximum", "Mean", "Minimum"}))
    appearance.slab = static_cast<Projection>(slab);
  if (appearance.slab != Projection::slice) {
    const Vec3 voxel = viewer.camera().frame.voxel_size();
    const double finest = std::min({voxel.z, voxel.y, voxel.x});
    std::string format = viewer.length_text(appearance.slab_voxels * finest);
    std::erase(format, '%');
    label("Thickness");
    slider("Thickness", appearance.slab_voxels, 1,
           2 * length(size_of_frame(viewer.camera().frame)) / finest, (format + "##%.0f").c_str(),
           ImGuiSliderFlags_Logarithmic | ImGuiSliderFlags_NoInput);
  }

  Camera& camera = viewer.camera();
  if (camera.tilt == Vec3() && viewer.tools.tool != Tool::tilt) return;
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

void edit_limits(const Histogram& histogram, ChannelLook& look, const std::string& prefix) {
  Limits limits = limits_of(look, histogram);
  const float width = (ImGui::GetContentRegionAvail().x - 2 * ImGui::GetStyle().ItemSpacing.x) / 3;
  const auto edit = [&](const char* name, double& value) {
    std::string typed = number(value);
    ImGui::SetNextItemWidth(width);
    edit_text(prefix + name, typed, {});
    const auto given = parse_real(typed);
    if (typed == number(value) || !given || !(std::abs(*given) < 1e38)) return false;
    value = *given;
    return true;
  };
  const double span = limits.high - limits.low;
  if (edit("Low", limits.low))
    look.limits = {limits.low, limits.high > limits.low ? limits.high : limits.low + span};
  ImGui::SameLine();
  if (button(prefix.empty() ? "Auto" : "Auto##other",
             "Follow the data, leaving out the darkest and brightest 0.02% (A)", {width, 0},
             !look.limits))
    look.limits = look.limits ? std::nullopt : std::optional(limits);
  ImGui::SameLine();
  if (edit("High", limits.high))
    look.limits = {limits.low < limits.high ? limits.low : limits.high - span, limits.high};
}

void edit_colour_map(ChannelLook& look, const char* name) {
  label("Colours");
  std::vector<std::string> names = choice_names(look.map);
  const auto maps = static_cast<int>(names.size());
  std::ranges::transform(names, names.begin(), title_of);
  if (look.visible) names.emplace_back("Labels");
  if (look.tint) names.emplace_back("The file's");
  int chosen = look.tint ? static_cast<int>(names.size()) - 1 : static_cast<int>(look.map);
  if (look.labels) chosen = std::min(maps, static_cast<int>(names.size()) - 1);
  if (!combo(name, chosen, names)) return;
  look.labels = names[chosen] == "Labels" ? std::optional(1.0) : std::nullopt;
  if (chosen >= maps) return;
  look.map = static_cast<ColourMap>(chosen);
  look.tint.reset();
}

bool edit_colour(const std::string& name, std::uint32_t& colour) {
  const Float3 own = colour_of(unpacked(colour));
  std::array parts{own.z, own.y, own.x};
  const bool changed = ImGui::ColorEdit3(
      name.c_str(), parts.data(), ImGuiColorEditFlags_NoInputs | ImGuiColorEditFlags_NoLabel);
  mark(name);
  const Rgba chosen = pixel_of({parts[0], parts[1], parts[2]});
  if (changed) colour = std::uint32_t{chosen.r} << 16U | std::uint32_t{chosen.g} << 8U | chosen.b;
  return changed;
}

bool may_be_ct(const Readings& readings) {
  return readings.histograms.size() == 1 && may_be_patient(readings.geometry) &&
         may_be_hounsfield(readings.histograms[0]);
}

void use_preset(Viewer& viewer, ChannelLook& look, Preset preset) {
  if (window_of(preset) || look.limits == window_of(look.preset)) look.limits = window_of(preset);
  look = {look.visible, look.map,    look.limits,   look.gamma,
          look.tint,    look.labels, look.outlined, preset};
  viewer.camera().seek_object();
}

void draw_gradient(const Rect& where, const ChannelLook& look) {
  constexpr int pieces = 32;
  for (int i = 0; i < pieces; ++i) {
    const float from = static_cast<float>(i) / pieces;
    const float to = static_cast<float>(i + 1) / pieces;
    const int object = i / 8 + 1;
    const ImU32 left = packed(look.labels ? pixel_of(colour_of_label(static_cast<float>(object)))
                                          : look.colour(from, look.gamma));
    const ImU32 right = look.labels ? left : packed(look.colour(to, look.gamma));
    ImGui::GetWindowDrawList()->AddRectFilledMultiColor(
        {std::lerp(where.min.x, where.max.x, from), where.min.y},
        {std::lerp(where.min.x, where.max.x, to), where.max.y}, left, right, right, left);
  }
}

void draw_display(Viewer& viewer) {
  const Readings* readings = viewer.session.gallery().readings_of(viewer.comparison().first);
  Looks& looks = looks_of(viewer.session, viewer.comparison().first);
  if (!readings || readings->histograms.size() != looks.size()) return;
  Appearance& appearance = viewer.appearance();
  if (appearance.channel >= std::ssize(looks)) appearance.channel = 0;

  heading(looks.size() > 1 ? "Channels" : "Contrast");
  if (looks.size() > 1) draw_channels(looks, readings->geometry, appearance.channel);
  ChannelLook& look = looks[appearance.channel];
  const Histogram& histogram = readings->histograms[appearance.channel];
  if (!look.labels) {
    draw_histogram(histogram, look);
    edit_limits(histogram, look);
  }
  edit_colour_map(look, "Colours");
  if (look.labels) {
    label("Opacity");
    slider("Label opacity", *look.labels, 0.05, 1, "%.2f");
    label("On slices");
    segmented("Labels", look.outlined, {{"Filled"}, {"Outlined"}}, -1);
  } else {
    label("Gamma", "Below 1 brightens faint values");
    slider("Gamma", look.gamma, 0.2, 5, "%.2f", ImGuiSliderFlags_Logarithmic);
  }
  if (may_be_ct(*readings) && viewer.comparison().first.shown != Shown::difference)
    offer_ct_windows(viewer, look);
  edit_vectors(viewer, readings->geometry);
  const std::optional<int> alone = viewer.session.presentation.maximised;
  if (alone != pane_3d) edit_slices(viewer);
  if (appearance.rendering != Rendering::off && alone.value_or(pane_3d) == pane_3d)
    edit_scene(viewer, *readings, looks);
}

}  // namespace voxmill::internal::gui
