#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/size.hpp"
#include "kernels/fft/general.hpp"

namespace voxmill::internal::backend::fused {

using namespace kernels::fft;

// What a GPU has for its blocks.
struct GpuLimits {
  int architecture;  // 90 for compute capability 9.0
  Bytes shared_per_block;
  Bytes shared_per_multiprocessor;
  int registers_per_multiprocessor;
  int threads_per_multiprocessor;
};

// A link is heavy if it reads more than one value for a voxel.
enum class Pass {
  forward_rows,
  inverse_rows,
  link_rows,
  heavy_link_rows,
  forward_columns,
  inverse_columns,
  filter_columns,
  filter_by_planes
};

struct Plan {
  TileShape shape;
  int blocks_per_multiprocessor;  // which caps the registers of a thread

  int tiles = 1;

  Bytes shared_memory() const { return bytes_of<Complex> * shape.elements() * tiles; }
};

// Nothing if a tile of this length does not fit the GPU.
std::optional<Plan> plan_for(Pass pass, Index length, const GpuLimits& limits);

std::vector<TwiddlePair> twiddles_for(const TileShape& shape);

// The same for the general kernels. The shape is left without its tables.
std::optional<GeneralShape> general_shape_for(Pass pass, Index length, const GpuLimits& limits);
std::vector<Complex> roots_for(Index length);
std::vector<int> places_for(const GeneralShape& shape);

// What a link pass is compiled for, besides its plan.
struct LinkUse {
  std::string_view name;
  Index width = 0;  // of the rows that it works on
  std::string_view definition{};
};

// CUDA source that defines the kernel.
std::string kernel_source(Pass pass, const Plan& plan, bool mapped, const LinkUse& link = {});

}  // namespace voxmill::internal::backend::fused
