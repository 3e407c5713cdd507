#pragma once

#include "kernels/cholesky.hpp"
#include "kernels/objects.hpp"

namespace voxmill::internal::kernels {

struct Spot {
  Point voxel;
  float response;
  // The rest come from the fit. The centre counts from the voxel.
  PerAxis<float> centre;
  PerAxis<float> sigma;
  float brightness;
  float background;
  bool is_fitted;
  WideBits label;
};

// Lists the peaks of a response that stand out.
struct FindSpots {
  // A peak of so many times the median magnitude is six standard deviations of Gaussian noise.
  static constexpr float significant = 6 / 0.6745F;

  ConstField image;
  ConstField response;
  Point corner;
  // Where it is NaN, the noise is judged from so many samples each way, so far apart.
  float threshold;
  Point samples;
  Point gaps;
  Spot* spots;
  Bits room;
  Bits* count;

  // Calls visit(q) on a lattice around p, until that gives false.
  template <class Visit>
  VOXMILL_SHARED bool all_around(Point p, Point steps, Point gap, const Visit& visit) const {
    Point first;
    Point last;
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] =
          larger(p[axis] - steps[axis] * gap[axis], gap[axis] == 1 ? 0 : p[axis] % gap[axis]);
      last[axis] = smaller(p[axis] + steps[axis] * gap[axis], response.extent[axis] - 1);
    }
    for (Index z = first.z; z <= last.z; z += gap.z) {
      for (Index y = first.y; y <= last.y; y += gap.y) {
        for (Index x = first.x; x <= last.x; x += gap.x) {
          if (!visit(Point{z, y, x})) return false;
        }
      }
    }
    return true;
  }

  VOXMILL_SHARED bool stands_out(Point p, float own) const {
    // Below this it may be rounding.
    if (own <= 1e-4F * fabsf(image[p])) return false;
    // More than half must be small. Most peaks are noise, which shows long before the end.
    int lead = 0;
    const auto hopeless =
        static_cast<int>(-(2 * samples.z + 1) * (2 * samples.y + 1) * (2 * samples.x + 1) / 2);
    all_around(p, samples, gaps, [&](Point q) {
      lead += fabsf(response[q]) * significant < own ? 1 : -1;
      return lead > hopeless;
    });
    return lead > 0;
  }

  VOXMILL_SHARED void operator()(Point p) const {
    p = p + corner;
    const float own = response[p];
    const bool is_given = threshold == threshold;
    if (!(own > (is_given ? threshold : 0))) return;
    if ((p.x > 0 && (&response[p])[-1] >= own) ||
        (p.x + 1 < response.extent.x && (&response[p])[1] > own))
      return;
    // Of equal neighbours, the first is the peak.
    const bool is_peak = all_around(p, {1, 1, 1}, {1, 1, 1}, [&](Point q) {
      return response[q] < own || (response[q] == own && response.offset(q) >= response.offset(p));
    });
    if (!is_peak || (!is_given && !stands_out(p, own))) return;
    if (const Bits number = atomic_add(*count, 1U); number < room) spots[number] = {p, own};
  }
};

// Fits a Gaussian on a constant to each spot, by damped least squares. Voxels count less the
// further out they lie, where they may show a neighbour.
struct FitSpots {
  // The brightness and the background, over the response; the centre; the logarithms of the widths.
  static constexpr int unknowns = 8;

  ConstField image;
  ConstField response;
  // It has no words if there are none.
  LabelField labels;
  // 0 along an axis of one voxel.
  PerAxis<float> sigma;
  Point reach;
  Spot* spots;

  Index voxels() const { return 20 * (2 * reach.z + 1) * (2 * reach.y + 1) * (2 * reach.x + 1); }

  // Of the parabola through the response.
  VOXMILL_SHARED float vertex(Point p, int axis) const {
    if (p[axis] == 0 || p[axis] + 1 == response.extent[axis]) return 0;
    Point step;
    step[axis] = 1;
    const float before = response[p - step];
    const float after = response[p + step];
    return (after - before) / (2 * (2 * response[p] - before - after));
  }

