#include "reference/deconvolution.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "reference/convolution.hpp"

namespace reference {
namespace {

Grid shifted(const Grid& grid, Int3 by, Int3 size, const std::string& boundary) {
  return tabulate(size, [&](Int3 p) {
    return grid.extended({p[0] + by[0], p[1] + by[1], p[2] + by[2]}, boundary);
  });
}

// From the estimate to the image, and back. Open edges leave a whole PSF of room on every side.
struct Camera {
  Grid psf;
  Int3 image;
  Int3 estimate;
  Int3 corner{};
  std::string beyond;

  Camera(Grid taps, Int3 size, const std::string& boundary)
      : psf(std::move(taps)),
        image(size),
        estimate(size),
        beyond(boundary == "wrap" ? "wrap" : "zero") {
    if (boundary != "open") return;
    for (int axis = 0; axis < 3; ++axis) {
      estimate[axis] += psf.size[axis] - 1;
      corner[axis] = (psf.size[axis] - 1) / 2;
    }
  }

  Grid crop(const Grid& grid) const { return shifted(grid, corner, image, "zero"); }
  Grid embed(const Grid& grid, const std::string& outside = "zero") const {
    return shifted(grid, {-corner[0], -corner[1], -corner[2]}, estimate, outside);
  }
  Grid predict(const Grid& grid) const { return crop(convolve(grid, psf, beyond)); }
  Grid project_back(const Grid& grid) const { return correlate(embed(grid), psf, beyond); }
};

Int3 moved(Int3 p, int axis, Int by) {
  p[axis] += by;
  return p;
}

Grid divided_by_curvature(const Grid& u, const Deconvolution& settings) {
  Real3 h = settings.spacing;
  double softness = 0;
  for (double& side : h) {
    side /= std::ranges::min(settings.spacing);
    softness += 4 * settings.tv / (side * side);
  }
  const auto normal = [&](Int3 p, int along) {
    Real3 slope{};
    double length = std::pow(softness * u[p], 2);
    for (int axis = 0; axis < 3; ++axis) {
      slope[axis] = (u.extended(moved(p, axis, 1), "nearest") - u[p]) / h[axis];
      length += slope[axis] * slope[axis];
    }
    return slope[along] / std::sqrt(length);
  };
  return tabulate(u.size, [&](Int3 p) {
    double curvature = 0;
    for (int axis = 0; axis < 3; ++axis)
      curvature +=
          (normal(p, axis) - (p[axis] > 0 ? normal(moved(p, axis, -1), axis) : 0)) / h[axis];
    return u[p] / (1 - settings.tv * curvature);
  });
}

Grid with_light_of(const Grid& image, const Grid& estimate, const Camera& camera) {
  const double gain = image.sum() / camera.predict(estimate).sum();
  return camera.crop(tabulate(estimate.size, [&](Int3 p) { return gain * estimate[p]; }));
}

Grid richardson_lucy(const Grid& image, const Camera& camera, const Deconvolution& settings) {
  const Grid coverage = camera.project_back(Grid(image.size, 1));
  const double least_coverage =
      settings.boundary == "open" ? 0.1 * std::ranges::max(coverage.values) : 1e-3;
  Grid estimate(camera.estimate, image.sum() / static_cast<double>(image.values.size()));
  Grid ahead = estimate;
  double run = 0;
  double last_divergence = INFINITY;
  for (int i = 0; i < settings.iterations; ++i) {
    const Grid predicted = camera.predict(ahead);
    const double divergence =
        tabulate(image.size, [&](Int3 p) {
          const double y = image[p];
          return (y > 0 ? y * std::log(y / predicted[p]) : 0) - y + predicted[p];
        }).sum();
    run = divergence > last_divergence * 1.0001 + 1e-9 * image.sum() ? 1 : run + 1;
    last_divergence = divergence;
    const Grid back = camera.project_back(
        tabulate(image.size, [&](Int3 p) { return image[p] > 0 ? image[p] / predicted[p] : 0; }));
    if (settings.tv > 0) ahead = divided_by_curvature(ahead, settings);
    const Grid next = tabulate(ahead.size, [&](Int3 p) {
      const double damping = std::max(least_coverage - coverage[p], 0.0);
      return ahead[p] * (back[p] + damping) / (coverage[p] + damping);
    });
    const double momentum = settings.method == "rl" ? 0 : (run - 1) / (run + 2);
    ahead = tabulate(next.size, [&](Int3 p) {
      const double push = momentum * (next[p] - estimate[p]);
      return push >= 0 ? next[p] + push : next[p] / (1 - push / next[p]);
    });
    estimate = next;
  }
  return settings.tv > 0 ? with_light_of(image, estimate, camera) : camera.crop(estimate);
}

double width_at_half_maximum(const Grid& psf, int axis) {
  const Int at = std::ranges::max_element(psf.values) - psf.values.begin();
  const Int3 peak{at / psf.size[2] / psf.size[1], at / psf.size[2] % psf.size[1], at % psf.size[2]};
  double width = 0;
  for (const Int side : {-1, 1}) {
    const auto value = [&](Int i) { return psf.extended(moved(peak, axis, side * i), "zero"); };
    Int i = 0;
    while (value(i + 1) > value(0) / 2) ++i;
    width += static_cast<double>(i) + (value(i) - value(0) / 2) / (value(i) - value(i + 1));
  }
  return width;
}

// The periodic kernel of Wiener's filter, by sums over every frequency. Its centre is index n / 2.
Grid wiener_kernel(const Grid& psf, Int3 size, double alpha, Real3 resolution) {
  Grid kernel(size);
  tabulate(size, [&](Int3 k) {
    const auto wave = [&](Int3 p, Int3 sides) {
      double turns = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const Int off_centre = p[axis] - sides[axis] / 2;
        turns += static_cast<double>(k[axis] * off_centre) / static_cast<double>(size[axis]);
      }
      return std::polar(1.0, 2 * std::numbers::pi * turns);
    };
    std::complex<double> flipped;
    tabulate(psf.size, [&](Int3 p) { return (flipped += psf[p] * wave(p, psf.size)).real(); });
    double radius = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double frequency = static_cast<double>(k[axis]) / static_cast<double>(size[axis]);
      radius = std::hypot(radius, std::remainder(frequency, 1.0) * resolution[axis]);
    }
    const auto gain = flipped * (1 + alpha) / (std::norm(flipped) + alpha) /
                      std::sqrt(1 + 9 * std::pow(radius, 20)) /
                      static_cast<double>(kernel.values.size());
    kernel = tabulate(size, [&](Int3 p) { return kernel[p] + (gain * wave(p, size)).real(); });
    return 0.0;
  });
  return kernel;
}

