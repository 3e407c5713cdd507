#include "ops/align/contrast.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/loops.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr int bins = value_bins;
constexpr int cells = bins * bins;
constexpr Index most_shading_nodes = 9;
// A row for each bin of the fixed volume.
using Histogram = std::vector<double>;

Histogram blurred(Histogram counts, double sigma) {
  const int reach = std::min(static_cast<int>(4 * sigma), bins - 1);
  std::vector<double> weights(reach + 1);
  for (int i = 0; i <= reach; ++i) weights[i] = std::exp(-0.5 * std::pow(i / sigma, 2));
  const double sum = 2 * std::reduce(weights.begin(), weights.end()) - 1;
  // Each pass blurs down the columns, and transposes.
  for (int pass = 0; pass < 2; ++pass) {
    Histogram next(cells);
    for (int row = 0; row < bins; ++row) {
      std::array<double, bins> line{};
      for (int from = std::max(row - reach, 0); from <= std::min(row + reach, bins - 1); ++from) {
        const double weight = weights[std::abs(from - row)] / sum;
        for (int column = 0; column < bins; ++column)
          line[column] += weight * counts[from * bins + column];
      }
      for (int column = 0; column < bins; ++column) next[column * bins + row] = line[column];
    }
    counts = std::move(next);
  }
  return counts;
}

// The moved value as a straight line in the fixed one, in bins.
struct Line {
  double slope = 0;
  double start = 0;
  double variance = 0;
  // The line that gives both the same mean and spread.
  double even_slope = 0;
  double even_start = 0;
  // The share of the variance that is left by it, and by the best function either way.
  double unexplained = 1;
  double unexplained_by_any = 1;

  Line(const Histogram& counts, double total) {
    struct Sums {
      double count = 0;
      double sum = 0;
      double squares = 0;
    };
    std::array<std::array<Sums, bins>, 2> of_other{};
    double product = 0;
    for (int cell = 0; cell < cells; ++cell) {
      const std::array bin{cell / bins, cell % bins};
      for (int side = 0; side < 2; ++side) {
        auto& [count, sum, squares] = of_other[side][bin[1 - side]];
        count += counts[cell];
        sum += counts[cell] * bin[side];
        squares += counts[cell] * bin[side] * bin[side];
      }
      product += counts[cell] * bin[0] * bin[1] / total;
    }
    std::array<double, 2> mean{};
    std::array<double, 2> spread{};
    for (int side = 0; side < 2; ++side) {
      double within = 0;
      for (const auto& [count, sum, squares] : of_other[side]) {
        mean[side] += sum / total;
        spread[side] += squares / total;
        if (count > 0) within += (squares - sum * sum / count) / total;
      }
      spread[side] = std::max(spread[side] - mean[side] * mean[side], 1e-9);
      unexplained_by_any = std::min(unexplained_by_any, within / spread[side]);
    }
    slope = (product - mean[0] * mean[1]) / spread[0];
    start = mean[1] - slope * mean[0];
    even_slope = std::copysign(std::sqrt(spread[1] / spread[0]), slope);
    even_start = mean[1] - even_slope * mean[0];
    variance = std::max(spread[1] - slope * slope * spread[0], 0.0);
    unexplained = variance / spread[1];
  }
};

// The residuals follow Student's t, so that what has changed between the volumes pulls little.
std::vector<float> scores_of(const Line& line) {
  constexpr double freedom = 8;
  const double variance = line.variance + 0.25;
  std::vector<float> scores(Index{2} * cells);
  for (int cell = 0; cell < cells; ++cell) {
    const int fixed = cell / bins;
    const double residual = cell % bins - line.start - line.slope * fixed;
    const double weight = (freedom + 1) / (freedom * variance + residual * residual);
    scores[cell] = static_cast<float>(weight * line.slope * residual * (bins - 1));
    scores[cells + cell] = static_cast<float>(weight * std::pow(line.slope * (bins - 1), 2));
  }
  return scores;
}

std::vector<float> scores_of(const Histogram& counts, double total) {
  const Histogram smooth = blurred(counts, std::max(0.35 * bins / std::pow(total, 0.25), 0.8));
  Histogram logs(cells);
  for (int row = 0; row < cells; row += bins) {
    const double sum = std::reduce(&smooth[row], &smooth[row] + bins) + 1;
    for (int cell = row; cell < row + bins; ++cell)
      logs[cell] = std::log((smooth[cell] + 1.0 / bins) / sum + 0.1 / bins);
  }
  std::vector<float> scores(Index{2} * cells);
  for (int row = 0; row < bins; ++row) {
    const int before = std::max(row - 1, 0);
    const int after = std::min(row + 1, bins - 1);
    double count = 1e-9;
    double mean = 0;
    double weight = 1e-9;
    double sharpness = 0;
    for (int column = 0, cell = row * bins; column < bins; ++column, ++cell) {
      const double score = (logs[after * bins + column] - logs[before * bins + column]) /
                           (after - before) * (bins - 1);
      scores[cell] = static_cast<float>(score);
      count += counts[cell];
      mean += counts[cell] * score;
      weight += smooth[cell];
      sharpness += smooth[cell] * score * score;
    }
    // Blurring leaves the scores of a row with a mean, which would swell or shrink every object.
    for (int cell = row * bins; cell < (row + 1) * bins; ++cell) {
      scores[cell] -= static_cast<float>(mean / count);
      scores[cells + cell] = static_cast<float>(sharpness / weight);
    }
  }
  return scores;
}

}  // namespace

