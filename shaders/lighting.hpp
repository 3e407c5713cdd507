#pragma once

#include "shaders/rods.hpp"

// Shadows and ambient occlusion. They are soft, so they are worked out on a coarse lattice, by
// tracing cones through ever blurrier copies of the scene's density. That leaves no noise.

namespace voxmill::internal::shaders {

// How much light each cell takes from a ray that crosses it.
struct Obstruction {
  static constexpr int batch = 1;
  // More would let a cell that is nearly empty darken all around it.
  static constexpr float most = 2.5F;

  Channels3D channels;
  Rods rods;
  Rays rays;
  Lattice lattice;

  VOXMILL_SHARED bool is_kept(Float3 at) const {
    return at.z >= rays.low.z && at.y >= rays.low.y && at.x >= rays.low.x && at.z <= rays.high.z &&
           at.y <= rays.high.y && at.x <= rays.high.x &&
           inner(rays.cut_normal, at) <= rays.cut_offset;
  }

  VOXMILL_SHARED float operator()(Point cell) const {
    const Float3 middle = lattice.position_of(cell);
    float sum = is_kept(middle) ? most * rods.part_filled(middle, lattice.side) : 0;
    VOXMILL_ROLLED
    for (int c = 0; c < channels.count; ++c) {
      const StageChannel& channel = channels[c];
      VOXMILL_ROLLED
      for (unsigned i = 0; i < 8 && channel.is_solid(); ++i) {
        const Float3 corner = Point{i >> 2U, i >> 1U & 1U, i & 1U};
        const Float3 at = middle + (corner - Float3::all(0.5F)) * (lattice.side / 2);
        const Float3 voxel = channel.from_stage.point(at);
        if (is_kept(at) && channel.voxels.contain(voxel) &&
            channel.may_show(channel.voxels.range_in(voxel * (1.0F / brick_side))))
          sum += smaller(channel.density_at(voxel) * lattice.side, most) / 8;
      }
    }
    return sum;
  }
};

// Each cell is the mean of eight, with nothing beyond the edges.
struct Halved {
  ConstField fine;

  VOXMILL_SHARED float operator()(Point p) const {
    float sum = 0;
    VOXMILL_UNROLLED
    for (unsigned i = 0; i < 8; ++i) {
      const Point q = p + p + Point{i >> 2U, i >> 1U & 1U, i & 1U};
      sum += q.z < fine.extent.z && q.y < fine.extent.y && q.x < fine.extent.x ? fine[q] : 0;
    }
    return sum / 8;
  }
};

// The part of the light from some directions that reaches each cell.
struct Illuminate {
  static constexpr int batch = 1;
  static constexpr int levels = 5;

  TextureSampler<float> obstruction[levels];
  Float3 cells;
  // One direction, or else so many from all round.
  Float3 towards_light;
  int directions;
  float spread;  // a cone's width over its length
  float reach;   // in cells

  VOXMILL_SHARED float blurred(int level, Float3 place) const {
    const float scale = 1 / static_cast<float>(1U << static_cast<unsigned>(level));
    return interpolated(obstruction[level],
                        (place + Float3::all(0.5F)) * scale - Float3::all(0.5F));
  }

  VOXMILL_SHARED float along(Float3 from, Float3 direction) const {
    Ray ray{from, direction, 0, reach};
    ray.keep_within(Float3::all(-0.5F), cells - Float3::all(0.5F));
    float depth = 0;
    int level = 0;
    float width = 1;  // of that level's cells
    for (float t = 0.5F; t < ray.leave && depth < 5;) {
      if (level + 1 < levels && spread * t > width) {
        ++level;
        width *= 2;
      }
      const float end = smaller(t + larger(width, spread * t), ray.leave);
      depth += blurred(level, ray.at((t + end) / 2)) * (end - t);
      t = end;
    }
    return expf(-depth);
  }

  VOXMILL_SHARED float operator()(Point cell) const {
    // Nothing near it will ask.
    if (blurred(2, cell) == 0) return 1;
    float sum = 0;
    VOXMILL_ROLLED
    for (int i = 0; i < directions; ++i) {
      const auto number = static_cast<float>(i);
      // Fibonacci's spiral.
      const float z = 1 - (2 * number + 1) / static_cast<float>(directions);
      const float across = sqrtf(1 - z * z);
      const Float3 spiral(z, across * sinf(2.399963F * number), across * cosf(2.399963F * number));
      sum += along(cell, directions == 1 ? towards_light : spiral);
    }
    return sum / static_cast<float>(directions);
  }
};

// A key light from above and to the left of the eye, a weak one at the eye, and light from all
// round.
struct Lights {
  Float3 key;
  bool cast_shadows;
  Lattice lattice;
  TextureSampler<float> key_reaching;
  TextureSampler<float> ambient_reaching;

  // The colour and the result are linear in light. The normal is shorter than 1 where a cloud has
  // no clear surface, and `weight` is the opacity by which the colour was multiplied.
  VOXMILL_SHARED Float3 shine_on(Float3 colour, float weight, Float3 position, Float3 normal,
                                 Float3 to_eye, const Material& material) const {
    const float sharpness = norm(normal);
    // At an outline, a smoothed normal may point a little away and still be on the right side.
    if (inner(normal, to_eye) < -0.4F * sharpness) normal = normal * -1;
    float lit = 1;
    float open = 1;
    if (cast_shadows) {
      // Away from the surface, which would else shade itself.
      const Float3 place = lattice.place_of(position) + normal * 1.3F;
      lit = interpolated(key_reaching, place + key * 0.5F);
      open = saturated(1.9F * interpolated(ambient_reaching, place));
    }
    const float relief = material.relief * sharpness;
    const Float3 unit = normalised(normal);
    const float facing = inner(unit, key);
    const float diffuse = mix(0.85F, saturated(facing), relief) * mix(0.08F, 1, lit);
    const float fill = mix(0.8F, saturated(inner(unit, to_eye)), relief) * mix(0.3F, 1, open);
    const float ambient = mix(0.8F, 0.75F + 0.25F * facing, relief) * open * open;
    float gloss = saturated(inner(unit, normalised(key + to_eye)));
    VOXMILL_UNROLLED
    for (int i = 0; i < 5; ++i) gloss *= gloss;
    return colour * mix(0.64F * diffuse + 0.2F * fill + 0.3F * ambient, 1, material.glow) +
           Float3::all(0.4F * weight * material.gloss * relief * lit * gloss);
  }
};

}  // namespace voxmill::internal::shaders
