#include "data/mesh.hpp"

#include <cmath>
#include <numeric>

#include "base/parallel.hpp"

namespace voxmill::internal::data {

std::array<double, 3> Mesh::normal(const Triangle& triangle) const {
  const auto side = [&](int corner, int axis) {
    return double{vertices[triangle[corner]][axis]} - vertices[triangle[0]][axis];
  };
  const auto across = [&](int a, int b) {
    return side(1, a) * side(2, b) - side(1, b) * side(2, a);
  };
  return {across(1, 2), across(2, 0), across(0, 1)};
}

Mesh::Measures Mesh::measures() const {
  // Fixed shares, added up in order, give the same sums on any number of threads.
  constexpr Index share = 1 << 14;
  std::vector<Measures> parts(divide_up(std::ssize(triangles), share));
  parallel_for(std::ssize(parts), 1, [&](Index begin, Index end) {
    for (Index i = begin * share; i < std::min(end * share, std::ssize(triangles)); ++i) {
      const auto [x, y, z] = normal(triangles[i]);
      const auto offset = [&](int axis) {
        return double{vertices[triangles[i][0]][axis]} - vertices[0][axis];
      };
      parts[i / share].area += std::sqrt(x * x + y * y + z * z) / 2;
      parts[i / share].volume += (x * offset(0) + y * offset(1) + z * offset(2)) / 6;
    }
  });
  Measures all;
  for (const Measures& part : parts) all = {all.area + part.area, all.volume + part.volume};
  return all;
}

void Mesh::smooth(Index rounds) {
  if (rounds == 0) return;
  // In a closed surface, each neighbour follows a vertex in just one triangle.
  std::vector<std::size_t> starts(vertices.size() + 1);
  for (const Triangle& triangle : triangles) {
    for (const std::uint32_t corner : triangle) ++starts[corner];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> neighbours(starts.back());
  for (const Triangle& triangle : triangles) {
    for (int i = 0; i < 3; ++i) neighbours[--starts[triangle[i]]] = triangle[(i + 1) % 3];
  }
  std::vector<Vertex> moved(vertices.size());
  for (Index pass = 0; pass < 2 * rounds; ++pass) {
    parallel_for(std::ssize(vertices), grain_for(16), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const float weight =
            (pass % 2 == 0 ? 0.5F : -0.51F) / static_cast<float>(starts[i + 1] - starts[i]);
        Vertex pull{};
        for (std::size_t k = starts[i]; k < starts[i + 1]; ++k) {
          for (int axis = 0; axis < 3; ++axis)
            pull[axis] += vertices[neighbours[k]][axis] - vertices[i][axis];
        }
        for (int axis = 0; axis < 3; ++axis)
          moved[i][axis] = vertices[i][axis] + weight * pull[axis];
      }
    });
    vertices.swap(moved);
  }
}

}  // namespace voxmill::internal::data
