#include "live/scene.hpp"

#include <algorithm>

namespace voxmill::internal::live {

std::shared_ptr<const Layer> Pieces::detail(int sight) const {
  const auto found = details.find(sight);
  return found == details.end() ? nullptr : found->second;
}

const Layer& Pieces::finest_at(const Geometry& frame, std::span<const Vec3> places) const {
  const auto coarseness = [&](const Layer& layer) {
    const Affine map = frame_to_voxels(frame, layer.geometry);
    const Bounds own{Vec3::all(-0.501), Vec3(layer.geometry.shape.extent()) - Vec3::all(0.499)};
    const bool holds = std::ranges::all_of(
        places, [&](Vec3 place) { return own.meets({map.point(place), map.point(place)}); });
    return holds ? length(layer.geometry.voxel_size()) : HUGE_VAL;
  };
  const Layer* finest = main.get();
  for (const auto& [sight, layer] : details) {
    if (coarseness(*layer) < coarseness(*finest)) finest = layer.get();
  }
  return *finest;
}

const Pieces& Scenes::of(SourceId source) const {
  static const Pieces none;
  const auto found = find(source.layer);
  return found == end() ? none : found->second.volumes[source.shown];
}

void Scenes::subtract(SourceId after, SourceId before, LayerMaker& maker) {
  const Pieces& first = of(after);
  const Pieces& second = of(before);
  if (!first.main || !second.main) return;
  const auto other = [&](int sight) {
    return second.detail(sight) ? second.detail(sight) : second.main;
  };
  Pieces difference{maker.make_difference(*first.main, *other(sight_of_preview))};
  for (const auto& [sight, layer] : first.details)
    difference.details[sight] = maker.make_difference(*layer, *other(sight));
  at(after.layer).volumes[Shown::difference] = std::move(difference);
}

Composition Composition::within(const Scenes& scenes) const {
  const auto is_had = [&](const Part& part) { return scenes.of(part.source).main != nullptr; };
  Composition had{{}, points};
  for (Part part : parts) {
    if (part.colouring && is_had(parts.at(*part.colouring))) {
      part.colouring = std::ranges::count_if(std::span(parts).first(*part.colouring), is_had);
    } else {
      part.colouring.reset();
    }
    if (is_had(part)) had.parts.push_back(std::move(part));
  }
  return had;
}

std::vector<Points> Composition::points_from(const Scenes& scenes) const {
  std::vector<Points> all;
  for (const auto& [layer, look] : points) {
    const auto found = scenes.find(layer);
    if (found != scenes.end() && found->second.points)
      all.push_back({found->second.points, look.colour, look.radius});
  }
  return all;
}

}  // namespace voxmill::internal::live
