#include "render/view.hpp"

#include <algorithm>

namespace voxmill::internal::render {

Ball Ball::around(std::span<const Vec3> points) {
  Bounds bounds;
  for (const Vec3& point : points) bounds.include(point);
  Ball ball{bounds.middle(), 0};
  for (const Vec3& point : points) ball.radius = std::max(ball.radius, length(point - ball.centre));
  return ball;
}

std::optional<std::pair<Vec3, Vec3>> part_in_front(const View& view, Vec3 from, Vec3 to) {
  const auto lead = [&](Vec3 end) { return 0.95 + view.depth_of(end) * view.convergence; };
  if (lead(from) < lead(to)) std::swap(from, to);
  if (lead(from) <= 0) return std::nullopt;
  if (lead(to) < 0) to = from + (to - from) * (lead(from) / (lead(from) - lead(to)));
  return std::pair(from, to);
}

}  // namespace voxmill::internal::render