Grid wiener_butterworth(const Grid& image, const Camera& camera, const Deconvolution& settings) {
  Real3 resolution{};
  for (int axis = 0; axis < 3; ++axis) resolution[axis] = width_at_half_maximum(camera.psf, axis);
  const Grid projector = wiener_kernel(camera.psf, camera.estimate, settings.alpha, resolution);
  Grid estimate = camera.embed(image, "nearest");
  for (int i = 0; i < settings.iterations; ++i) {
    const Grid predicted = camera.predict(estimate);
    const Grid excess = tabulate(image.size, [&](Int3 p) { return image[p] / predicted[p] - 1; });
    const Grid change = convolve(camera.embed(excess), projector, "wrap");
    estimate = tabulate(estimate.size,
                        [&](Int3 p) { return estimate[p] * std::max(1 + change[p], 0.01); });
  }
  return with_light_of(image, estimate, camera);
}

}  // namespace

Grid deconvolve(const Grid& image, Grid psf, const Deconvolution& settings) {
  if (settings.boundary == "open" && image.size[0] == 1) {
    const Int at = std::ranges::max_element(psf.values) - psf.values.begin();
    psf =
        shifted(psf, {at / psf.size[1] / psf.size[2], 0, 0}, {1, psf.size[1], psf.size[2]}, "zero");
  }
  const double total = psf.sum();
  for (double& tap : psf.values) tap /= total;
  const Grid signal =
      tabulate(image.size, [&](Int3 p) { return std::max(image[p] - settings.background, 0.0); });
  if (settings.method == "wiener")
    return convolve(signal, wiener_kernel(psf, image.size, settings.alpha, {}), "wrap");
  const Camera camera(psf, image.size, settings.boundary);
  return settings.method == "wiener-butterworth" ? wiener_butterworth(signal, camera, settings)
                                                 : richardson_lucy(signal, camera, settings);
}

}  // namespace reference
