#include "backend/cuda/fused/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>

#include "backend/convolver.hpp"

namespace voxmill::internal::backend::fused {
namespace {

// The numbers in this file come from timing some hundreds of tile shapes on an H100 and an H200.

constexpr Bytes bookkeeping(1280);

int tiles_of(Pass pass) { return pass == Pass::filter_by_planes ? 2 : 1; }

using Radices = std::array<int, 3>;

// The large, middle and small radix of the most even split. The middle one is 1 in two stages.
std::optional<Radices> radices_of(int length, int largest_of_two) {
  for (int small = static_cast<int>(std::sqrt(length)); small >= 1; --small) {
    if (length % small == 0 && length / small <= largest_of_two)
      return Radices{length / small, 1, small};
  }
  for (int large = 2; large <= 49; ++large) {
    for (int middle = 2; middle <= large; ++middle) {
      const int small = length / (large * middle);
      if (large * middle * small == length && small <= middle) return Radices{large, middle, small};
    }
  }
  return std::nullopt;
}

// How many blocks fit a multiprocessor, whose registers are split among four warp schedulers.
int resident_blocks(const TileShape& shape, int registers, const GpuLimits& limits, int tiles = 1) {
  const Bytes shared = Plan{shape, 1, tiles}.shared_memory() + bookkeeping;
  if (shape.threads() > 1024 || shared > limits.shared_per_block) return 0;
  const Index warps =
      limits.registers_per_multiprocessor / (128 * round_up(std::min(registers, 168), 8)) * 4;
  return static_cast<int>(
      std::min<Index>({16, limits.shared_per_multiprocessor / shared, 32 * warps / shape.threads(),
                       limits.threads_per_multiprocessor / shape.threads()}));
}

// A link works on the first stage's registers, so that stage gets a modest radix.
Plan plan_rows(Pass pass, Radices radices, const GpuLimits& limits) {
  const bool heavy = pass == Pass::heavy_link_rows;
  const auto [large, middle, small] = radices;
  TileShape shape{small, middle, large, 1, 1, true};
  if (middle > 1 && !heavy && large <= 16) {
    shape = {large, middle, small, 1, 1, true};
  } else if (middle > 1 && small < 8 && middle <= 16) {
    shape = {middle, small, large, 1, 1, true};
  }
  shape.threads_per_line = shape.middle * shape.last;
  // Small blocks, with few idle threads in their last warp.
  const auto is_full = [&] {
    return shape.threads() >= 64 && 5 * shape.lines * shape.threads_per_line >= 4 * shape.threads();
  };
  while (!is_full()) ++shape.lines;
  const int registers = std::max({heavy ? 72 : 64, 2 * large + (middle > 1 ? 40 : 32),
                                  (heavy ? 5 : 4) * shape.first + (middle > 1 ? 24 : 32)});
  while (shape.threads_per_line > 256) shape.threads_per_line = (shape.threads_per_line + 1) / 2;
  return {shape, resident_blocks(shape, registers, limits)};
}

// The values that a thread goes through, one after another.
Index serial_work(const TileShape& shape) {
  Index work = 0;
  for (const int radix : {shape.first, shape.middle, shape.last}) {
    if (radix > 1) work += radix * divide_up(shape.length() / radix, shape.threads_per_line);
  }
  return work;
}

// Two blocks on a multiprocessor let one load while the other computes. Next in worth come runs of
// 128 bytes, and then of 64.
Plan plan_columns(Pass pass, Radices radices, const GpuLimits& limits) {
  const auto [large, middle, small] = radices;
  int registers = large <= 16 ? 64 : std::min(4 * large + 16, large <= 36 ? 128 : 168);
  if (pass >= Pass::filter_columns) registers = std::max(registers, std::min(4 * small + 16, 128));
  const int tiles = tiles_of(pass);
  const int widest = tiles * large * middle * small < 256 ? 32 : 16;
  for (const auto& [lines, blocks] : {std::pair{widest, 2}, {8, 2}, {8, 1}, {4, 1}}) {
    std::optional<TileShape> best;
    for (TileShape shape{large, middle, small, lines, 1, false};
         resident_blocks(shape, registers, limits, tiles) >= blocks; ++shape.threads_per_line) {
      if (!best || serial_work(shape) < serial_work(*best)) best = shape;
    }
    if (best) return {*best, resident_blocks(*best, registers, limits, tiles), tiles};
  }
  return {};
}

// The fewest stages, and among those the least radices. The largest comes first.
// NOLINTNEXTLINE(misc-no-recursion): each level divides the length
std::vector<int> general_radices(int length) {
  std::vector<int> best;
  for (int radix = 2; radix <= largest_general_radix; ++radix) {
    if (length % radix != 0) continue;
    std::vector<int> radices = general_radices(length / radix);
    radices.insert(std::ranges::upper_bound(radices, radix, std::greater()), radix);
    if (best.empty() || std::pair(radices.size(), radices) < std::pair(best.size(), best))
      best = radices;
  }
  return best;
}

}  // namespace

std::optional<Plan> plan_for(Pass pass, Index length, const GpuLimits& limits) {
  if (length > 8192) return std::nullopt;
  const auto radices =
      radices_of(static_cast<int>(length), pass == Pass::heavy_link_rows ? 24 : 36);
  if (!radices) return std::nullopt;
  const Plan plan =
      (pass < Pass::forward_columns ? plan_rows : plan_columns)(pass, *radices, limits);
  return plan.blocks_per_multiprocessor > 0 ? std::optional(plan) : std::nullopt;
}

std::optional<GeneralShape> general_shape_for(Pass pass, Index length, const GpuLimits& limits) {
  if (length > 8192 || !is_fast_length(length)) return std::nullopt;
  GeneralShape shape{.length = static_cast<int>(length)};
  std::vector<int> radices = general_radices(shape.length);
  // The last stage's stride is its radix, and an odd one spreads over the banks.
  std::ranges::stable_partition(radices, [](int radix) { return radix % 2 == 0; });
  for (int span = shape.length; const int radix : radices) {
    const int root_step = shape.length / span;
    span /= radix;
    shape.stages[shape.stage_count++] = {radix, span, static_cast<int>(divide_up(1 << 26, span)),
                                         root_step};
  }
  const bool rows = pass < Pass::forward_columns;
  // As above: first several blocks on a multiprocessor, then long runs of memory.
  using Choice = std::pair<int, int>;  // the logarithm of the lines, and the blocks
  for (const auto& [lines_log2, blocks] :
       rows ? std::vector<Choice>{{3, 4}, {2, 4}, {2, 2}, {1, 2}, {0, 1}}
            : std::vector<Choice>{{5, 8}, {4, 3}, {3, 2}, {2, 2}, {2, 1}}) {
    shape.lines_log2 = lines_log2;
    shape.position_pitch = rows ? 1 : shape.lines();
    shape.line_pitch = rows ? static_cast<int>(round_up(length, 16)) + 16 / shape.lines() : 1;
    shape.elements = shape.lines() * (rows ? shape.line_pitch : shape.length);
    const Bytes shared = bytes_of<Complex> * shape.elements * tiles_of(pass) + bookkeeping;
    if (shared > limits.shared_per_block || shared * blocks > limits.shared_per_multiprocessor)
      continue;
    shape.threads = shared * 4 > limits.shared_per_multiprocessor ? 512 : 256;
    if (shape.elements <= 2048) shape.threads = 128;
    return shape;
  }
  return std::nullopt;
}

std::vector<Complex> roots_for(Index length) {
  std::vector<Complex> roots(static_cast<std::size_t>(length));
  for (Index k = 0; k < length; ++k) {
    const double angle =
        -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length);
    roots[k] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
  }
  return roots;
}

