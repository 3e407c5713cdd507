#include "ops/companion.hpp"

#include <algorithm>

#include "data/statistics.hpp"

namespace voxmill::internal::ops {

void require_finite(const Volume& volume, std::string_view flag) {
  const Statistics statistics = statistics_of(volume);
  if (statistics.not_finite > 0) {
    throw Error(
        "--{} holds NaN or infinity in {} of its voxels. Replace them first, with 'voxmill convert "
        "--replace-nan VALUE'",
        flag, statistics.not_finite);
  }
  if (std::max(statistics.max, -statistics.min) > std::numeric_limits<float>::max()) {
    throw Error("--{} holds values too large for float32. Scale it down first", flag);
  }
}

void require_same_sides(const Geometry& input, const Geometry& other, std::string_view flag) {
  if (other.shape.extent() == input.shape.extent()) return;
  throw Error(
      "--{} is {} and the input is {}, but they must have the same sides. Use resample with --like",
      flag, to_string(other.shape.extent()), to_string(input.shape.extent()));
}

void require_same_grid(const Geometry& input, const Geometry& other, std::string_view flag,
                       Monitor& monitor) {
  require_same_sides(input, other, flag);
  if (other.shape.t != 1 && other.shape.t != input.shape.t) {
    throw Error("--{} has {} time points, and must have one or the input's {}", flag, other.shape.t,
                input.shape.t);
  }
  warn_if_misaligned(input, other, monitor);
}

void check_kernel(const Volume& kernel, const Geometry& input, std::string_view flag) {
  const Shape& shape = kernel.shape();
  if (shape.t != 1 || (shape.c != 1 && shape.c != input.shape.c)) {
    throw Error(
        "--{} is {}, but it must have one time point, and one channel or as many as the input ({})",
        flag, to_string(shape), input.shape.c);
  }
  require_finite(kernel, flag);
}

}  // namespace voxmill::internal::ops