Contrast::Contrast(Device& device)
    : device_(device), counts_(device, cells), scores_(device, Index{2} * cells) {
  for (Buffer& nodes : shading_)
    nodes =
        device.allocate({most_shading_nodes, most_shading_nodes, most_shading_nodes}, Bytes(16));
}

std::vector<double> Contrast::count(const Level& level, ConstField moved) const {
  const std::vector<Index> found = count_bins(device_, level.samples.extent,
                                              JointBin{level.values, moved}, cells, counts_.data());
  return {found.begin(), found.end()};
}

// At a coarse level it could not be told from the specimen.
bool Contrast::remove_shading(const Level& level, SumShading rule, Field target) const {
  constexpr Index least_gap = 8;
  const Extent sides = level.samples.extent;
  Extent nodes;
  for (int axis = 0; axis < 3; ++axis) {
    nodes[axis] = std::min((level.fixed.extent[axis] - 1) / least_gap + 1, most_shading_nodes);
    rule.nodes_per_sample[axis] = static_cast<float>(nodes[axis] - 1) /
                                  static_cast<float>(std::max<Index>(sides[axis] - 1, 1));
  }
  if (std::max({nodes.z, nodes.y, nodes.x}) < 4) return false;
  rule.sums = shading_[0].field().crop({{}, nodes});
  rule.counts = shading_[1].field().crop({{}, nodes});
  for_each(device_, nodes.count(), rule);
  for_each(device_, sides.rows(), RemoveShading{rule, target});
  return true;
}

void Contrast::prepare(const Level& level) const {
  for (const Buffer* part : {&level.slopes.x, &level.slopes.y, &level.slopes.z})
    remove_shading(level, {level.values, *part, false, 0, 0}, *part);
}

std::optional<Pulls> Contrast::learn(const Level& level) {
  const Histogram counts = count(level, level.moved);
  const double total = std::reduce(counts.begin(), counts.end());
  if (total < 16) return std::nullopt;
  const Line plain(counts, total);
  const bool is_evened = remove_shading(
      level,
      {level.values, level.moved, true, static_cast<float>(plain.even_start / (bins - 1)),
       static_cast<float>(plain.even_slope)},
      level.evened);
  const Line line = is_evened ? Line(count(level, level.evened), total) : plain;
  // A line has far less freedom to explain a misalignment away, so it is preferred.
  const bool is_straight =
      line.unexplained <
      std::max(0.05, 1.3 * std::min(line.unexplained_by_any, plain.unexplained_by_any));
  scores_.write(is_straight ? scores_of(line) : scores_of(counts, total));
  return Pulls{level.values, level.slopes.field(),
               is_straight && is_evened ? level.evened : level.moved, scores_.data()};
}

double Match::evidence() const { return (quality + detail) / 2 * std::sqrt(overlap); }

bool Match::convinces() const { return quality * std::sqrt(overlap) >= 0.6 && detail >= 0.3; }

bool Match::is_poor() const { return quality < (is_deformed ? 0.6 : 0.45) || overlap < 0.05; }

Match match_at(Device& device, const Level& level, ConstField moved) {
  const EdgeSums sums = reduce(device, level.samples.extent, CompareEdges{level.values, moved});
  if (sums.count < 16 || sums.weight == 0) return {};
  double by_chance = 0;
  for (int k = 0; const float times : {1.0F, 2.0F, 1.0F, 2.0F, 2.0F, 1.0F}) {
    by_chance += times * sums.directions[0][k] * sums.directions[1][k] / sums.weight / sums.weight;
    ++k;
  }
  const double parallel =
      (sums.squared_cosine / sums.weight - by_chance) / std::max(1 - by_chance, 0.05);
  const double together = sums.weight / std::sqrt(sums.energy[0] * sums.energy[1]);
  const auto volume_of = [](const Scale& scale, const Scale& spacing) {
    double voxels = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const Index side = scale.extent[axis] - 2 * scale.margin()[axis];
      voxels *= std::max(
          static_cast<double>(side) * scale.spacing(axis) / spacing.spacing(axis) - 2, 1.0);
    }
    return voxels;
  };
  const double fewest =
      std::min(volume_of(level.fixed, level.samples), volume_of(level.moving, level.samples));
  const auto [a, b, aa, bb, ab] = sums.details;
  const double spreads = (aa - a * a / sums.count) * (bb - b * b / sums.count);
  const double detail = spreads > 0 ? (ab - a * b / sums.count) / std::sqrt(spreads) : 0;
  return {std::max(parallel, 0.0) * together, std::min(sums.count / fewest, 1.0),
          std::max(detail, 0.0)};
}

}  // namespace voxmill::internal::ops