std::vector<int> places_for(const GeneralShape& shape) {
  std::vector<int> places(static_cast<std::size_t>(shape.length));
  for (int k = 0; k < shape.length; ++k) {
    for (int digits = k; const auto& stage : std::span(shape.stages, shape.stage_count)) {
      places[k] += digits % stage.radix * stage.span;
      digits /= stage.radix;
    }
  }
  return places;
}

std::vector<TwiddlePair> twiddles_for(const TileShape& shape) {
  std::vector<TwiddlePair> pairs;
  const auto add_stage = [&](int radix, int butterflies) {
    const auto root = [&](int turns) {
      const double angle = -2 * std::numbers::pi * turns / (radix * butterflies);
      return Complex{static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
    };
    for (int odd = 1; odd < radix; odd += 2) {
      for (int j = 0; j < butterflies; ++j) pairs.push_back({root(odd * j), root((odd + 1) * j)});
    }
  };
  add_stage(shape.first, shape.middle * shape.last);
  add_stage(shape.middle, shape.last);
  return pairs;
}

std::string kernel_source(Pass pass, const Plan& plan, bool mapped, const LinkUse& link) {
  const bool links = !link.name.empty();
  constexpr std::array names{"forward_rows",   "inverse_rows",    "link_rows",
                             "link_rows",      "forward_columns", "inverse_columns",
                             "filter_columns", "filter_columns"};
  const TileShape& shape = plan.shape;
  std::string more = pass == Pass::filter_by_planes ? ", true" : "";
  if (links) more = fmt::format(", {}", link.width * shape.first / shape.length());
  return fmt::format(
      R"(#include "backend/cuda/fused/gpu_block.cuh"
using namespace voxmill::internal::backend::fused;
using namespace voxmill::internal::kernels;
{}extern "C" __global__ void __launch_bounds__({}, {}) kernel(const __grid_constant__ {} pass{}) {{
  GpuBlock block;
  {}<TileShape{{{}, {}, {}, {}, {}, {}}}, {}{}>(block, pass{});
}}
)",
      link.definition, shape.threads(), plan.blocks_per_multiprocessor,
      shape.rows ? "RowPass" : "ColumnPass",
      links ? fmt::format(", const __grid_constant__ {} link", link.name) : "",
      names.at(static_cast<std::size_t>(pass)), shape.first, shape.middle, shape.last, shape.lines,
      shape.threads_per_line, shape.rows, mapped, more, links ? ", link" : "");
}

}  // namespace voxmill::internal::backend::fused
