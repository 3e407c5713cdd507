#pragma once

#include "ops/operation.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::exec {

struct Step {
  std::string name;
  std::shared_ptr<const Operation> operation;
};
using Steps = std::vector<Step>;

enum class Tiling { exact, independent };
inline std::vector<std::string> choice_names(Tiling) { return {"exact", "independent"}; }

// Steps that are on the device together. Between two passes the volume waits on the host.
struct Pass {
  std::size_t first = 0;
  std::size_t end = 0;
  Geometry input;
  Extent output;
  Tiles tiles;
  // For one step that iterates: how many iterations lie between exchanges of halos. Otherwise 0.
  Index stride = 0;
  bool approximate = false;
  // An estimate.
  Bytes memory;
};
using Plan = std::vector<Pass>;

struct Budget {
  // What the device has, and what a plan may count on, which is less after an estimate fell short.
  Bytes available;
  Bytes usable;
  DeviceInfo device;
  Tiling tiling = Tiling::exact;
  // Cores are best made of whole chunks of the output.
  Extent chunk{1, 1, 1};
};

// Throws OutOfMemory, with the amount needed, if a step neither fits nor can be cut to fit.
Plan make_plan(const Steps& steps, const Geometry& input, const Budget& budget);

// Throws if a step does not suit what the one before it gives.
Geometry output_geometry(const Steps& steps, const Geometry& input);
// How many of the input's channels have to be processed together.
Index channels_together(const Steps& steps, const Geometry& input);
// Cuts the volume into about `count` tiles of whole chunks, on each of which all the steps can be
// run alone and exactly. There is one tile if they cannot.
Tiles shares_of(const Steps& steps, const Geometry& input, Extent chunk, Index count);

Geometry with_extent(Geometry geometry, Extent extent);

}  // namespace voxmill::internal::exec
