#include "live/session/marks.hpp"

#include <algorithm>
#include <numbers>

namespace voxmill::internal::live {

Mark& add_mark(Session& session, Mark::Kind kind, std::vector<Vec3> places) {
  std::vector<Mark>& marks = session.history.work.marks;
  std::string name;
  for (auto number = std::ranges::count(marks, kind, &Mark::kind) + 1;
       name.empty() || std::ranges::count(marks, name, &Mark::name) > 0; ++number)
    name = fmt::format(
        "{} {}", std::array{"Line", "Angle", "Box"}.at(static_cast<std::size_t>(kind)), number);
  session.presentation.selected_mark = session.history.new_id();
  return marks.emplace_back(
      Mark{session.presentation.selected_mark, kind, name, std::move(places)});
}

std::vector<Vec3> places_of(const Mark& mark, const Geometry& frame) {
  const Affine from_world = frame_to_world(frame).inverse();
  std::vector<Vec3> places = mark.places;
  for (Vec3& place : places) place = from_world.point(place);
  return places;
}

Ends ends_of(const Mark& mark, const Geometry& frame) {
  const std::vector<Vec3> places = places_of(mark, frame);
  if (mark.kind == Mark::Kind::line) return {places.front(), places.back()};
  Bounds bounds;
  for (const Vec3& place : places) bounds.include(place);
  return {bounds.low, bounds.high};
}

std::optional<Box> box_of(const Mark& mark, const Geometry& frame, const Geometry& volume) {
  const Ends ends = ends_of(mark, frame);
  const Vec3 inward = Vec3(frame.voxel_size()) * 0.01;
  const Bounds bounds =
      Bounds{ends.from + inward, ends.to - inward}.under(frame_to_voxels(frame, volume));
  return box_around(bounds.low, bounds.high, volume.shape.extent());
}

std::vector<Vec3> corners_of(const Box& box, const Geometry& frame) {
  const Vec3 low = Vec3(box.corner) - Vec3::all(0.5);
  const Affine to_world = frame_to_world(frame);
  return {to_world.point(low * frame.voxel_size()),
          to_world.point((low + box.extent) * frame.voxel_size())};
}

double amount_of(const Mark& mark, const Geometry& frame) {
  const std::vector<Vec3>& places = mark.places;
  if (mark.kind == Mark::Kind::line) return length(places.back() - places.front());
  if (mark.kind == Mark::Kind::box) {
    const auto [low, high] = ends_of(mark, frame);
    const Affine map = frame_to_world(frame);
    const Vec3 sides = high - low;
    return std::abs(sides.z * sides.y * sides.x *
                    dot(map.columns.z, cross(map.columns.y, map.columns.x)));
  }
  if (places.size() < 3) return NAN;
  const Vec3 first = unit(places[0] - places[1]);
  const Vec3 second = unit(places[2] - places[1]);
  return std::atan2(length(cross(first, second)), dot(first, second)) * 180 / std::numbers::pi;
}

Table table_of(const std::vector<Mark>& marks, const Geometry& frame, const Readings* readings,
               std::size_t channel) {
  constexpr double none = NAN;
  Table table;
  for (const Mark& mark : marks) {
    const auto amount = [&](Mark::Kind kind) {
      return mark.kind == kind ? amount_of(mark, frame) : none;
    };
    Row row{{"name", mark.name},
            {"kind", choice_names(mark.kind).at(static_cast<std::size_t>(mark.kind))},
            {"length", amount(Mark::Kind::line)},
            {"degrees", amount(Mark::Kind::angle)},
            {"volume", amount(Mark::Kind::box)},
            {"unit", frame.unit}};
    BoxStatistics values;
    if (readings != nullptr && readings->in_boxes.contains(mark.id)) {
      const auto& all = readings->in_boxes.at(mark.id);
      if (!all.is_coarse && channel < all.size()) values = all[channel];
    }
    for (const auto& [name, value] : {std::pair{"voxels", static_cast<double>(values.count)},
                                      {"mean", values.mean},
                                      {"std", values.deviation},
                                      {"min", values.min},
                                      {"max", values.max}})
      row.emplace_back(name, values.count > 0 ? value : none);
    for (std::size_t i = 0; i < 9; ++i) {
      const int axis = static_cast<int>(i % 3);
      row.emplace_back(fmt::format("world_{}{}", "zyx"[axis], i / 3 + 1),
                       i / 3 < mark.places.size() ? mark.places[i / 3][axis] : none);
    }
    table.add(row);
  }
  return table;
}

}  // namespace voxmill::internal::live
