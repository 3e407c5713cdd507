#include "reference/convolution.hpp"

namespace reference {
namespace {

Grid weighted_sums(const Grid& image, const Grid& kernel, const std::string& boundary, Int sign) {
  // sources[axis][position * taps + tap]
  std::array<std::vector<Int>, 3> sources;
  for (int axis = 0; axis < 3; ++axis) {
    for (Int i = 0; i < image.size[axis]; ++i) {
      for (Int tap = 0; tap < kernel.size[axis]; ++tap) {
        sources[axis].push_back(
            fold(i + sign * (tap - kernel.size[axis] / 2), image.size[axis], boundary));
      }
    }
  }
  const auto [depth, height, width] = kernel.size;
  return tabulate(image.size, [&](Int3 p) {
    double sum = 0;
    for (Int z = 0; z < depth; ++z) {
      for (Int y = 0; y < height; ++y) {
        for (Int x = 0; x < width; ++x) {
          const Int3 from{sources[0][p[0] * depth + z], sources[1][p[1] * height + y],
                          sources[2][p[2] * width + x]};
          if (from[0] >= 0 && from[1] >= 0 && from[2] >= 0) sum += kernel[{z, y, x}] * image[from];
        }
      }
    }
    return sum;
  });
}

}  // namespace

Grid convolve(const Grid& image, const Grid& kernel, const std::string& boundary) {
  return weighted_sums(image, kernel, boundary, -1);
}

Grid correlate(const Grid& image, const Grid& kernel, const std::string& boundary) {
  return weighted_sums(image, kernel, boundary, 1);
}

}  // namespace reference
