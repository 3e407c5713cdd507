#include "render/kernel_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

#include "kernels/butterflies.hpp"
#include "render/look.hpp"

namespace voxmill::internal::render {
namespace {

// Frequencies run from minus to plus half a cycle per voxel in this many steps.
constexpr Index period = 96;
constexpr Index response_side = period + 1;
constexpr double decades_shown = 3;

struct Plane {
  Index width = 0;
  Index height = 0;
  std::vector<float> values;

  Plane() = default;
  Plane(Index columns, Index rows)
      : width(columns), height(rows), values(static_cast<std::size_t>(columns * rows)) {}
  float& at(Index column, Index row) { return values[row * width + column]; }
};

constexpr int across(int normal) { return normal == 2 ? 0 : 2; }
constexpr int down(int normal) { return normal == 1 ? 0 : 1; }

// A central plane of a 3D transform is the 2D transform of the sum along its normal.
Plane gain_of(Plane& sums) {
  // Parts lie apart, and frequencies along x innermost, so that the loops can be vectorised.
  struct Waves {
    std::array<float, response_side> re{};
    std::array<float, response_side> im{};
  };
  static const std::vector<Waves> turns = [] {
    std::vector<Waves> all(period);
    for (Index i = 0; i < period * response_side; ++i) {
      const Index position = i / response_side;
      const Index u = i % response_side;
      const double angle = -2 * std::numbers::pi *
                           static_cast<double>((u + period / 2) * position % period) / period;
      all[position].re[u] = static_cast<float>(std::cos(angle));
      all[position].im[u] = static_cast<float>(std::sin(angle));
    }
    return all;
  }();
  const auto add = [](Waves& total, const Waves& waves, float re, float im) {
    for (Index u = 0; u < response_side; ++u) {
      total.re[u] += waves.re[u] * re - waves.im[u] * im;
      total.im[u] += waves.re[u] * im + waves.im[u] * re;
    }
  };
  std::vector<Waves> rows(static_cast<std::size_t>(sums.height));
  for (Index row = 0; row < sums.height; ++row) {
    for (Index i = 0; i < sums.width; ++i) add(rows[row], turns[i], sums.at(i, row), 0);
  }
  Plane gain(response_side, response_side);
  // Real taps give the same gain at opposite frequencies.
  for (Index v = 0; v <= period / 2; ++v) {
    Waves total;
    for (Index row = 0; row < sums.height; ++row)
      add(total, rows[row], turns[row].re[v], turns[row].im[v]);
    for (Index u = 0; u < response_side; ++u) {
      const double re = total.re[u];
      const double im = total.im[u];
      gain.at(u, v) = gain.at(period - u, period - v) =
          static_cast<float>(std::sqrt(re * re + im * im));
    }
  }
  return gain;
}

// The part within `reach` of the centre.
Plane middle_of(Plane& plane, Index reach) {
  Plane middle(std::min(plane.width, 2 * reach + 1), std::min(plane.height, 2 * reach + 1));
  for (Index row = 0; row < middle.height; ++row) {
    for (Index column = 0; column < middle.width; ++column) {
      middle.at(column, row) = plane.at(column + plane.width / 2 - middle.width / 2,
                                        row + plane.height / 2 - middle.height / 2);
    }
  }
  return middle;
}

// How far from the centre there are values above `floor`.
Index reach_above(Plane& plane, double floor) {
  Index reach = 0;
  for (Index row = 0; row < plane.height; ++row) {
    for (Index column = 0; column < plane.width; ++column) {
      if (std::abs(plane.at(column, row)) > floor)
        reach =
            std::max({reach, std::abs(column - plane.width / 2), std::abs(row - plane.height / 2)});
    }
  }
  return reach;
}

template <class Level>
Thumbnail coloured(const Plane& plane, ColourMap map, double gamma, const Level& level) {
  // Far fewer than the pixels, and finer than the eye.
  constexpr double shades = 1023;
  std::vector<std::optional<Rgba>> palette(static_cast<std::size_t>(shades) + 1);
  Thumbnail picture{plane.width, plane.height, {}};
  for (const float value : plane.values) {
    const double place = level(value);
    const auto shade = static_cast<int>(place > 0 ? std::min(place, 1.0) * shades : 0);
    std::optional<Rgba>& colour = palette[shade];
    if (!colour) colour = colour_at(map, shade / shades, gamma);
    picture.pixels.push_back(*colour);
  }
  return picture;
}

}  // namespace

KernelReport report_on_kernel(const Volume& kernel) {
  const Extent extent = kernel.extent();
  Volume taps({Shape::of(extent)}, DType::float32);
  copy_converting(kernel.view(), taps.view());

  KernelReport report{.extent = extent};
  PerAxis<Plane> slices;
  PerAxis<Plane> sums;
  for (int normal = 0; normal < 3; ++normal) {
    slices[normal] = Plane(extent[across(normal)], extent[down(normal)]);
    // Taps a whole period apart act as one at these frequencies.
    sums[normal] =
        Plane(std::min(slices[normal].width, period), std::min(slices[normal].height, period));
  }
  double least = 0;
  double most = 0;
  for (Index row = 0; row < extent.rows(); ++row) {
    for (Point p{row / extent.y, row % extent.y, 0}; p.x < extent.x; ++p.x) {
      const float tap = taps.floats()[row * extent.x + p.x];
      report.sum += tap;
      least = std::min<double>(least, tap);
      most = std::max<double>(most, tap);
      unrolled<3>([&](auto normal) {
        sums[normal].at(p[across(normal)] % period, p[down(normal)] % period) += tap;
        if (p[normal] == extent.centre()[normal])
          slices[normal].at(p[across(normal)], p[down(normal)]) = tap;
      });
    }
  }

  PerAxis<Plane> gains;
  double peak = 0;
  for (int normal = 0; normal < 3; ++normal) {
    gains[normal] = gain_of(sums[normal]);
    peak = std::max<double>(peak, std::ranges::max(gains[normal].values));
  }
  const double reach = std::max({most, -least, 1e-300});
  const bool is_signed = least < -0.02 * reach;
  Index shown = 12;
  for (int normal = 0; normal < 3; ++normal)
    shown = std::max(shown, 3 * reach_above(slices[normal], 0.02 * reach) / 2);
  for (int normal = 0; normal < 3; ++normal) {
    report.slices[normal] = coloured(
        middle_of(slices[normal], shown), is_signed ? ColourMap::diverging : ColourMap::inferno,
        0.6, [&](double tap) { return is_signed ? 0.5 + tap / reach / 2 : tap / reach; });
    report.responses[normal] = coloured(gains[normal], ColourMap::viridis, 1, [&](double gain) {
      return 1 + std::log10(static_cast<float>(gain / peak)) / decades_shown;
    });
  }
  constexpr Index zero = period / 2;
  for (Index k = zero; k < response_side; ++k) {
    report.gains.x.push_back(gains.z.at(k, zero));
    report.gains.y.push_back(gains.z.at(zero, k));
    report.gains.z.push_back(gains.y.at(zero, k));
  }
  return report;
}

}  // namespace voxmill::internal::render
