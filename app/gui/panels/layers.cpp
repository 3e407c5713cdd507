#include <algorithm>

#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

// The colours of its channels side by side, or of its points.
void draw_swatch(const Session& session, const WorkLayer& layer, const Rect& box) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  if (is_point_table(layer.path))
    list.AddCircle(box.centre(), px(5), colour::hex(layer.points.colour), 0, px(2));
  if (!session.is_volume(layer.id)) return;
  Looks looks = looks_of(session, shown_of(session, layer.id));
  std::erase_if(looks, [](const ChannelLook& look) { return !look.visible; });
  const float width = box.size().x / static_cast<float>(looks.size());
  for (float left = box.min.x; const ChannelLook& look : looks) {
    draw_gradient({{left, box.min.y}, {left + width, box.max.y}}, look);
    left += width;
  }
}

void remove_layer(Viewer& viewer, int id) {
  const auto remove = [&viewer, id] {
    std::erase_if(viewer.session.history.work.layers,
                  [&](const WorkLayer& layer) { return layer.id == id; });
    viewer.session.choose_layers();
  };
  // Undoing brings back all but a state that was steered.
  viewer.session.snapshot(id).steered ? ask_before(viewer, remove) : remove();
}

// Gives what to do to the list once it is drawn.
std::function<void()> draw_layer_row(Viewer& viewer, std::size_t index, bool is_selected) {
  Session& session = viewer.session;
  std::vector<WorkLayer>& layers = session.history.work.layers;
  WorkLayer& layer = layers[index];
  const float side = ImGui::GetFrameHeight();
  checkbox(fmt::format("##Show layer {}", index).c_str(), layer.visible, "Show this layer");
  const float top = last_item().min.y;
  ImGui::SameLine();
  ImGui::SetCursorScreenPos({ImGui::GetCursorScreenPos().x, top});
  const bool has_buttons = is_selected && layers.size() > 1;
  if (ImGui::InvisibleButton(
          "name", {std::max(ImGui::GetContentRegionAvail().x - (has_buttons ? 3 * side : 0), 1.0F),
                   side})) {
    viewer.layout.selected_points = session.is_volume(layer.id) ? 0 : layer.id;
    Presentation& shown = session.presentation;
    if (session.is_volume(layer.id) && shown.compared_layer == layer.id)
      shown.compared_layer = shown.active_layer;
    if (session.is_volume(layer.id) && std::exchange(shown.active_layer, layer.id) != layer.id)
      shown.preview = false;
  }
  mark(fmt::format("Layer {}", index));
  tooltip(layer.path.string());
  const Rect box = last_item();
  ImDrawList& list = *ImGui::GetWindowDrawList();
  if (is_selected || ImGui::IsItemHovered())
    list.AddRectFilled(box.min, box.max, is_selected ? colour::field : colour::card, px(4));
  const bool is_open = session.snapshot(layer.id).document != nullptr;
  list.AddText(box.min + ImGui::GetStyle().FramePadding, is_open ? colour::text : colour::warning,
               fitted(layer.name + (is_open ? "" : " (not open)"), box.size().x - px(56)).c_str());
  draw_swatch(session, layer, {{box.max.x - px(42), box.min.y + px(8)}, box.max - px(8, 8)});
  if (!has_buttons) return nullptr;

  std::function<void()> change;
  const auto offer = [&](const char* name, Icon icon, const char* help, bool enabled,
                         std::function<void()> action) {
    ImGui::SameLine(0, 0);
    if (icon_button(name, icon, help, enabled)) change = std::move(action);
  };
  const auto is_other_volume = [&](const WorkLayer& other) {
    return &other != &layer && session.is_volume(other.id);
  };
  offer("Raise layer", Icon::up, "Lay it over the next", index + 1 < layers.size(),
        [&layers, index] { std::swap(layers[index], layers[index + 1]); });
  offer("Lower layer", Icon::down, "Lay it under the next. The slices follow the lowest", index > 0,
        [&layers, index] { std::swap(layers[index], layers[index - 1]); });
  offer("Remove layer", Icon::close, "Remove this layer",
        std::ranges::any_of(layers, is_other_volume),
        [&viewer, id = layer.id] { remove_layer(viewer, id); });
  return change;
}

void edit_points(const Session& session, WorkLayer& layer) {
  const auto& document = session.snapshot(layer.id).document;
  if (!document || !document->points) return;
  label("Colour");
  edit_colour("Point colour", layer.points.colour);
  ImGui::SameLine();
  text(fmt::format("{} points", document->points->size()), colour::muted);
  label("Radius");
  slider("Point radius", layer.points.radius, 0.5, 100, "%.1f voxels",
         ImGuiSliderFlags_Logarithmic);
}

void edit_volume(Session& session, WorkLayer& layer) {
  label("Opacity");
  slider("Layer opacity", layer.blend.opacity, 0, 1, "%.2f");
  label("Blend");
  segmented("Blend", layer.blend.adds,
            {{"Cover", "It hides what is beneath, as far as it is opaque"},
             {"Add", "Its light adds to what is beneath"}},
            -1);
  std::vector<std::string> names{"Its own input"};
  std::vector<int> ids{0};
  for (const WorkLayer& other : session.history.work.layers) {
    if (other.id == layer.id || !session.is_volume(other.id)) continue;
    names.push_back(other.name);
    ids.push_back(other.id);
  }
  if (ids.size() == 1) return;
  Presentation& shown = session.presentation;
  auto chosen =
      static_cast<int>((std::ranges::find(ids, shown.compared_layer) - ids.begin()) % ids.size());
  label("Compare with", "By the buttons above the panes");
  if (!combo("Compare with", chosen, names)) return;
  shown.compared_layer = ids[chosen];
  if (chosen > 0 && shown.appearance.compare <= Compare::before)
    shown.appearance.compare = Compare::wipe;
}

}  // namespace

void draw_layers(Viewer& viewer) {
  Session& session = viewer.session;
  Work& work = session.history.work;
  ImGui::AlignTextToFramePadding();
  bold("Layers");
  align_right(px(96));
  if (button("Add layer", "A volume, labels or a table of points. Or drop it here (Ctrl+L)",
             px(96, 0)))
    show_dialog(viewer, Dialog::add_layer);
  const bool has_other = work.find_layer(viewer.layout.selected_points) != nullptr &&
                         !session.is_volume(viewer.layout.selected_points);
  const int selected =
      has_other ? viewer.layout.selected_points : session.presentation.active_layer;

  std::function<void()> change;
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 0);
  ImGui::BeginChild("layers", {0, std::min(static_cast<float>(work.layers.size()), 6.5F) *
                                      ImGui::GetFrameHeight()});
  for (std::size_t index = work.layers.size(); index-- > 0;) {
    ImGui::PushID(work.layers[index].id);
    if (auto wanted = draw_layer_row(viewer, index, work.layers[index].id == selected))
      change = std::move(wanted);
    ImGui::PopID();
  }
  ImGui::EndChild();
  ImGui::PopStyleVar();
  ImGui::Dummy({});
  WorkLayer& layer = *work.find_layer(selected);
  if (work.layers.size() > 1) has_other ? edit_points(session, layer) : edit_volume(session, layer);
  ImGui::Separator();
  if (change) change();
}

}  // namespace voxmill::internal::gui
