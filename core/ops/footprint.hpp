#pragma once

#include <functional>
#include <span>

#include "data/statistics.hpp"

namespace voxmill::internal::ops {

// A box of one channel of one time point.
struct Part {
  Index time_point = 0;
  Index channel = 0;
  Box box;

  friend bool operator==(const Part&, const Part&) = default;
};

// A part of an input: 0 is the first, and the VolumeInputs that were given follow in their order.
struct Need {
  std::size_t input = 0;
  Part part;
  // Which 16 bits of its labels. The executor sets it.
  std::optional<int> word{};
};

// How an operation reads its inputs, from which all tiling follows.
enum class Access {
  streams,    // a box of the result needs only a box of each input
  exchanges,  // so does each iteration, and tiles swap their halos in between
  reduces,    // it streams, and the boxes add up to a table or a transform
  whole,
};

// A reach that follows from the values of an input. They are read only if tiles are needed.
struct Survey {
  std::size_t input = 0;
  std::function<Extent(std::span<const Statistics> channels)> reach;
};

// What an operation makes of an input, known before any work is done.
struct Footprint {
  // For one that gives no volume, the grid that it goes over.
  Geometry output;
  // How far one step reads from the voxel that it writes; nothing if there is no bound.
  std::optional<Extent> reach;
  // The least device memory that a runner takes, not counting its inputs.
  Bytes memory;
  // One NaN or infinity in the input would spoil the whole result, or leave it undefined.
  bool needs_finite_input = false;
  // The channels of one item: of the first input, of the result, and of each further input. One
  // that makes its own grid reads none of the first.
  Index item_inputs = 1;
  Index item_outputs = 1;
  Index item_others = 1;
  // For an operation that iterates: the most steps that a tile can take before it needs news of its
  // neighbours. Its runner is a ResumableRunner, or it has `prepare_tiled`.
  Index steps_alone = 0;
  // Each time point of the input gives so many of the result, this many steps apart if not 0.
  Index records = 1;
  Index record_every = 0;
  // What keeps it from having a reach, where the user could change that.
  std::string why_whole;
  // The margin for tiles that are each run alone, where that only approximates the whole.
  std::optional<Extent> margin;
  // Each edge is continued by the opposite one. It follows from the parameter `boundary`.
  bool wraps = false;
  // Its runner suits only inputs at one place in the world.
  bool uses_position = false;
  // Its results lie between values of the input, so they cannot overflow.
  bool keeps_range = false;
  // Its runner does not need the inputs and the targets to have the pitch of its own buffers.
  bool takes_any_pitch = false;
  // It stores voxel by voxel, so the rows of its targets need no alignment either.
  bool takes_any_target = false;
  // The same for its inputs, which may so be any box of an array.
  bool takes_any_input = false;
  // Each voxel of the result is a copy of an input's, or `fill`, so that any type stays exact.
  bool moves_values = false;
  double fill = 0;
  // In place of `reach`, where the result lies on another grid: the fields of the item that gives
  // a part. Boxes of one extent need boxes of one extent, which may pass an input's edges.
  std::function<std::vector<Need>(const Part&)> needs;
  // Its `needs` hold only for the whole of the result.
  bool needs_whole = false;
  // It goes through whole fields in a few orderly sweeps. Where those do not fit the device, the
  // CPU runs it on the host's store, which is no slower than taking tiles over the bus.
  bool sweeps = false;
  // An input in its `needs` that numbers objects. If float32 could merge them, the item has a field
  // for each 16 bits of it, lowest first.
  std::optional<std::size_t> label_input;
  // The type of its result, unless another is asked for. It sets `output.labels` itself.
  std::optional<DType> dtype;
  std::optional<Survey> survey;
  // For one with `needs`: what it takes beyond `memory`, however small the tile.
  Bytes constant_memory;
  // A CPU copies whole lines of it for each thread, as it does for any step with a reach.
  bool copies_lines = false;
  // Empty, or for each channel whether it passes through untouched.
  std::vector<bool> passes_through;
  // What a runner takes beyond `memory` on each kind of device.
  Bytes cpu_scratch;
  Bytes gpu_scratch;
  // The part of `memory` that comes from `allocate_spillable`. If there is any, the inputs may be
  // spilled too, and that is faster than tiles.
  Bytes spillable;
};

}  // namespace voxmill::internal::ops
