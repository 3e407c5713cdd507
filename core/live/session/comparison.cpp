#include "live/session/comparison.hpp"

#include <algorithm>

namespace voxmill::internal::live {
namespace {

Shown style_of(const Snapshot& own, Shown shown) {
  const auto is_alike = [&](const std::optional<Geometry>& other) {
    return own.result && other && own.result->shape.c == other->shape.c &&
           own.result->vector_field == other->vector_field && own.result->labels == other->labels;
  };
  if (shown == Shown::pinned && !own.pinned_is_fixed && is_alike(own.pinned)) shown = Shown::result;
  return shown == Shown::result && is_alike(own.input) && !own.document->is_blank() ? Shown::input
                                                                                    : shown;
}

Looks in_one_colour(Looks looks, ColourMap map) {
  for (ChannelLook& look : looks) {
    look.map = map;
    look.tint.reset();
    look.labels.reset();
  }
  return looks;
}

}  // namespace

SourceId shown_of(const Session& session, int layer) {
  return {layer, session.snapshot(layer).result ? Shown::result : Shown::input};
}

Looks& looks_of(Session& session, SourceId source) {
  return session.history.work.find_layer(source.layer)
      ->styles[style_of(session.snapshot(source.layer), source.shown)]
      .looks;
}

const Looks& looks_of(const Session& session, SourceId source) {
  return session.history.work.find_layer(source.layer)
      ->styles[style_of(session.snapshot(source.layer), source.shown)]
      .looks;
}

Comparison::Comparison(const Session& session)
    : after(shown_of(session, session.presentation.active_layer)),
      before(after),
      mode(session.presentation.appearance.compare),
      first(after),
      session_(session) {
  if (const int other = session.presentation.compared_layer;
      session.history.work.find_layer(other) != nullptr) {
    before = shown_of(session, other);
  } else if (session.snapshot().pinned) {
    before.shown = Shown::pinned;
  } else if (!session.document().is_blank()) {
    before.shown = Shown::input;
  }
  if (!has_two() || (mode == Compare::difference && !can_subtract())) mode = Compare::after;
  if (mode == Compare::before) first = before;
  if (mode != Compare::difference) return;
  first.shown = Shown::difference;
  subtracted = {after, before};
}

// A piece at the full resolution is not taken from a coarser one.
bool Comparison::can_subtract() const {
  const Snapshot& own = session_.snapshot(after.layer);
  const Snapshot& other = session_.snapshot(before.layer);
  if (after.layer == before.layer) return own.coverage != Coverage::streamed;
  return !other.is_in_bricks || (own.is_in_bricks && !own.result && !other.result);
}

std::string Comparison::name_of(SourceId source) const {
  const auto layer_name = [&](int id) { return session_.history.work.find_layer(id)->name; };
  if (source.shown == Shown::difference && after.layer != before.layer)
    return layer_name(after.layer) + " − " + layer_name(before.layer);
  if (source.layer != after.layer || after.layer != before.layer) return layer_name(source.layer);
  const auto index = static_cast<std::size_t>(source.shown);
  const Snapshot& own = session_.snapshot();
  if (own.pinned_is_fixed) return std::array{"Input", "Moved", "Fixed", "Moved − fixed"}.at(index);
  if (own.pinned) return std::array{"Input", "B", "A", "B − A"}.at(index);
  return std::array{"Before", "After", "", "After − before"}.at(index);
}

void Comparison::add_layer(Composition& all, const WorkLayer& layer, SourceId source,
                           bool in_3d) const {
  const Snapshot& own = session_.snapshot(source.layer);
  const bool is_active = layer.id == after.layer;
  const bool is_paired = is_active && after.layer != before.layer && mode != Compare::after;
  const Blend blend = is_paired ? Blend() : layer.blend;
  if (is_active && mode == Compare::two_colours) {
    all.parts.push_back(
        {before, in_one_colour(looks_of(session_, before), ColourMap::magenta), blend});
    all.parts.push_back(
        {after, in_one_colour(looks_of(session_, after), ColourMap::green), {blend.opacity, true}});
    return;
  }
  // A result on a part of the volume is shown in its surroundings, dimmed unless a box marks it.
  const bool is_marked = is_active && session_.presentation.preview;
  const bool keeps_grid =
      own.result && own.input && own.result->shape.extent() == own.input->shape.extent();
  const bool is_part = own.result && (own.coverage == Coverage::box ||
                                      (own.coverage == Coverage::streamed && keeps_grid));
  const bool would_hide =
      in_3d && (is_marked || session_.presentation.appearance.rendering != Rendering::max);
  if (source.shown != Shown::input && is_part && !would_hide) {
    const SourceId input{source.layer, Shown::input};
    const double dimming = is_marked ? 1 : 0.4;
    all.parts.push_back({input, looks_of(session_, input), {blend.opacity * dimming, blend.adds}});
  }
  all.parts.push_back(
      {source, looks_of(session_, source), {blend.opacity, blend.adds || (in_3d && is_part)}});
  if (session_.history.work.find_layer(layer.colouring) == nullptr ||
      !session_.is_volume(layer.colouring))
    return;
  all.parts.back().colouring = all.parts.size();
  const SourceId colouring = shown_of(session_, layer.colouring);
  all.parts.push_back({colouring, looks_of(session_, colouring)});
  for (ChannelLook& look : all.parts.back().looks) look.visible = false;
}

Composition Comparison::composition(SourceId source, bool in_3d) const {
  Composition all;
  const bool are_paired = after.layer != before.layer && mode != Compare::after;
  bool has_pair = false;
  for (const WorkLayer& layer : session_.history.work.layers) {
    if (layer.visible) all.points[layer.id] = layer.points;
    // The pair lies where the lower of the two does, whether or not they are switched on.
    if (are_paired && (layer.id == after.layer || layer.id == before.layer)) {
      if (!std::exchange(has_pair, true)) add_layer(all, session_.layer(), source, in_3d);
    } else if (layer.visible && session_.is_volume(layer.id)) {
      add_layer(all, layer, layer.id == after.layer ? source : shown_of(session_, layer.id), in_3d);
    }
  }
  return all;
}

View Comparison::view_of(int pane) const {
  bool has_vectors = false;
  bool has_solids = false;
  const Composition all = composition(first, pane == pane_3d);
  for (const Composition::Part& part : all.parts) {
    const Readings* readings = session_.gallery().readings_of(part.source);
    has_vectors |= readings != nullptr && readings->geometry.vector_field;
    has_solids |= std::ranges::any_of(
        part.looks, [](const ChannelLook& look) { return look.labels.has_value(); });
  }
  View view = session_.presentation.view_of(pane, has_vectors);
  if (view.in_3d && (view.projection != Projection::max || has_solids))
    view.rays = usual_rays(session_.device());
  return view;
}

}  // namespace voxmill::internal::live
