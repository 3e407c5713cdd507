#pragma once

#include "kernels/links.hpp"
#include "kernels/stencil.hpp"

// Good's roughness, the squared gradient of the estimate's square root, steered by a tensor D that
// is large along the structures and small across them.

namespace voxmill::internal::kernels {

// The components of a symmetric tensor are zz, yy, xx, and then yx, zx, zy.
VOXMILL_SHARED int component_of(int first, int second) {
  return first == second ? first : 6 - first - second;
}

VOXMILL_SHARED float quick_root(float value) {
#ifdef __CUDA_ARCH__
  return value * quick_inverse_root(value + 1e-30F);
#else
  return sqrtf(value);
#endif
}

struct Root {
  ConstField estimate;
  float unit;  // brings the intensity near 1

  VOXMILL_SHARED float operator()(Point p) const { return quick_root(estimate[p] * unit); }
};

// A component of the structure tensor, on a grid that has one cell for two rows and two columns.
struct SlopeProduct {
  static constexpr int batch = 1;

  ConstField field;
  Point parity;  // of a tile's corner, so that its cells are those of the whole
  int first;
  int second;
  float weight;

  VOXMILL_SHARED float slope(Point p, int axis) const {
    Point after = p;
    Point before = p;
    VOXMILL_UNROLLED
    for (int a = 0; a < 3; ++a) {
      after[a] = smaller(p[a] + (a == axis ? 1 : 0), field.extent[a] - 1);
      before[a] = larger<Index>(p[a] - (a == axis ? 1 : 0), 0);
    }
    return field[after] - field[before];
  }

  VOXMILL_SHARED float operator()(Point cell) const {
    float sum = 0;
    VOXMILL_UNROLLED
    for (int i = 0; i < 4; ++i) {
      const Point p{cell.z, clamped<Index>(2 * cell.y + i / 2 - parity.y, 0, field.extent.y - 1),
                    clamped<Index>(2 * cell.x + i % 2 - parity.x, 0, field.extent.x - 1)};
      sum += slope(p, first) * slope(p, second);
    }
    return weight * sum;
  }
};

// Half of D, which is the inverse of the structure tensor, scaled to a trace of 3.
struct SteeringTensor {
  static constexpr int batch = 1;

  ConstField structure[6];  // with the same strides
  Point parity;
  PerAxis<float> flat;  // 1 for an axis of one voxel, along which nothing can run
  bool gives_diagonal;

  VOXMILL_SHARED float operator()(Point p) const {
    const Index y = p.y + parity.y;
    const Index x = p.x + parity.x;
    const Index near_y = y / 2;
    const Index near_x = x / 2;
    const auto far_y = larger<Index>(near_y + 2 * (y & 1) - 1, 0);
    const auto far_x = larger<Index>(near_x + 2 * (x & 1) - 1, 0);
    float j[6];
    VOXMILL_UNROLLED
    for (int i = 0; i < 6; ++i) {
      const float* near = structure[i].data + structure[0].offset({p.z, near_y, 0});
      const float* far = structure[i].data + structure[0].offset({p.z, far_y, 0});
      j[i] = 9 * near[near_x] + 3 * (near[far_x] + far[near_x]) + far[far_x];
    }
    // Slopes at the level of rounding must not steer.
    constexpr float faint = 1e-7F;
    const float unit = 1 / (j[0] + j[1] + j[2] + 3 * faint);
    VOXMILL_UNROLLED
    for (int i = 0; i < 6; ++i)
      j[i] = i < 3 ? (j[i] + faint) * unit + 0.003F + flat[i] : j[i] * unit;
    const float zz = j[1] * j[2] - j[3] * j[3];
    const float yy = j[0] * j[2] - j[4] * j[4];
    const float xx = j[0] * j[1] - j[5] * j[5];
    const float scale = 3 / (zz + yy + xx);
    // One step more keeps D positive, however its components are rounded.
    const Triple diagonal =
        Triple::of(zz * scale + Triple::step, yy * scale + Triple::step, xx * scale + Triple::step);
    const Triple mixed = Triple::of((j[4] * j[5] - j[0] * j[3]) * scale + 1.5F,
                                    (j[3] * j[5] - j[1] * j[4]) * scale + 1.5F,
                                    (j[3] * j[4] - j[2] * j[5]) * scale + 1.5F);
    return gives_diagonal ? diagonal.bits : mixed.bits;
  }
};

// What the penalty adds to each voxel: weight 2 sqrt(p) div(D grad sqrt(p)).
struct RoughnessPull {
  static constexpr int outputs = 1;
  static constexpr int batch = 1;
  static constexpr int blocks = 2;

  ConstField estimate;
  ConstField diagonal;
  ConstField mixed;
  PerAxis<float> inverse_spacing;
  float weight;

  template <class At>
  VOXMILL_SHARED Values<float, 1> operator()(const At& site) const {
    const auto root = [&](const At& at) { return quick_root(at[estimate]); };
    const float here = root(site);
    float divergence = 0;
    VOXMILL_UNROLLED
    for (int face = 0; face < 6; ++face) {
      const int axis = face / 2;
      const int side = face % 2 * 2 - 1;
      const At next = site.moved(axis, side);
      float flux = 0.5F * inverse_spacing[axis] * (root(next) - here) *
                   (Triple{site[diagonal]}[axis] + Triple{next[diagonal]}[axis]);
      VOXMILL_UNROLLED
      for (int turn = 1; turn < 3; ++turn) {
        const int across = (axis + turn) % 3;
        flux += 0.25F * static_cast<float>(side) * inverse_spacing[across] *
                (Triple{next[mixed]}[component_of(axis, across) - 3] - 1.5F) *
                (root(next.moved(across, 1)) - root(next.moved(across, -1)));
      }
      divergence += inverse_spacing[axis] * flux;
    }
    return {{weight * 2 * here * divergence}};
  }
};

}  // namespace voxmill::internal::kernels
