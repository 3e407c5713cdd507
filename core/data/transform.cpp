#include "data/transform.hpp"

#include <numeric>

namespace voxmill::internal::data {

Transform Transform::of_grid(const Geometry& geometry) {
  Transform map{.offset = geometry.origin};
  for (int axis = 0; axis < 3; ++axis) {
    for (std::size_t i = 0; i < 3; ++i)
      map.rows.at(i).at(2 - axis) = geometry.direction(axis).at(i) * geometry.voxel_size()[axis];
  }
  return map;
}

WorldVector Transform::operator()(const WorldVector& point) const {
  WorldVector moved;
  for (std::size_t i = 0; i < 3; ++i)
    moved[i] = std::inner_product(point.begin(), point.end(), rows[i].begin(), offset[i]);
  return moved;
}

Transform Transform::after(const Transform& first) const {
  Transform both{{}, (*this)(first.offset)};
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) {
      for (std::size_t k = 0; k < 3; ++k) both.rows[i][j] += rows[i][k] * first.rows[k][j];
    }
  }
  return both;
}

Transform Transform::inverse() const {
  const auto cofactor = [&](std::size_t i, std::size_t j) {
    const auto at = [&](std::size_t down, std::size_t across) {
      return rows[(i + down) % 3][(j + across) % 3];
    };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  double determinant = 0;
  for (std::size_t j = 0; j < 3; ++j) determinant += rows[0][j] * cofactor(0, j);
  if (determinant == 0) throw Error("the volume's directions lie in one plane, so it has no depth");
  Transform back;
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) back.rows[i][j] = cofactor(j, i) / determinant;
  }
  back.offset = back({-offset[0], -offset[1], -offset[2]});
  return back;
}

}  // namespace voxmill::internal::data
