#include "ops/measure/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/parallel.hpp"
#include "data/statistics.hpp"

namespace voxmill::internal::ops {
namespace {

// Work is cut into columns along z, whose running planes fit in a cache.
constexpr Index column_height = 32;
constexpr Index column_width = 128;

struct Totals {
  double squared_error = 0;
  double similarity = 0;
  double largest = 0;
  std::array<Index, 5> largest_at{};

  void note(double difference, const std::array<Index, 5>& at) {
    if (difference < largest || (difference == largest && at >= largest_at)) return;
    largest = difference;
    largest_at = at;
  }
};

// Of two values a and b: a, b, a^2 + b^2 and ab.
struct Moments {
  double a = 0;
  double b = 0;
  double squares = 0;
  double product = 0;

  void add(const Moments& other) {
    a += other.a;
    b += other.b;
    squares += other.squares;
    product += other.product;
  }
};

class Comparer {
 public:
  Comparer(const Volume& volume, const Volume& reference, double level, double range)
      : volume_(volume), reference_(reference), level_(level), scale_(range > 0 ? 1 / range : 0) {
    // The longest odd side that fits, up to 7.
    for (int axis = 0; axis < 3; ++axis)
      window_[axis] = std::min<Index>((volume.extent()[axis] - 1) / 2 * 2 + 1, 7);
  }

  // How many windows fit in a box.
  Extent windows_in(Extent box) const {
    return {box.z - window_.z + 1, std::max<Index>(box.y - window_.y + 1, 0),
            std::max<Index>(box.x - window_.x + 1, 0)};
  }

  // Over the voxels of one column, and the windows that have their corner in it.
  Totals column(Index t, Index c, Index top, Index left, const Monitor& monitor) const {
    const Extent whole = volume_.extent();
    const Extent read(1, std::min(column_height + window_.y - 1, whole.y - top),
                      std::min(column_width + window_.x - 1, whole.x - left));
    const Extent windows = windows_in({whole.z, read.y, read.x});
    std::vector<double> a(read.count());
    std::vector<double> b(read.count());
    std::vector<Moments> voxels(read.count());
    std::vector<std::vector<Moments>> planes(window_.z);
    Totals totals;
    for (Index z = 0; z < whole.z && !monitor.cancelled(); ++z) {
      const Box box{{z, top, left}, read};
      copy_converting(volume_.view(t, c).crop(box), as_view(a, read));
      copy_converting(reference_.view(t, c).crop(box), as_view(b, read));
      for (Index y = 0; y < std::min(column_height, read.y); ++y) {
        for (Index x = 0; x < std::min(column_width, read.x); ++x) {
          const double difference = std::abs(a[y * read.x + x] - b[y * read.x + x]);
          totals.squared_error += difference * difference;
          if (difference >= totals.largest) totals.note(difference, {t, c, z, top + y, left + x});
        }
      }
      // Measured from the reference's mean, so that squares do not swamp a small variance.
      for (Index i = 0; i < read.count(); ++i) {
        const double u = (a[i] - level_) * scale_;
        const double v = (b[i] - level_) * scale_;
        voxels[i] = {u, v, u * u + v * v, u * v};
      }
      sum_over_windows(voxels, read, windows, planes[z % window_.z]);
      if (z + 1 >= window_.z) totals.similarity += similarity_of(planes);
    }
    return totals;
  }

 private:
  static StridedView as_view(std::vector<double>& values, Extent extent) {
    return StridedView::dense(reinterpret_cast<std::byte*>(values.data()), DType::float64, extent);
  }

