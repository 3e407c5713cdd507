#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/text.hpp"
#include "ops/convolution/kernel.hpp"
#include "ops/convolution/sources.hpp"
#include "ops/declare/binder.hpp"
#include "ops/filters/gaussian_kernel.hpp"
#include "ops/psf/optics.hpp"

namespace voxmill::internal::ops {
namespace {

// A shape has no depth along an axis that the input lacks.
bool spans(const Geometry& input, int axis) { return input.shape.extent()[axis] > 1; }

Extent sides_for(Extent reach) { return {2 * reach.z + 1, 2 * reach.y + 1, 2 * reach.x + 1}; }

struct Ball {
  Lengths size{2};

  void parameters(auto& visit) {
    visit("radius", size, "In voxels or with a unit", at_least(0).required());
  }

  Volume kernel(const Geometry& input) const {
    const auto radius = size.in_voxels(input, "kernel");
    // A voxel on the surface stays inside, though a unit's conversion rounds.
    constexpr double slack = 1 + 1e-6;
    Extent reach;
    for (int axis = 0; axis < 3; ++axis)
      reach[axis] =
          spans(input, axis) ? static_cast<Index>(std::min(radius[axis] * slack, 1e9)) : 0;
    Volume ball = sampled_kernel(sides_for(reach), [&](Point p) {
      double squared = 0;
      for (int axis = 0; axis < 3; ++axis)
        squared += p[axis] == 0 ? 0 : std::pow(static_cast<double>(p[axis]) / radius[axis], 2);
      return squared <= slack * slack ? 1 : 0;
    });
    const double inside = std::accumulate(ball.floats().begin(), ball.floats().end(), 0.0);
    for (float& weight : ball.floats()) weight = static_cast<float>(weight / inside);
    return ball;
  }
};

struct Cuboid {
  Counts sides{3, 3, 3};

  void parameters(auto& visit) {
    visit("size", sides, "The sides", at_least(1).unit("voxels").required());
  }

  Volume kernel(const Geometry& input) const {
    Extent size;
    for (int axis = 0; axis < 3; ++axis) size[axis] = spans(input, axis) ? sides[axis] : 1;
    return sampled_kernel(size, [&](Point) { return 1 / static_cast<double>(size.count()); });
  }
};

struct Bell {
  Lengths sigma{2};

  void parameters(auto& visit) {
    visit("sigma", sigma, "The standard deviation, in voxels or with a unit",
          at_least(0).required());
  }

  Volume kernel(const Geometry& input) const {
    return product_kernel(GaussianKernel(sigma, input, "kernel").taps());
  }
};

struct Gabor {
  Bell envelope;
  Lengths wavelength{6};
  double azimuth = 0;
  double elevation = 0;
  double phase = 0;

  void parameters(auto& visit) {
    const Terms degrees = Terms{}.unit("degrees");
    envelope.parameters(visit);
    visit("wavelength", wavelength, "In voxels or with a unit", above(0).required());
    visit("azimuth", azimuth, "The wave's direction, from x towards y", degrees);
    visit("elevation", elevation, "The wave's direction, towards z", degrees);
    visit("phase", phase, "0 is a cosine, and -90 a sine", degrees);
  }

  Volume kernel(const Geometry& input) const {
    constexpr double degree = std::numbers::pi / 180;
    const auto period = wavelength.in_voxels(input, "kernel");
    const double level = std::cos(elevation * degree);
    const PerAxis<double> direction{std::sin(elevation * degree),
                                    level * std::sin(azimuth * degree),
                                    level * std::cos(azimuth * degree)};
    return product_kernel(GaussianKernel(envelope.sigma, input, "kernel").taps(), [&](Point p) {
      double turns = 0;
      for (int axis = 0; axis < 3; ++axis)
        turns += static_cast<double>(p[axis]) * direction[axis] / period[axis];
      return std::cos(2 * std::numbers::pi * turns + phase * degree);
    });
  }
};

struct Laplacian {
  void parameters(auto&) {}