  // Gives the step to take in `change`.
  VOXMILL_SHARED bool improve(const Spot& spot, const float (&model)[unknowns],
                              float (&change)[unknowns]) const {
    float normal[unknowns][unknowns]{};
    const float inverse[]{expf(-model[5]), expf(-model[6]), expf(-model[7])};
    Point first;
    Point last;
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = -smaller(reach[axis], spot.voxel[axis]);
      last[axis] = smaller(reach[axis], image.extent[axis] - 1 - spot.voxel[axis]);
    }
    for (Point d = first; d.z <= last.z;) {
      float slopes[unknowns]{0, 1};
      float squared = 0;
      float taper = 0;
      VOXMILL_UNROLLED
      for (int axis = 0; axis < 3; ++axis) {
        const float from_centre = static_cast<float>(d[axis]) - model[2 + axis];
        const float out = from_centre * inverse[axis];
        slopes[2 + axis] = out * inverse[axis];
        slopes[5 + axis] = out * out;
        squared += out * out;
        taper += from_centre * from_centre /
                 static_cast<float>(larger<Index>(reach[axis] * reach[axis], 1));
      }
      slopes[0] = expf(-squared / 2);
      for (int k = 2; k < unknowns; ++k) slopes[k] *= model[0] * slopes[0];
      const float weight = expf(-taper);
      const float residual = (image[spot.voxel + d] - image[spot.voxel]) / spot.response -
                             model[0] * slopes[0] - model[1];
      VOXMILL_UNROLLED
      for (int i = 0; i < unknowns; ++i) {
        change[i] += weight * slopes[i] * residual;
        VOXMILL_UNROLLED
        for (int j = 0; j <= i; ++j) normal[i][j] += weight * slopes[i] * slopes[j];
      }
      if (++d.x <= last.x) continue;
      d.x = first.x;
      if (++d.y <= last.y) continue;
      d.y = first.y;
      ++d.z;
    }
    for (int i = 0; i < unknowns; ++i) normal[i][i] += 1e-3F * normal[i][i] + 1e-4F;
    return solve_symmetric(normal, change);
  }

  VOXMILL_SHARED bool fit(const Spot& spot, float (&model)[unknowns]) const {
    for (int iteration = 0; iteration < 30; ++iteration) {
      float change[unknowns]{};
      if (!improve(spot, model, change)) return false;
      float longest = 0;
      for (const float part : change) longest = larger(longest, fabsf(part));
      for (int k = 0; k < unknowns; ++k) model[k] += change[k] / larger(2 * longest, 1.0F);
      for (int axis = 0; axis < 3; ++axis) {
        if (!(fabsf(model[2 + axis]) <= larger(sigma[axis], 1.5F))) return false;
      }
      if (longest < 2e-3F) return model[0] > 0;
    }
    return false;
  }

  VOXMILL_SHARED void operator()(Index number) const {
    Spot spot = spots[number];
    float model[unknowns]{1, -1};
    for (int axis = 0; axis < 3; ++axis) {
      model[2 + axis] = spot.centre[axis] = vertex(spot.voxel, axis);
      model[5 + axis] = sigma[axis] > 0 ? logf(sigma[axis]) : 0;
    }
    const bool fits = fit(spot, model);
    Point nearest;
    for (int axis = 0; axis < 3; ++axis) {
      if (fits) spot.centre[axis] = model[2 + axis];
      spot.sigma[axis] = fits && sigma[axis] > 0 ? expf(model[5 + axis]) : NAN;
      nearest[axis] =
          clamped<Index>(spot.voxel[axis] + lroundf(spot.centre[axis]), 0, image.extent[axis] - 1);
    }
    spot.brightness = (fits ? model[0] : 1) * spot.response;
    spot.background = image[spot.voxel] + (fits ? model[1] : -1) * spot.response;
    spot.is_fitted = fits;
    spot.label = labels.count > 0 ? labels[nearest] : 0;
    spots[number] = spot;
  }
};

}  // namespace voxmill::internal::kernels
