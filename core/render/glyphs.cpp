#include "render/glyphs.hpp"

#include <algorithm>
#include <numeric>

#include "backend/loops.hpp"

namespace voxmill::internal::render {
namespace {

// What the rods are made from.
struct GlyphSource {
  VectorVoxels field;
  const ChannelLook& look;
  Bounds bounds;
  double spacing;

  float strong() const { return static_cast<float>(look.limits.value_or(Limits{}).high); }
  Rgba colour(Float3 vector) const {
    const auto [low, high] = look.limits.value_or(Limits{});
    return look.colour_in_3d((norm(vector) - low) / (high - low));
  }
};

std::vector<Rod> arrows_of(Device& device, const GlyphSource& source) {
  const Lattice lattice = lattice_over(source.bounds, source.spacing);
  const List<Waypoint> found(device, lattice.cells.count());
  for_each(device, found.size(), SampleVectors{source.field, lattice, found.data()});
  std::vector<Rod> rods;
  for (const auto& [middle, vector] : found.read(found.size())) {
    // By the root, so that weak ones can still be read.
    const float size = lattice.side * std::sqrt(saturated(norm(vector) / source.strong())) * 1.1F;
    if (size < 0.22F * lattice.side) continue;
    const Float3 way = normalised(vector) * size;
    const Float3 neck = middle + way * 0.1F;
    rods.push_back({middle - way * 0.5F, neck, 0.06F * size, 0.06F * size, source.colour(vector)});
    rods.push_back({neck, middle + way * 0.5F, 0.16F * size, 0, source.colour(vector)});
  }
  return rods;
}

std::vector<Rod> streamlines_of(Device& device, const GlyphSource& source, int across) {
  constexpr int steps = 80;
  constexpr Index points = 2 * steps + 1;
  const Index lines = Index{across} * across * 3 / 2;
  const List<Waypoint> found(device, lines * points);
  for_each(device, lines,
           TraceStreamlines{source.field, source.bounds.low, source.bounds.high, source.strong(),
                            static_cast<float>(length(source.bounds.size()) / 200), steps,
                            found.data()});
  const std::vector<Waypoint> all = found.read(found.size());
  const auto radius = static_cast<float>(source.spacing / 17);
  std::vector<Rod> rods;
  for (Index i = 1; i < found.size(); ++i) {
    const auto& [from, vector] = all[i - 1];
    const Float3 to = all[i].position;
    if (i % points == 0 || !(norm(vector) > 0) || !(norm(all[i].vector) > 0)) continue;
    // They overlap, so that a bend leaves no crack.
    rods.push_back(
        {from, to + normalised(to - from) * (radius / 2), radius, radius, source.colour(vector)});
  }
  return rods;
}

}  // namespace

Lattice lattice_over(const Bounds& bounds, double side) {
  Extent cells;
  for (int axis = 0; axis < 3; ++axis)
    cells[axis] = std::max<Index>(std::llround(std::ceil(bounds.size()[axis] / side - 1e-6)), 1);
  return {bounds.middle() - Vec3(cells) * (side / 2), static_cast<float>(side), cells};
}

GlyphRods::GlyphRods(Device& device, const Contents& contents, const View& view,
                     const Affine& to_frame, const Bounds& bounds) {
  const Vec3 size = bounds.size();
  std::vector<Rod> rods;
  if (const Contents::Part* field =
          view.glyphs != Glyphs::none ? contents.vector_field() : nullptr) {
    const GlyphSource source{vectors_of(*field->layer, contents.to_voxels(*field).after(to_frame)),
                             field->looks.back(), bounds,
                             size[main_axis(size)] / view.glyphs_across};
    rods = view.glyphs == Glyphs::arrows ? arrows_of(device, source)
                                         : streamlines_of(device, source, view.glyphs_across);
  }
  const Affine to_stage = to_frame.inverse();
  for (const Points& points : contents.points) {
    const auto [places, radius] = contents.placed(points);
    // In a huge volume they would vanish.
    const auto own = static_cast<float>(std::clamp(radius * to_stage.columns.x.x, 0.5, 30.0));
    for (const Vec3& place : places)
      rods.push_back(
          {to_stage.point(place), to_stage.point(place), own, own, unpacked(points.colour)});
  }

  lattice_ = lattice_over(bounds, size[main_axis(size)] / 48);
  const auto for_each_touched = [&](const auto& visit) {
    for (int i = 0; i < std::ssize(rods); ++i) {
      Bounds own;
      own.include(rods[i].from);
      own.include(rods[i].to);
      const Vec3 margin = Vec3::all(rods[i].from_radius);
      const Point first = lattice_.cell_near(lattice_.place_of(own.low - margin));
      const Point last = lattice_.cell_near(lattice_.place_of(own.high + margin));
      for (Index z = first.z; z <= last.z; ++z) {
        for (Index y = first.y; y <= last.y; ++y) {
          for (Index x = first.x; x <= last.x; ++x) visit(lattice_.number_of({z, y, x}), i);
        }
      }
    }
  };
  std::vector<int> starts(lattice_.cells.count() + 1);
  for_each_touched([&](Index cell, int) { ++starts[cell]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> listed(starts.back());
  for_each_touched([&](Index cell, int rod) { listed[--starts[cell]] = rod; });
  all_ = listed_on(device, rods);
  starts_ = listed_on(device, starts);
  listed_ = listed_on(device, listed);
}

}  // namespace voxmill::internal::render