  // Along x, in place, and then along y.
  void sum_over_windows(std::vector<Moments>& voxels, Extent read, Extent windows,
                        std::vector<Moments>& sums) const {
    const auto sum_from = [&](Index first, Index count, Index step) {
      Moments sum;
      for (Index i = 0; i < count; ++i) sum.add(voxels[first + i * step]);
      return sum;
    };
    for (Index y = 0; y < read.y; ++y) {
      for (Index at = y * read.x; at < y * read.x + windows.x; ++at)
        voxels[at] = sum_from(at, window_.x, 1);
    }
    sums.resize(windows.y * windows.x);
    for (Index y = 0; y < windows.y; ++y) {
      for (Index x = 0; x < windows.x; ++x)
        sums[y * windows.x + x] = sum_from(y * read.x + x, window_.y, read.x);
    }
  }

  double similarity_of(const std::vector<std::vector<Moments>>& planes) const {
    constexpr double c1 = 0.01 * 0.01;
    constexpr double c2 = 0.03 * 0.03;
    const double per_voxel = 1 / static_cast<double>(window_.count());
    const double per_freedom = 1 / static_cast<double>(std::max<Index>(window_.count() - 1, 1));
    double total = 0;
    for (std::size_t i = 0; i < planes.front().size(); ++i) {
      Moments sum;
      for (const std::vector<Moments>& plane : planes) sum.add(plane[i]);
      const double variances =
          (sum.squares - (sum.a * sum.a + sum.b * sum.b) * per_voxel) * per_freedom;
      const double covariance = (sum.product - sum.a * sum.b * per_voxel) * per_freedom;
      const double mean_a = sum.a * per_voxel + level_ * scale_;
      const double mean_b = sum.b * per_voxel + level_ * scale_;
      total += (2 * mean_a * mean_b + c1) * (2 * covariance + c2) /
               ((mean_a * mean_a + mean_b * mean_b + c1) * (variances + c2));
    }
    return total;
  }

  const Volume& volume_;
  const Volume& reference_;
  double level_;
  double scale_;
  Extent window_;
};

Statistics finite_statistics(const Volume& volume, std::string_view which) {
  const Statistics statistics = statistics_of(volume);
  if (statistics.not_finite > 0) {
    throw Error(
        "the {} volume holds NaN or infinity in {} of its voxels. Replace them first, with "
        "'voxmill convert --replace-nan VALUE'",
        which, statistics.not_finite);
  }
  return statistics;
}

}  // namespace

Comparison compare(const Volume& volume, const Volume& reference, std::optional<double> data_range,
                   Monitor& monitor) {
  const Shape& shape = volume.shape();
  if (shape != reference.shape()) {
    throw Error("the volumes differ in shape: {} and {}. Use crop or resample to match them",
                to_string(shape), to_string(reference.shape()));
  }
  warn_if_misaligned(volume.geometry(), reference.geometry(), monitor);
  finite_statistics(volume, "first");
  const Statistics values = finite_statistics(reference, "second");
  const double range = data_range.value_or(values.max - values.min);

  const Comparer comparer(volume, reference, values.mean(), range);
  const Index across = divide_up(shape.x, column_width);
  const Index columns = across * divide_up(shape.y, column_height);
  std::vector<Totals> parts(shape.t * shape.c * columns);
  parallel_for(std::ssize(parts), 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      parts[i] =
          comparer.column(i / columns / shape.c, i / columns % shape.c,
                          i % columns / across * column_height, i % across * column_width, monitor);
    }
  });
  monitor.throw_if_cancelled();
  Totals all;
  for (const Totals& part : parts) {
    all.squared_error += part.squared_error;
    all.similarity += part.similarity;
    all.note(part.largest, part.largest_at);
  }

  Comparison result{std::sqrt(all.squared_error / static_cast<double>(shape.count())), all.largest,
                    all.largest_at, range};
  if (all.largest == 0) {
    result.psnr = std::numeric_limits<double>::infinity();
    result.ssim = 1;
  } else if (range > 0) {
    const Index windows = shape.t * shape.c * comparer.windows_in(shape.extent()).count();
    result.psnr = 20 * std::log10(range / result.rmse);
    result.ssim = all.similarity / static_cast<double>(windows);
  }
  return result;
}

}  // namespace voxmill::internal::ops
