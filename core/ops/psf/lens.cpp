#include "ops/psf/lens.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/parallel.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;
constexpr double sigmas_per_width = 2.354820045;

// The path that a layer of the wrong thickness adds to a ray: 1 / cos, less what refocusing mends,
// with a root mean square of 1 over the pupil. At a high NA, Zernike's polynomial fits it worse.
class SphericalMode {
 public:
  explicit SphericalMode(double rim_sine) {
    // Over the square of the radius, where every ring has the same area.
    const auto mean = [&](const auto& of) {
      double sum = 0;
      for (const auto& [area, weight] : quadrature(0, 1, 1.0 / 64))
        sum += weight * of(std::sqrt(1 - area * rim_sine * rim_sine));
      return sum;
    };
    centre_ = mean([](double cosine) { return cosine; });
    piston_ = mean([](double cosine) { return 1 / cosine; });
    defocus_ = mean([&](double cosine) { return (1 / cosine - piston_) * (cosine - centre_); }) /
               mean([&](double cosine) { return std::pow(cosine - centre_, 2); });
    scale_ = 1 / std::sqrt(mean([&](double cosine) { return std::pow(at(cosine), 2); }));
  }

  double at(double cosine) const {
    return scale_ * (1 / cosine - piston_ - defocus_ * (cosine - centre_));
  }

 private:
  double centre_ = 0;
  double piston_ = 0;
  double defocus_ = 0;
  double scale_ = 1;
};

}  // namespace

std::vector<QuadratureNode> quadrature(double low, double high, double panel) {
  if (low == high) return {{low, 1}};
  constexpr QuadratureNode rule[]{{0.0694318442029737, 0.1739274225687269},
                                  {0.3300094782075719, 0.3260725774312731},
                                  {0.6699905217924281, 0.3260725774312731},
                                  {0.9305681557970263, 0.1739274225687269}};
  const double panels = std::ceil((high - low) / panel);
  std::vector<QuadratureNode> nodes;
  for (int i = 0; i < panels; ++i) {
    for (const QuadratureNode& node : rule)
      nodes.push_back({low + (high - low) * (i + node.position) / panels, node.weight / panels});
  }
  return nodes;
}

Lens::Lens(const Optics& optics, double wavelength, double aberration, Beam beam)
    : model_(optics.model),
      wavelength_(wavelength),
      na_(optics.na.value_or(0)),
      immersion_(optics.immersion_index.value_or(0)),
      sample_(optics.sample_index.value_or(immersion_)),
      depth_(optics.depth),
      aberration_(aberration),
      beam_(beam) {}

double Lens::ideal_length() const {
  const double path_per_depth = model_ == PsfModel::born_wolf
                                    ? na_ * na_ / (2 * immersion_)
                                    : immersion_ - std::sqrt(immersion_ * immersion_ - na_ * na_);
  return 0.886 * wavelength_ / path_per_depth;
}

double Lens::cone_slope() const {
  const double sine = na_ / immersion_;
  return model_ == PsfModel::born_wolf ? sine : sine / std::sqrt(1 - sine * sine);
}

double Lens::cost_per_radius(double radius, double farthest) const {
  if (model_ == PsfModel::gaussian) return 1;
  // A bound on how far the integrand's phase turns across the pupil.
  const double radians = two_pi / wavelength_ * na_ * (radius + na_ * (farthest + depth_));
  return 64 + 1.5 * radians + 400 * std::abs(aberration_) / wavelength_;
}

std::vector<Lens::Zone> Lens::zones(double radius, double farthest) const {
  const double k = two_pi / wavelength_;
  // In the ray's angle, the path through the immersion stays smooth up to the rim.
  const double rim = std::asin(na_ / immersion_);
  const double panel = 4 / cost_per_radius(radius, farthest);
  std::vector<QuadratureNode> rays;
  if (depth_ > 0 && sample_ < immersion_) {
    // The path through the specimen has a square root at the critical angle, so rays crowd there.
    const double critical = std::min(std::asin(sample_ / immersion_), rim);
    for (const double end : {0.0, rim}) {
      if (end == critical) continue;
      for (const auto& [t, weight] : quadrature(0, 1, panel))
        rays.push_back(
            {critical + (end - critical) * t * t, 2 * weight * t * std::abs(end - critical)});
    }
  } else {
    for (const auto& [angle, weight] : quadrature(0, rim, panel * rim))
      rays.push_back({angle, weight * rim});
  }
  const SphericalMode spherical(na_ / immersion_);
  std::vector<Zone> zones;
  for (const auto& [angle, weight] : rays) {
    const double aperture = immersion_ * std::sin(angle);
    const double cosine = std::cos(angle);
    const double axial = model_ == PsfModel::born_wolf ? -aperture * aperture / (2 * immersion_)
                                                       : immersion_ * cosine;
    // Past the critical angle the root is imaginary, and the wave dies away with depth.
    const auto in_sample = std::sqrt(std::complex(sample_ * sample_ - aperture * aperture));
    const auto path = depth_ * in_sample + aberration_ * spherical.at(cosine);
    const auto wave = weight * std::sin(angle) * cosine * std::exp(std::complex(0.0, k) * path);
    Zone zone{k * aperture, k * axial, k * immersion_ * cosine * weight, {wave}};
    if (model_ == PsfModel::vectorial) {
      // Richards and Wolf's integrals, with Fresnel's transmission into the specimen.
      const auto bent_cosine = in_sample / sample_;
      const auto across = 2 * axial / (axial + in_sample);
      const auto within = 2 * axial / (sample_ * cosine + immersion_ * bent_cosine);
      const auto ray = wave / std::sqrt(cosine);
      zone.amplitude = {ray * (across + within * bent_cosine),
                        ray * within * std::numbers::sqrt2 * aperture / sample_,
                        ray * (across - within * bent_cosine)};
    }
    zones.push_back(zone);
  }
  return zones;
}

