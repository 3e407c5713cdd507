#pragma once

#include "shaders/stage.hpp"

// Arrows and streamlines in 3D, which are made of rods.

namespace voxmill::internal::shaders {

// A cylinder or a cone, closed at its start; or with no length a ball.
struct Rod {
  Float3 from;
  Float3 to;
  float from_radius;
  float to_radius;
  Rgba colour;

  VOXMILL_SHARED void meet(const Ray& ray, Hit& hit) const {
    const float size = norm(to - from);
    const Float3 axis = (to - from) * (1 / size);
    const float taper = (to_radius - from_radius) / size;
    // From the ray's nearest point, which keeps the numbers small.
    const float base = inner(from - ray.start, ray.step) / inner(ray.step, ray.step);
    const Float3 start = ray.at(base) - from;
    const float along = inner(start, axis);
    const float speed = inner(ray.step, axis);
    const Float3 aside = start - axis * along;
    const Float3 drift = ray.step - axis * speed;
    const auto take = [&](float t, Float3 normal) {
      if (base + t >= ray.enter && base + t < smaller(hit.k, ray.leave))
        hit = {base + t, colour_of(colour), normalised(normal), {.glow = 0.3F}};
    };
    if (size == 0) {
      const float back =
          -sqrtf((from_radius * from_radius - inner(start, start)) / inner(ray.step, ray.step));
      take(back, start + ray.step * back);
      return;
    }
    const float radius = from_radius + taper * along;
    const float a = inner(drift, drift) - taper * taper * speed * speed;
    const float b = inner(aside, drift) - radius * taper * speed;
    const float t = (-b - sqrtf(b * b - a * (inner(aside, aside) - radius * radius))) / a;
    if (along + t * speed >= 0 && along + t * speed <= size)
      take(t, normalised(aside + drift * t) - axis * taper);
    const float cap = -along / speed;
    if (norm(aside + drift * cap) <= from_radius) take(cap, axis * -1);
  }

  // Roughly, of a cube with this side.
  VOXMILL_SHARED float part_filled(Float3 middle, float side) const {
    const Float3 axis = to - from;
    const float along = saturated(inner(middle - from, axis) / inner(axis, axis));
    const float radius = mix(from_radius, to_radius, along) / side;
    const float distance = norm(middle - from - axis * along) / side;
    return smaller(3 * radius * radius, 1.0F) * saturated(larger(radius + 0.5F, 1.0F) - distance);
  }
};

// Each cell lists the rods that touch it, from starts[cell] up to starts[cell + 1].
struct Rods {
  const Rod* all = nullptr;
  const int* starts;
  const int* listed;
  Lattice lattice;

  VOXMILL_SHARED void meet(const Ray& ray, Hit& hit) const {
    if (all == nullptr) return;
    Ray shifted = ray;
    shifted.start = ray.start - lattice.corner;
    for (CellWalk walk(shifted, lattice.side, ray.enter); walk.enter < smaller(hit.k, ray.leave);
         walk.advance()) {
      const Index cell = lattice.number_of(lattice.cell_near(walk.cell));
      for (int i = starts[cell]; i < starts[cell + 1]; ++i) all[listed[i]].meet(ray, hit);
    }
  }

  VOXMILL_SHARED float part_filled(Float3 middle, float side) const {
    if (all == nullptr) return 0;
    const Index cell = lattice.number_of(lattice.cell_near(lattice.place_of(middle)));
    float most = 0;
    for (int i = starts[cell]; i < starts[cell + 1]; ++i)
      most = larger(most, all[listed[i]].part_filled(middle, side));
    return most;
  }
};

// A place on a streamline, with the field there. That is zero beyond the line's ends.
struct Waypoint {
  Float3 position;
  Float3 vector;
};

struct SampleVectors {
  VectorVoxels field;
  Lattice lattice;
  Waypoint* found;

  VOXMILL_SHARED void operator()(Index number) const {
    const Extent cells = lattice.cells;
    const Float3 position = lattice.position_of(
        Point{number / cells.x / cells.y, number / cells.x % cells.y, number % cells.x});
    found[number] = {position, field.at(position)};
  }
};

// Follows the field both ways from a seed, which is the likelier to lie where it is strong.
struct TraceStreamlines {
  VectorVoxels field;
  Float3 low;
  Float3 high;
  float strong;
  float stride;
  int steps;
  // 2 * steps + 1 for each line.
  Waypoint* lines;

  Index voxels() const { return Index{16} * steps; }
  VOXMILL_SHARED void operator()(Index line) const {
    Float3 seed;
    for (unsigned attempt = 0; attempt < 256; ++attempt) {
      const unsigned draw = 4 * (256 * static_cast<unsigned>(line) + attempt);
      seed = low + (high - low) * Float3(scrambled(draw), scrambled(draw + 1), scrambled(draw + 2));
      if (norm(field.at(seed)) > strong * (0.05F + 0.6F * scrambled(draw + 3))) break;
    }
    Waypoint* middle = lines + line * (2 * steps + 1) + steps;
    for (int way = -1; way <= 1; way += 2) {
      const float length = stride * static_cast<float>(way);
      Float3 at = seed;
      Float3 heading;
      bool has_ended = false;
      for (int i = 0; i <= steps; ++i) {
        const Float3 vector = field.at(at);
        // It turns back where it has passed a sink.
        has_ended = has_ended || !(norm(vector) > 0.02F * strong) || inner(vector, heading) < 0;
        middle[Index{way} * i] = {at, has_ended ? Float3() : vector};
        // Runge and Kutta's classic four stages.
        Float3 slope = heading = normalised(vector);
        Float3 sum = slope;
        VOXMILL_ROLLED
        for (int stage = 0; stage < 3; ++stage) {
          slope = normalised(field.at(at + slope * (stage < 2 ? length / 2 : length)));
          sum = sum + slope * (stage < 2 ? 2.0F : 1.0F);
        }
        at = at + sum * (length / 6);
      }
    }
  }
};

}  // namespace voxmill::internal::shaders
