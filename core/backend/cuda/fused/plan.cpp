#include "backend/cuda/fused/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace voxmill::internal::backend::fused {
namespace {

// The numbers in this file come from timing some hundreds of tile shapes on an H100 and an H200.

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
int resident_blocks(const TileShape& shape, int registers, const GpuLimits& limits) {
  constexpr Bytes bookkeeping(1280);
  const Bytes shared = Plan{shape, 1}.shared_memory() + bookkeeping;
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
  if (pass == Pass::filter_columns) registers = std::max(registers, std::min(4 * small + 16, 128));
  const int widest = large * middle * small < 256 ? 32 : 16;
  for (const auto& [lines, blocks] : {std::pair{widest, 2}, {8, 2}, {8, 1}, {4, 1}}) {
    std::optional<TileShape> best;
    for (TileShape shape{large, middle, small, lines, 1, false};
         resident_blocks(shape, registers, limits) >= blocks; ++shape.threads_per_line) {
      if (!best || serial_work(shape) < serial_work(*best)) best = shape;
    }
    if (best) return {*best, resident_blocks(*best, registers, limits)};
  }
  return {};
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
  constexpr std::array names{"forward_rows",    "inverse_rows",    "link_rows",     "link_rows",
                             "forward_columns", "inverse_columns", "filter_columns"};
  const TileShape& shape = plan.shape;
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
      shape.threads_per_line, shape.rows, mapped,
      links ? fmt::format(", {}", link.width * shape.first / shape.length()) : "",
      links ? ", link" : "");
}

}  // namespace voxmill::internal::backend::fused
