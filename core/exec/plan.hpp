#pragma once

#include "exec/node.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::exec {

enum class Tiling { exact, independent };
inline std::vector<std::string> choice_names(Tiling) { return {"exact", "independent"}; }

// A step within a pass. Its extents are the same for every tile, so that one runner serves them
// all.
struct Stage {
  NodeId node = 0;
  Extent result;
  std::vector<Extent> fields;
  // How far its result extends beyond what is wanted of it; nothing if it is always the whole.
  std::optional<Extent> halo;

  // The extent of its first field, or of its result if it has none.
  Extent window() const { return fields.empty() ? result : fields[0]; }
  // The box that it computes when this one is wanted.
  Box box_for(const Node& step, const Box& wanted) const;
};

// Steps that are on the device together. Between two passes a volume waits on the host.
struct Pass {
  // Each after those that it reads. The last gives the pass's result, which the tiles cover.
  std::vector<Stage> stages;
  Tiles tiles;
  // For one step that iterates: how many iterations lie between exchanges of halos. Otherwise 0.
  // Such a step cuts its items into tiles itself, and holds them whole on the host.
  Index stride = 0;
  bool approximate = false;
  // An estimate.
  Bytes memory;
  // The results of earlier passes that no later one reads.
  std::vector<NodeId> last_reads;

  // For a whole volume that is partly kept in host memory: how much of that part the GPU holds.
  std::optional<Bytes> room_before_spilling;

  // For one step that `sweeps`: the CPU runs it on the host's store.
  bool in_store = false;

  bool is_held_by_host() const { return stride > 0 || in_store; }
  NodeId root() const { return stages.back().node; }
  Tiles fed_tiles() const { return stride > 0 ? Tiles::whole(tiles.volume) : tiles; }
  // "whole", or "12 tiles of 40 x 512 x 512" and how they meet.
  std::string describe() const;
};
using Plan = std::vector<Pass>;

// Whether all of it is on the device at once.
inline bool is_resident(const Plan& plan) {
  return plan.size() == 1 && plan[0].tiles.count() == 1 && !plan[0].room_before_spilling &&
         !plan[0].in_store;
}

struct Budget {
  // What the device has, and what a plan may count on, which is less after an estimate fell short.
  Bytes available;
  Bytes usable;
  DeviceInfo device;
  Tiling tiling = Tiling::exact;
  bool may_tile = true;
  // Cores are best made of whole chunks of the output.
  Extent chunk{1, 1, 1};
  // How many more float32 copies of a tile's result are held.
  Index spare_results = 0;
  // The host memory that a GPU may spill into.
  Bytes spill_room;
  // Of a CPU, each of which has scratch memory of its own.
  Index threads = 0;
  // Whose members share each iterative step, if they gain by it.
  Team* team = nullptr;
};

// It reads no voxels and touches no device. Throws OutOfMemory, with the amount needed, if a step
// neither fits nor can be cut to fit.
Plan make_plan(Nodes nodes, NodeId goal, const Budget& budget);

// Cuts the volume into about `count` tiles of whole chunks, on each of which all the steps can be
// run alone and exactly, as if it were their input. There is one tile if they cannot.
Tiles shares_of(Nodes nodes, NodeId goal, Extent chunk, Index count);

}  // namespace voxmill::internal::exec
