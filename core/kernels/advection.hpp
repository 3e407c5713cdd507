#pragma once

#include "kernels/sampler.hpp"

// Semi-Lagrangian steps: each voxel takes the value found one step upstream of it.

namespace voxmill::internal::kernels {

template <class Velocity>
VOXMILL_SHARED PerAxis<float> upstream(const Velocity& velocity, float dt) {
  return {-dt * velocity.z, -dt * velocity.y, -dt * velocity.x};
}

struct AdvectScalar {
  static constexpr bool raises_alarm = true;

  ConstField field;
  ConstVectorField velocity;
  float dt;

  VOXMILL_SHARED float operator()(Point p) const {
    return SoftwareSampler<float>{field}.linear(p, upstream(velocity[p], dt));
  }
};

struct AdvectSelf {
  static constexpr bool raises_alarm = true;

  ConstVectorField field;
  float dt;

  VOXMILL_SHARED Vector3 operator()(Point p) const {
    const Vector3 velocity = field[p];
    const TrilinearCell cell(field.x, p, upstream(velocity, dt));
    // Otherwise a velocity that is not finite could vanish unnoticed.
    const float flaw = velocity.x * 0 + velocity.y * 0 + velocity.z * 0;
    return {flaw + cell.interpolate(field.x.data), cell.interpolate(field.y.data),
            cell.interpolate(field.z.data)};
  }
};

struct AdvectScalarTexture {
  using Texel = float;

  ConstVectorField velocity;
  float dt;

  template <class Sampler>
  VOXMILL_SHARED float operator()(const Sampler& texture, Point p) const {
    return texture.linear(p, upstream(velocity[p], dt));
  }
};

struct AdvectSelfTexture {
  using Texel = Texel4;

  float dt;

  template <class Sampler>
  VOXMILL_SHARED Texel4 operator()(const Sampler& texture, Point p) const {
    return texture.linear(p, upstream(texture.nearest(p), dt));
  }
};

struct PackTexels {
  ConstVectorField field;

  VOXMILL_SHARED Texel4 operator()(Point p) const {
    const Vector3 value = field[p];
    return {value.x, value.y, value.z, 0};
  }
};

struct UnpackTexels {
  FieldOf<const Texel4> texels;

  VOXMILL_SHARED Vector3 operator()(Point p) const {
    const Texel4 value = texels[p];
    return {value.x, value.y, value.z};
  }
};

}  // namespace voxmill::internal::kernels