Lens::Focus Lens::find_focus() const {
  if ((depth_ == 0 || sample_ == immersion_) && aberration_ == 0) return {depth_, ideal_length()};
  const double step = ideal_length() / 16;
  const double paraxial = depth_ * immersion_ / sample_;
  const double spread = 2 * std::abs(paraxial - depth_) +
                        (4 + 8 * std::abs(aberration_) / wavelength_) * ideal_length();
  const std::vector<Zone> pupil = zones(0, paraxial + spread);
  const auto z_of = [&](double index) { return paraxial - spread + index * step; };
  std::vector<double> axis(static_cast<std::size_t>(2 * spread / step));
  constexpr Index run = 256;
  parallel_for(divide_up(std::ssize(axis), run), 1, [&](Index begin, Index end) {
    for (Index first = begin * run; first < end * run; first += run) {
      std::array<std::complex<double>, run> field{};
      for (const Zone& zone : pupil) {
        auto wave =
            zone.amplitude[0] * std::polar(1.0, -zone.axial * z_of(static_cast<double>(first)));
        const auto turn = std::polar(1.0, -zone.axial * step);
        for (auto& sum : field) {
          sum += wave;
          wave *= turn;
        }
      }
      for (Index i = first; i < std::min(first + run, std::ssize(axis)); ++i)
        axis[i] = std::norm(field.at(i - first));
    }
  });
  const auto peak = std::max_element(axis.begin() + 1, axis.end() - 1);
  const double vertex = (peak[-1] - peak[1]) / (2 * (peak[-1] - 2 * *peak + peak[1]));
  const auto bright = std::ranges::count_if(axis, [&](double value) { return value > *peak / 2; });
  return {z_of(static_cast<double>(peak - axis.begin()) + vertex),
          step * static_cast<double>(bright)};
}

void Lens::tabulate(Index radii, double step, double farthest) {
  radii_ = radii;
  step_ = step;
  if (model_ == PsfModel::gaussian) return;
  zones_ = zones(static_cast<double>(radii) * step, farthest);
  const Index count = std::ssize(zones_);
  bessel_.resize(static_cast<std::size_t>(parts() * count * radii));
  parallel_for(parts() * count, 8, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const int order = static_cast<int>(row / count) + (beam_ == Beam::doughnut ? 1 : 0);
      for (Index i = 0; i < radii; ++i)
        bessel_[row * radii + i] =
            ::jn(order, zones_[row % count].lateral * static_cast<double>(i) * step);
    }
  });
}

double Lens::power() const {
  double sum = 0;
  for (const Zone& zone : zones_) {
    for (const auto& amplitude : zone.amplitude)
      sum += std::norm(amplitude) / (zone.lateral * zone.width);
  }
  return two_pi * sum;
}

std::vector<double> Lens::profile(double z) const {
  std::vector<double> intensity(static_cast<std::size_t>(radii_));
  if (model_ == PsfModel::gaussian) {
    // The lateral width is the best fit to the Airy pattern, from Zhang et al. 2007.
    const double across = step_ / (0.21 * wavelength_ / na_);
    const double along = z * sigmas_per_width / ideal_length();
    for (Index i = 0; i < radii_; ++i)
      intensity[i] = std::exp(-(std::pow(static_cast<double>(i) * across, 2) + along * along) / 2);
    return intensity;
  }
  const double* bessel = bessel_.data();
  for (Index part = 0; part < parts(); ++part) {
    std::vector<double> real(intensity.size());
    std::vector<double> imaginary(intensity.size());
    for (const Zone& zone : zones_) {
      const auto wave = zone.amplitude.at(part) * std::polar(1.0, -zone.axial * z);
      for (Index i = 0; i < radii_; ++i) {
        real[i] += wave.real() * bessel[i];
        imaginary[i] += wave.imag() * bessel[i];
      }
      bessel += radii_;
    }
    for (Index i = 0; i < radii_; ++i)
      intensity[i] += real[i] * real[i] + imaginary[i] * imaginary[i];
  }
  return intensity;
}

}  // namespace voxmill::internal::ops
