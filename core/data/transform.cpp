#include "data/transform.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "data/statistics.hpp"

namespace voxmill::internal::data {
namespace {

double cofactor(const WorldMap& map, std::size_t i, std::size_t j) {
  const auto at = [&](std::size_t down, std::size_t across) {
    return map.rows[(i + down) % 3][(j + across) % 3];
  };
  return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
}

// Of a linear warp, at a point among its nodes.
WorldVector displacement_at(const Warp& warp, const WorldVector& point) {
  const Extent sides = warp.nodes->extent();
  const WorldVector at = warp.to_nodes(point);
  const Point strides{sides.y * sides.x, sides.x, 1};
  Index first = 0;
  Point step;
  PerAxis<double> past;
  for (int axis = 0; axis < 3; ++axis) {
    const double position = std::clamp(at[2 - axis], 0.0, static_cast<double>(sides[axis] - 1));
    const auto low = static_cast<Index>(position);
    first += low * strides[axis];
    step[axis] = low + 1 < sides[axis] ? strides[axis] : 0;
    past[axis] = position - static_cast<double>(low);
  }
  const auto mix = [](double a, double b, double t) { return a + t * (b - a); };
  const auto in_row = [&](const float* row) { return mix(row[0], row[step.x], past.x); };
  const auto in_plane = [&](const float* row) {
    return mix(in_row(row), in_row(row + step.y), past.y);
  };
  WorldVector shift;
  const float* corner = warp.nodes->floats().data() + first;
  for (double& part : shift) {
    part = mix(in_plane(corner), in_plane(corner + step.z), past.z);
    corner += sides.count();
  }
  return shift;
}

Warp warp_at(const Volume& field, Index time_point) {
  Geometry geometry = field.geometry();
  geometry.shape.t = 1;
  const auto nodes = std::make_shared<Volume>(geometry, DType::float32);
  for (Index c = 0; c < 3; ++c) copy_converting(field.view(time_point, c), nodes->view(0, c));
  return {nodes, WorldMap::of_grid(geometry).inverse()};
}

}  // namespace

WorldMap WorldMap::of_grid(const Geometry& geometry) { return of_grid(geometry, geometry.unit); }

WorldMap WorldMap::of_grid(const Geometry& geometry, std::string_view unit) {
  const double scale = convert_length(1, geometry.unit, unit);
  WorldMap map;
  for (std::size_t i = 0; i < 3; ++i) {
    map.offset.at(i) = scale * geometry.origin.at(i);
    for (int axis = 0; axis < 3; ++axis) {
      map.rows.at(i).at(2 - axis) =
          scale * geometry.direction(axis).at(i) * geometry.voxel_size()[axis];
    }
  }
  return map;
}

WorldMap WorldMap::turning(const std::array<double, 4>& quaternion) {
  const auto [w, x, y, z] = quaternion;
  const double s = 2 / (w * w + x * x + y * y + z * z);
  return {{{{1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)},
            {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)},
            {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)}}}};
}

WorldVector WorldMap::operator()(const WorldVector& point) const {
  WorldVector moved;
  for (std::size_t i = 0; i < 3; ++i)
    moved[i] = std::inner_product(point.begin(), point.end(), rows[i].begin(), offset[i]);
  return moved;
}

WorldVector WorldMap::turned(const WorldVector& direction) const {
  return WorldMap{rows}(direction);
}

WorldMap WorldMap::after(const WorldMap& first) const {
  WorldMap both{{}, (*this)(first.offset)};
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) {
      for (std::size_t k = 0; k < 3; ++k) both.rows[i][j] += rows[i][k] * first.rows[k][j];
    }
  }
  return both;
}

WorldMap WorldMap::about(const WorldVector& centre) const {
  WorldMap moved = *this;
  const WorldVector image = turned(centre);
  for (std::size_t i = 0; i < 3; ++i) moved.offset[i] += centre[i] - image[i];
  return moved;
}

double WorldMap::determinant() const {
  double sum = 0;
  for (std::size_t j = 0; j < 3; ++j) sum += rows[0][j] * cofactor(*this, 0, j);
  return sum;
}

WorldMap WorldMap::inverse() const {
  const double volume = determinant();
  if (volume == 0) throw Error("the volume's directions lie in one plane, so it has no depth");
  WorldMap back;
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) back.rows[i][j] = cofactor(*this, j, i) / volume;
  }
  back.offset = back({-offset[0], -offset[1], -offset[2]});
  return back;
}

bool operator==(const Warp& a, const Warp& b) {
  return a.to_nodes == b.to_nodes && a.is_spline == b.is_spline &&
         a.nodes->shape() == b.nodes->shape() &&
         std::ranges::equal(a.nodes->bytes(), b.nodes->bytes());
}

Volume Transform::displacements(DType dtype) const {
  if (!grid) throw Error("this transform has no grid on which to give a field. Save it as .tfm");
  const Extent sides = grid->shape.extent();
  Volume field({Shape::of(sides, 3, std::ssize(series)),
                grid->spacing,
                grid->unit,
                grid->origin,
                grid->directions,
                {},
                true},
               dtype);
  const WorldMap to_world = WorldMap::of_grid(*grid);
  parallel_for(std::ssize(series) * sides.rows(), grain_for(sides.x), [&](Index begin, Index end) {
    std::vector<double> parts(3 * sides.x);
    for (Index row = begin; row < end; ++row) {
      const Index t = row / sides.rows();
      const Point start{row / sides.y % sides.z, row % sides.y, 0};
      for (Index x = 0; x < sides.x; ++x) {
        const WorldVector point = to_world(
            {static_cast<double>(x), static_cast<double>(start.y), static_cast<double>(start.z)});
        const auto& [affine, warp] = series[t];
        const WorldVector moved = affine(point);
        const WorldVector shift = warp ? displacement_at(*warp, point) : WorldVector{};
        for (Index c = 0; c < 3; ++c) parts[c * sides.x + x] = moved[c] - point[c] + shift[c];
      }
      const Box line{start, {1, 1, sides.x}};
      for (Index c = 0; c < 3; ++c) {
        const auto* bytes = reinterpret_cast<const std::byte*>(&parts[c * sides.x]);
        copy_converting(ConstStridedView::dense(bytes, DType::float64, line.extent),
                        field.view(t, c).crop(line));
      }
    }
  });
  return field;
}

Transform Transform::of_displacements(const Volume& field) {
  if (field.shape().c != 3) {
    throw Error("a displacement field has three channels, for x, y and z, and this is {}",
                to_string(field.shape()));
  }
  const Statistics values = statistics_of(field);
  if (values.not_finite > 0 || std::max(values.max, -values.min) > 1e30)
    throw Error("the displacement field holds NaN, infinity or values beyond any distance");
  Transform transform{{}, field.geometry()};
  for (Index t = 0; t < field.shape().t; ++t) transform.series.push_back({{}, warp_at(field, t)});
  return transform;
}

}  // namespace voxmill::internal::data