  static Volume kernel(const Geometry& input) {
    Extent reach;
    for (int axis = 0; axis < 3; ++axis) reach[axis] = spans(input, axis) ? 1 : 0;
    return sampled_kernel(sides_for(reach), [&](Point p) {
      const Index steps = std::abs(p.z) + std::abs(p.y) + std::abs(p.x);
      if (steps == 0) return -2 * static_cast<double>(reach.z + reach.y + reach.x);
      return steps == 1 ? 1.0 : 0.0;
    });
  }
};

// The picture of a point in a widefield microscope. `voxmill psf` has the rest of the optics.
struct WidefieldPsf {
  double na = 1.4;
  double wavelength = 520;
  double immersion_index = 1.518;

  void parameters(auto& visit) {
    visit("na", na, "The objective's numerical aperture", at_least(0.01).at_most(2).required());
    visit("wavelength", wavelength, "Of the emission",
          at_least(100).at_most(3000).unit("nm").required());
    visit("index", immersion_index, "The immersion's refractive index",
          at_least(1).at_most(2).required());
  }

  Volume kernel(const Geometry& input) const {
    if (na >= immersion_index)
      throw UsageError("--na must be below its index, {}", immersion_index);
    const Optics optics{.na = na, .wavelength = {{wavelength}}, .immersion_index = immersion_index};
    Monitor silent;
    return psf_volume(compute_psfs(optics, input, silent), input);
  }
};

struct NamedShape {
  std::string_view name;
  std::vector<Parameter> (*parameters)();
  Volume (*make)(const Arguments&, const Geometry&);
};

template <class Declaration>
constexpr NamedShape named(std::string_view name) {
  return {
      name, parameters_of<Declaration>, [](const Arguments& arguments, const Geometry& input) {
        const auto shape = configured<Declaration>(arguments);
        return shape.kernel(input);  // NOLINT(*-static-accessed-through-instance): only some are
      }};
}

constexpr std::array shapes{named<Ball>("ball"),           named<Cuboid>("box"),
                            named<Bell>("gaussian"),       named<Gabor>("gabor"),
                            named<Laplacian>("laplacian"), named<WidefieldPsf>("psf")};

// "gabor:SIGMA:WAVELENGTH[:AZIMUTH]..."
std::string form_of(const NamedShape& shape) {
  std::string form(shape.name);
  for (Parameter& parameter : shape.parameters()) {
    for (char& letter : parameter.name) letter = static_cast<char>(letter - 'a' + 'A');
    form += parameter.terms.is_required ? ":" + parameter.name : "[:" + parameter.name + "]";
  }
  return form;
}

}  // namespace

const std::vector<KernelShape>& kernel_shapes() {
  static const auto all = [] {
    std::vector<KernelShape> described(shapes.size());
    std::ranges::transform(shapes, described.begin(), [](const NamedShape& shape) {
      return KernelShape{std::string(shape.name), shape.parameters()};
    });
    return described;
  }();
  return all;
}

std::vector<std::string> shape_names() {
  std::vector<std::string> names(shapes.size());
  std::ranges::transform(shapes, names.begin(), &NamedShape::name);
  return names;
}

Volume shape_kernel(std::string_view text, const Geometry& input) {
  const std::vector<std::string_view> pieces = split(text, ':');
  const NamedShape& shape = *std::ranges::find(shapes, pieces.front(), &NamedShape::name);
  const std::vector<Parameter> parameters = shape.parameters();
  const std::size_t given = pieces.size() - 1;
  if (given > parameters.size() ||
      (given < parameters.size() && parameters[given].terms.is_required)) {
    throw UsageError("--kernel must have the form {}, not '{}'", form_of(shape), text);
  }
  Arguments arguments;
  for (std::size_t i = 0; i < given; ++i)
    arguments[parameters[i].name] = std::string(pieces[i + 1]);
  try {
    return shape.make(arguments, input);
  } catch (const UsageError& error) {
    // The validator speaks of a shape's parameters as if they were flags.
    if (error.parameter.empty()) throw;
    throw UsageError("--kernel {}'s {}", shape.name, std::string_view(error.what()).substr(2));
  }
}

}  // namespace voxmill::internal::ops
