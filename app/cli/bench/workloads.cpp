#include "cli/bench/workloads.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/parallel.hpp"
#include "cli/bench/patch.hpp"
#include "ops/declare/parameter_types.hpp"

namespace voxmill::internal::cli {
namespace {

// A product of three random rows, so that a check can apply it axis by axis. The code under test is
// given the whole kernel and is not told.
Taps random_taps(Extent extent) {
  Taps taps;
  for (int axis = 0; axis < 3; ++axis) {
    const Volume row = random_volume(Shape::of({3, 1, extent[axis]}));
    const auto values = row.floats().subspan(axis * extent[axis], extent[axis]);
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    for (const float value : values) taps[axis].push_back(value / sum);
  }
  return taps;
}

std::shared_ptr<const Volume> product_of(const Taps& taps) {
  std::vector<float> values;
  for (const double z : taps.z) {
    for (const double y : taps.y) {
      for (const double x : taps.x) values.push_back(static_cast<float>(z * y * x));
    }
  }
  return std::make_shared<const Volume>(Geometry{Shape::of(extent_of(taps))}, values);
}

std::string name_of(Boundary boundary) {
  return choice_names(boundary).at(static_cast<std::size_t>(boundary));
}

// One tap off the product keeps a kernel from being separable, which would be a shortcut.
constexpr float extra = 0.01F;

std::shared_ptr<const Volume> inseparable(const Taps& taps) {
  const Extent extent = extent_of(taps);
  auto whole = std::make_shared<Volume>(Geometry{Shape::of(extent)}, product_of(taps)->floats());
  whole->floats()[extent.count() / 2] += extra;
  return whole;
}

double convolved_at(const Volume& volume, Point p, const Taps& taps, Boundary boundary) {
  return Patch(volume, p, extent_of(taps), boundary).convolved(taps).values[0] +
         extra * value_at(volume.view(), p);
}

Workload convolve(Extent extent, Extent kernel, Boundary boundary) {
  const Taps taps = random_taps(kernel);
  return {"convolve-" + name_of(boundary),
          Shape::of(extent),
          "convolve",
          {{"kernel", inseparable(taps)}, {"boundary", name_of(boundary)}},
          [=](const StepInputs& step, Index, Point p) {
            return convolved_at(step.input, p, taps, boundary);
          }};
}

Workload richardson_lucy(std::string name, Extent extent, Extent psf, Boundary boundary) {
  const Taps taps = random_taps(psf);
  return {std::move(name),
          Shape::of(extent),
          "deconvolve",
          {{"psf", product_of(taps)},
           {"iterations", "10"},
           {"method", "rl"},
           {"boundary", name_of(boundary)}},
          [=](const StepInputs& step, Index, Point p) {
            const Extent twice(2 * psf.z - 1, 2 * psf.y - 1, 2 * psf.x - 1);
            const Patch predicted = Patch(step.previous, p, twice, boundary).convolved(taps);
            Patch ratio(step.input, p, psf, boundary);
            Patch seen = ratio;
            for (std::size_t i = 0; i < ratio.values.size(); ++i) {
              // The input is positive, so a zero lies beyond a zero edge.
              seen.values[i] = ratio.values[i] > 0 ? 1 : 0;
              if (ratio.values[i] > 0) ratio.values[i] /= predicted.values[i];
            }
            return value_at(step.previous.view(), p) * ratio.convolved(flipped(taps)).values[0] /
                   seen.convolved(flipped(taps)).values[0];
          }};
}

// Far from the edges, the second step of either method is one of plain Richardson-Lucy.
Workload open_edged(const std::string& method, Extent extent, Extent psf) {
  Workload workload = richardson_lucy(method + "-open", extent, psf, Boundary::zero);
  workload.arguments["method"] = method;
  workload.arguments["boundary"] = "open";
  workload.checked_step = 2;
  workload.probes = {extent.centre(), {extent.z / 2, extent.y / 3, 2 * extent.x / 3}};
  return workload;
}

Workload gaussian(Extent extent) {
  constexpr int sigma = 3;
  std::vector<double> bell;
  for (int i = -4 * sigma; i <= 4 * sigma; ++i)
    bell.push_back(std::exp(-0.5 * i * i / (sigma * sigma)));
  const double sum = std::accumulate(bell.begin(), bell.end(), 0.0);
  for (double& tap : bell) tap /= sum;
  const Taps taps{bell, bell, bell};
  return {
      "gaussian",
      Shape::of(extent),
      "gaussian",
      {{"sigma", std::to_string(sigma)}},
      [=](const StepInputs& step, Index, Point p) {
        return Patch(step.input, p, extent_of(taps), Boundary::reflect).convolved(taps).values[0];
      }};
}

Workload median(Extent extent) {
  return {"median",
          Shape::of(extent),
          "median",
          {{"size", "3"}},
          [](const StepInputs& step, Index, Point p) {
            Patch patch(step.input, p, {3, 3, 3}, Boundary::reflect);
            std::ranges::sort(patch.values);
            return patch.values[13];
          }};
}

Workload perona_malik(Extent extent) {
  return {"perona-malik",
          Shape::of(extent),
          "diffuse",
          {{"model", "perona-malik"}, {"iterations", "10"}, {"dt", "0.1"}, {"kappa", "0.2"}},
          [](const StepInputs& step, Index, Point p) {
            const Patch patch(step.previous, p, {3, 3, 3}, Boundary::nearest);
            const double centre = patch.values[13];
            double flux = 0;
            for (const int face : {4, 10, 12, 14, 16, 22}) {
              const double d = patch.values[face] - centre;
              flux += d / (1 + d * d * 25);
            }
            return centre + 0.1 * flux;
          }};
}

Workload advect(Extent extent) {
  return {"advect",
          Shape::of(extent, 3),
          "advect",
          {{"iterations", "1"}, {"dt", "1"}},
          [](const StepInputs& step, Index channel, Point p) {
            // A shift by under two voxels is a convolution with a five-tap tent on each axis.
            Taps tents;
            for (int axis = 0; axis < 3; ++axis) {
              const double shift = value_at(step.input.view(0, 2 - axis), p);
              for (int tap = -2; tap <= 2; ++tap)
                tents[axis].push_back(std::max(0.0, 1 - std::abs(tap - shift)));
            }
            return Patch(step.input, p, {5, 5, 5}, Boundary::nearest, channel)
                .convolved(tents)
                .values[0];
          }};
}

Workload typed_rule(std::string name, const Shape& shape, const char* rule,
                    decltype(Workload::expected) expected) {
  return {.name = std::move(name),
          .shape = shape,
          .operation = "evolve",
          .arguments = {{"rule", rule}, {"iterations", "10"}, {"boundary", "wrap"}},
          .expected = std::move(expected),
          .scale = 0.25};
}

// A voxel's value and its Laplacian.
std::pair<double, double> with_laplacian(const Volume& volume, Index channel, Point p) {
  const Patch patch(volume, p, {3, 3, 3}, Boundary::wrap, channel);
  double sum = 0;
  for (const int face : {4, 10, 12, 14, 16, 22}) sum += patch.values[face] - patch.values[13];
  return {patch.values[13], sum};
}

Workload gray_scott(Extent extent) {
  return typed_rule("gray-scott", Shape::of(extent, 2),
                    "field u; field v; growth = u * v^2\n"
                    "u = u + 0.12 * laplacian(u) - growth + 0.04 * (1 - u)\n"
                    "v = v + 0.06 * laplacian(v) + growth - 0.1 * v",
                    [](const StepInputs& step, Index channel, Point p) {
                      const auto [u, around_u] = with_laplacian(step.previous, 0, p);
                      const auto [v, around_v] = with_laplacian(step.previous, 1, p);
                      return channel == 0 ? u + 0.12 * around_u - u * v * v + 0.04 * (1 - u)
                                          : v + 0.06 * around_v + u * v * v - 0.1 * v;
                    });
}

Workload wave(Extent extent) {
  return typed_rule("wave", Shape::of(extent, 2),
                    "field u; field before\n"
                    "next = 2 * u - before + 0.25 * laplacian(u); before = u; u = next",
                    [](const StepInputs& step, Index channel, Point p) {
                      const auto [u, around] = with_laplacian(step.previous, 0, p);
                      const double before = value_at(step.previous.view(0, 1), p);
                      return channel == 0 ? 2 * u - before + 0.25 * around : u;
                    });
}

Workload lenia(Extent extent, Extent kernel) {
  const Taps taps = random_taps(kernel);
  Workload workload = typed_rule(
      "lenia", Shape::of(extent),
      "field u; around = convolve(u, \"kernel.npy\")\n"
      "u = clamp(u + 0.1 * (2 * exp(-(around - 0.15)^2 / (2 * 0.016^2)) - 1), 0, 1)",
      [=](const StepInputs& step, Index, Point p) {
        const double off = (convolved_at(step.previous, p, taps, Boundary::wrap) - 0.15) / 0.016;
        const double growth = 2 * std::exp(-off * off / 2) - 1;
        return std::clamp(value_at(step.previous.view(), p) + 0.1 * growth, 0.0, 1.0);
      });
  workload.file = inseparable(taps);
  // The random field soon dies out, which would leave nothing to check.
  workload.checked_step = 1;
  return workload;
}

Workload copy(Extent extent) {
  return {"copy", Shape::of(extent), "", {}, [](const StepInputs& step, Index, Point p) {
            return value_at(step.input.view(), p);
          }};
}

}  // namespace

std::vector<Workload> workloads(Index shrink) {
  const auto sized = [&](Index z, Index y, Index x) {
    return Extent(divide_up(z, shrink), divide_up(y, shrink), divide_up(x, shrink));
  };
  const auto odd = [&](Index z, Index y, Index x) {
    return Extent(z / shrink | 1, y / shrink | 1, x / shrink | 1);
  };
  const Extent cube = sized(512, 512, 512);
  const Extent stack = sized(150, 1000, 1000);
  return {
      copy(cube),
      convolve(cube, odd(63, 63, 63), Boundary::wrap),
      convolve(cube, odd(63, 63, 63), Boundary::zero),
      richardson_lucy("rl-wrap", cube, odd(63, 63, 63), Boundary::wrap),
      richardson_lucy("rl-stack", stack, odd(61, 65, 65), Boundary::zero),
      open_edged("rl", stack, odd(61, 65, 65)),
      open_edged("accelerated", stack, odd(61, 65, 65)),
      gaussian(cube),
      median(cube),
      perona_malik(cube),
      advect(sized(256, 256, 256)),
      gray_scott(cube),
      wave(cube),
      lenia(cube, odd(27, 27, 27)),
  };
}

std::vector<Workload> odd_shapes(Index count, Index shrink) {
  std::vector<Workload> found;
  const auto add = [&](Extent extent, Boundary boundary) {
    for (int axis = 0; axis < 3; ++axis) extent[axis] = divide_up(extent[axis], shrink);
    const Index taps = 31 / shrink | 1;
    found.push_back(convolve(extent, {taps, taps, taps}, boundary));
    found.back().name = fmt::format("{}x{}x{}-{}", extent.z, extent.y, extent.x, name_of(boundary));
  };
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same shapes every time
  // Evenly spread over the logarithm, from 100 to 2048.
  const auto side = [&] {
    return std::lround(100 * std::pow(20.48, static_cast<double>(random()) * 0x1p-32));
  };
  while (std::ssize(found) < count) {
    const Extent extent{side(), side(), side()};
    if (extent.count() <= 1 << 28) add(extent, static_cast<Boundary>(found.size() % 5));
  }
  add({251, 251, 251}, Boundary::reflect);
  add({256, 256, 256}, Boundary::reflect);
  return found;
}

Volume random_volume(const Shape& shape, float scale) {
  Volume volume({shape}, DType::float32);
  const Index plane = shape.y * shape.x;
  parallel_for(shape.count() / plane, 1, [&](Index begin, Index end) {
    for (Index index = begin; index < end; ++index) {
      std::mt19937 random(static_cast<unsigned>(index));
      for (float& value : volume.floats().subspan(index * plane, plane))
        value = scale * (0.1F + static_cast<float>(random() >> 8) * 0x1p-24F);
    }
  });
  return volume;
}

}  // namespace voxmill::internal::cli
