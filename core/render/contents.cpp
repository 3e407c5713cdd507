#include "render/contents.hpp"

#include <algorithm>

namespace voxmill::internal::render {

Bounds Contents::bounds() const {
  Bounds all;
  for (const Part& part : parts) {
    if (std::ranges::none_of(part.looks, &ChannelLook::visible)) continue;
    for (const Vec3& corner : bounds_in(frame, part.layer->geometry).corners()) all.include(corner);
  }
  return all.low.x < all.high.x ? all : bounds_of(frame);
}

Bounds Contents::kept_by(const Clipping& clipping) const {
  const Bounds cut = bounds_of(frame).part(clipping.low, clipping.high);
  Bounds kept = bounds();
  for (int axis = 0; axis < 3; ++axis) {
    if (clipping.low[axis] > 0) kept.low[axis] = std::min(cut.low[axis], kept.high[axis]);
    if (clipping.high[axis] < 1) kept.high[axis] = std::max(cut.high[axis], kept.low[axis]);
  }
  return kept;
}

std::vector<int> Contents::colourings() const {
  std::vector<int> firsts{0};
  for (const Part& part : parts)
    firsts.push_back(firsts.back() + static_cast<int>(part.looks.size()));
  std::vector<int> all;
  for_each_channel([&](const Part& part, const auto&, const ChannelLook& look) {
    const int own = look.visible ? look.coloured_by.value_or(-1) : -1;
    const int other = part.colouring ? firsts.at(*part.colouring) : -1;
    all.push_back(own < std::ssize(part.looks) ? own : other);
    if (own >= 0 && own < std::ssize(part.looks)) all.back() += firsts[&part - parts.data()];
  });
  return all;
}

std::pair<std::vector<Vec3>, double> Contents::placed(const Points& some) const {
  const Vec3 voxel = frame.voxel_size();
  const Affine from_world = frame_to_world(frame).inverse();
  std::vector<Vec3> places = some.list->places;
  for (Vec3& place : places)
    place = some.list->are_in_voxels ? place * voxel : from_world.point(place);
  return {places, some.radius * std::min({voxel.z, voxel.y, voxel.x})};
}

const Contents::Part* Contents::vector_field() const {
  const auto found = std::ranges::find_if(
      parts, [](const Part& part) { return part.layer->geometry.vector_field; });
  return found == parts.end() ? nullptr : &*found;
}

Rays rays_of(const View& view, const Bounds& kept, const Affine& map, double step) {
  const Basis& basis = view.basis;
  const Vec3 first = view.position_at(0.5, 0.5);
  const double fan = view.convergence * step;
  const double reach =
      view.projection == Projection::slice ? 0 : std::min(view.thickness / 2 / step + 1e-3, 1e5);
  Rays rays{.origin = map.point(first),
            .right = map.direction(basis.right * view.pixel),
            .down = map.direction(basis.down * view.pixel),
            .step = map.direction(basis.forward * step + (first - view.centre) * fan),
            .step_right = map.direction(basis.right * (view.pixel * fan)),
            .step_down = map.direction(basis.down * (view.pixel * fan)),
            .step_depth = static_cast<float>(step),
            .nearest = static_cast<float>(fan > 0 ? -std::min(reach, 0.95 / fan) : -reach),
            .farthest = static_cast<float>(reach)};

  const Clipping& clipping = view.clipping;
  const Bounds box = kept.under(map);
  rays.low = box.low;
  rays.high = box.high;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const int index = static_cast<int>(axis);
    rays.cut_faces |= ((clipping.low[index] > 0 ? 1U : 0) | (clipping.high[index] < 1 ? 2U : 0))
                      << 2 * axis;
  }
  if (clipping.normal) {
    const Placement back = placement_of(map.inverse());
    rays.cut_normal = normalised(back.gradient_back(*clipping.normal * (1 / length(kept.size()))));
    rays.cut_offset = inner(rays.cut_normal, map.point(clipping.point));
  }
  return rays;
}

double step_for(const Contents& contents, const Contents::Part& part, const View& view) {
  const Vec3 forward = contents.to_voxels(part).direction(view.basis.forward);
  // Along an axis, samples fall on the voxels themselves.
  const bool along_axis = std::abs(forward[main_axis(forward)]) > 0.999999 * length(forward);
  if (along_axis && !view.is_lit() && view.convergence == 0) return 1 / length(forward);
  // Any other view needs a few hundred samples across the volume, however few voxels that has.
  const double voxels = std::clamp(length(part.layer->geometry.shape.extent()) / 600,
                                   view.is_lit() ? 0.5 : 0.3, 0.75);
  return voxels * (view.is_draft && view.is_lit() ? 1.5 : 1) / length(forward);
}

VectorVoxels vectors_of(const Layer& layer, const Affine& to_voxels) {
  const auto& xyz = layer.channels;
  return {{xyz.at(2).voxels(), xyz.at(1).voxels(), xyz.at(0).voxels()}, placement_of(to_voxels)};
}

}  // namespace voxmill::internal::render
