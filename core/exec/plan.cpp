#include "exec/plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "exec/cutting.hpp"

namespace voxmill::internal::exec {
namespace {

// It bounds the time to plan, and the depth of what walks through a pass.
constexpr std::size_t longest_pass = 64;

class Planner {
 public:
  Planner(Nodes nodes, NodeId goal, const Budget& budget)
      : nodes_(nodes), budget_(budget), order_(to_compute(nodes, goal)) {
    for (const NodeId id : order_) {
      for (const Node::Input& input : nodes[id].inputs) ++readers_[input.node];
    }
  }

  // From the goal backwards, since what is wanted of a step follows from those after it.
  Plan plan() const {
    Plan passes;
    std::set<NodeId> planned;
    std::set<NodeId> read_later;
    for (std::size_t i = order_.size(); i-- > 0;) {
      if (planned.contains(order_[i])) continue;
      Pass& pass = passes.emplace_back(best_pass(candidates(i)));
      for (const Stage& stage : pass.stages) {
        planned.insert(stage.node);
        for (const Node::Input& input : nodes_[stage.node].inputs) {
          if (read_later.insert(input.node).second) pass.last_reads.push_back(input.node);
        }
      }
    }
    std::ranges::reverse(passes);
    return passes;
  }

 private:
  // A root, and then steps that only those before them in the list read.
  using Members = std::span<const NodeId>;

  std::vector<NodeId> candidates(std::size_t root) const {
    std::vector<NodeId> members;
    std::map<NodeId, Index> reads;
    for (std::size_t i = root + 1; i-- > 0 && members.size() < longest_pass;) {
      const NodeId id = order_[i];
      if (i < root && (!reads.contains(id) || reads.at(id) < readers_.at(id))) continue;
      members.push_back(id);
      for (const Node::Input& input : nodes_[id].inputs) ++reads[input.node];
    }
    return members;
  }

  // The longest that fits.
  Pass best_pass(Members all) const {
    if (const auto pass = spanning(all[0])) return *pass;
    const auto is_spanned = [this](NodeId id) { return spanning(id).has_value(); };
    all = {all.begin(), std::find_if(all.begin() + 1, all.end(), is_spanned)};
    std::optional<Pass> whole;
    for (std::size_t count = 1; count <= all.size(); ++count) {
      Pass pass = uncut(all.first(count));
      if (!fits(pass)) break;
      whole = std::move(pass);
    }
    for (std::size_t count = all.size();
         budget_.may_tile && count > (whole ? whole->stages.size() : 0); --count) {
      const auto pass = windowed(all.first(count));
      if (pass && fits(*pass) &&
          (count == 1 || overhead(pass->tiles, loads_of(all.first(count))) < 2))
        return *pass;
    }
    if (whole) return *whole;
    if (const auto pass = spilling(all[0])) return *pass;
    if (budget_.may_tile && nodes_[all[0]].footprint.sweeps) {
      Pass pass = uncut(all.first(1));
      pass.in_store = true;
      pass.memory = Bytes();
      return pass;
    }
    std::optional<Pass> smallest;
    if (budget_.may_tile) {
      const Node& root = nodes_[all[0]];
      const bool exchanges = root.access() == Access::exchanges &&
                             (budget_.tiling == Tiling::exact || root.footprint.record_every > 0);
      smallest = exchanges ? exchanged(all[0]) : windowed(all.first(1));
    }
    if (smallest && fits(*smallest)) return *smallest;
    refuse(all[0], smallest);
  }

  bool fits(const Pass& pass) const { return pass.memory <= budget_.usable; }

  static bool streams(const Node& node) {
    return node.access() == Access::streams || node.access() == Access::reduces;
  }

  // What a step needs around a box, or nothing if it cannot be run on one.
  std::optional<Extent> halo_of(const Node& node, bool tiled) const {
    const Footprint& step = node.footprint;
    if (streams(node)) return step.reach.value_or(Extent());
    if (step.sweeps || step.needs_whole) return std::nullopt;
    if (!tiled || budget_.tiling == Tiling::exact || step.record_every > 0) return std::nullopt;
    std::optional<Extent> halo = step.margin ? step.margin : step.reach;
    for (int axis = 0; axis < 3 && halo && !step.margin; ++axis)
      (*halo)[axis] *= std::min<Index>(step.steps_alone, 16);
    return halo;
  }

  // Works back from a tile's core to the extents of every step.
  std::vector<Stage> stages_for(Members members, const Tiles& tiles) const {
    struct Wanted {
      Extent extent;
      // Every tile meets an edge on this axis, where it needs no halo.
      PerAxis<bool> at_edge;
      bool whole = false;
    };
    const Extent counts = tiles.counts();
    std::map<NodeId, Wanted> wanted{
        {members[0], {tiles.core, {counts.z == 2, counts.y == 2, counts.x == 2}}}};
    std::vector<Stage> stages;
    for (const NodeId id : members) {
      const Node& node = nodes_[id];
      Wanted own = wanted.at(id);
      Stage stage{
          id, node.extent(), {}, own.whole ? std::nullopt : halo_of(node, tiles.count() > 1)};
      if (node.footprint.needs || node.footprint.wraps) own.at_edge = {};
      for (int axis = 0; axis < 3 && stage.halo; ++axis) {
        // Operations leave out an axis of one voxel.
        const Index least = node.footprint.needs ? 1 : 2;
        const Index side = own.extent[axis] + (own.at_edge[axis] ? 1 : 2) * (*stage.halo)[axis];
        stage.result[axis] = std::min(std::max(side, least), stage.result[axis]);
      }
      const std::vector<Need> needs = needs_of(nodes_, node, {0, 0, {{}, stage.result}});
      for (const Need& need : needs) stage.fields.push_back(need.part.box.extent);
      for (std::size_t input = 0; input < node.inputs.size() && !needs.empty(); ++input) {
        const auto need = std::ranges::find(needs, input, &Need::input);
        const NodeId from = node.inputs[input].node;
        wanted[from] = {(need == needs.end() ? needs[0] : *need).part.box.extent, own.at_edge,
                        node.footprint.wraps || readers_.at(from) > 1};
      }
      stages.push_back(std::move(stage));
    }
    std::ranges::reverse(stages);
    return stages;
  }

  Loads loads_of(Members members) const {
    return [this, members](const Tiles& tiles) {
      std::vector<Extent> loads;
      for (const Stage& stage : stages_for(members, tiles)) {
        loads.push_back(padded(stage.result));
        for (const Extent& field : stage.fields) loads.push_back(padded(field));
      }
      return loads;
    };
  }

  // With the rows as long as the device makes them.
  Extent padded(Extent extent) const {
    return {extent.z, extent.y,
            round_up(extent.x, budget_.device.kind == DeviceKind::cuda ? 128 : 16)};
  }
  double padded_share(Extent part, Extent whole) const {
    return voxels_in({padded(part)}) / voxels_in({whole});
  }
  double buffer_size(Extent extent) const { return 4 * voxels_in({padded(extent)}); }

  double runner_size(const Stage& stage) const {
    const Node& node = nodes_[stage.node];
    const Node& input = nodes_[node.inputs[0].node];
    const auto size_of = [&](const Footprint& step) {
      return real((step.memory +
                   (budget_.device.kind == DeviceKind::cpu ? step.cpu_scratch : step.gpu_scratch))
                      .count());
    };
    double bytes = size_of(node.footprint);
    if (node.footprint.needs && node.gives_volume && !node.footprint.needs_whole &&
        !stage.fields.empty()) {
      // What it takes beyond its result grows with its input.
      const double of_result = 4 * voxels_in({node.extent()});
      return buffer_size(stage.result) +
             std::max(bytes - of_result, 0.0) * padded_share(stage.fields[0], input.extent());
    }
    if (node.footprint.needs && node.gives_volume)
      return bytes * padded_share(stage.result, node.extent());
    if (stage.result != node.extent())
      bytes = size_of(node.operation->footprint(with_extent(input.geometry(), stage.result)));
    return bytes * padded_share(stage.result, stage.result);
  }

  // A CPU's filters and FFTs copy up to 256 whole lines for each thread. That counts where a volume
  // is thin. The first megabyte goes with the program itself.
  double line_scratch(const Stage& stage) const {
    const Footprint& step = nodes_[stage.node].footprint;
    if (step.needs ? !step.copies_lines : step.reach == Extent()) return 0;
    Extent extent = stage.result;
    for (int axis = 0; axis < 3; ++axis)
      extent[axis] = std::max(extent[axis], stage.window()[axis]);
    const Index width = std::min<Index>(round_up(extent.x, 64), 256);
    const auto of = [&](Index length, Index lines, Index tasks) {
      return 4 * real(length) * real(lines) * real(std::min(budget_.threads, tasks));
    };
    const Index strips = divide_up(extent.x, width);
    const double most =
        std::max({of(extent.z, width, extent.y * strips), of(extent.y, width, extent.z * strips),
                  of(extent.x, 64, divide_up(extent.rows(), 32))});
    return std::max(most - real(mebibytes(1).count()), 0.0);
  }

  Pass pass_of(Members members, const Tiles& tiles, Index stride) const {
    Pass pass{stages_for(members, stride > 0 ? Tiles::whole(tiles.volume) : tiles), tiles, stride};
    std::vector<Stage> on_device = pass.stages;
    if (stride > 0) {
      on_device[0].result = tiles.window();
      std::ranges::fill(on_device[0].fields, tiles.window());
    }
    // Footprints leave out scratch space, and a plan of tiles that falls short is made again.
    const Index spares = budget_.spare_results + (tiles.count() > 1 ? 1 : 0);
    double total = real(spares) * buffer_size(on_device.back().result);
    double passing = 0;
    for (const Stage& stage : on_device) {
      passing = std::max(passing, line_scratch(stage));
      total += runner_size(stage) + real(nodes_[stage.node].footprint.constant_memory.count());
      for (const Extent& field : stage.fields) total += buffer_size(field);
      pass.approximate |= stride == 0 && stage.halo && !streams(nodes_[stage.node]);
    }
    pass.memory = Bytes(static_cast<Index>(std::min(total + passing, 1e18)));
    return pass;
  }

  Pass uncut(Members members) const {
    return pass_of(members, Tiles::whole(nodes_[members[0]].extent()), 0);
  }

  std::optional<Pass> spilling(NodeId id) const {
    const Node& node = nodes_[id];
    Pass pass = uncut({&id, 1});
    double spillable =
        real(node.footprint.spillable.count()) * padded_share(node.extent(), node.extent());
    if (spillable == 0) return std::nullopt;
    for (const Extent& field : pass.stages[0].fields) spillable += buffer_size(field);
    // The rest is for the small buffers that no footprint counts.
    const double room = 0.98 * real(budget_.usable.count()) - real(pass.memory.count()) + spillable;
    if (room < 0 || spillable > real(budget_.spill_room.count())) return std::nullopt;
    // One launch may take all that has spilled over the bus and back, at as little as 6 GB/s.
    if (budget_.device.has_watchdog && spillable - room > 4e9) return std::nullopt;
    pass.room_before_spilling = Bytes(static_cast<Index>(room));
    pass.memory = budget_.usable;
    return pass;
  }

  // With the largest tiles that fit, or else with the smallest that are worth the time.
  Pass cut_to_fit(Members members, Tiles tiles, Index stride) const {
    constexpr double most_overhead = 64;
    // Below this size, more tiles do not help reading, computing and writing to overlap.
    constexpr Index ample = Index{1} << 27;
    const Loads loads = stride > 0 ? Loads(own_window) : loads_of(members);
    double per_voxel =
        real(pass_of(members, tiles, stride).memory.count()) / voxels_in(loads(tiles));
    bool fitted = false;
    // Only the leader of a team knows the output.
    const Extent chunk = tiles.team ? Extent(1, 1, 1) : budget_.chunk;
    while (const auto cut = cut_further(tiles, loads, chunk, fitted)) {
      if (overhead(*cut, loads) > (fitted ? 1.2 : most_overhead)) break;
      tiles = *cut;
      const std::vector<Extent> extents = loads(tiles);
      // A footprint can be slow to work out.
      if (!fitted && per_voxel * voxels_in(extents) <= 1.2 * real(budget_.usable.count())) {
        const Pass pass = pass_of(members, tiles, stride);
        per_voxel = real(pass.memory.count()) / voxels_in(extents);
        fitted = fits(pass);
      }
      if (fitted && (stride > 0 || std::ranges::max(extents, {}, &Extent::count).count() <= ample))
        break;
    }
    return pass_of(members, tiles, stride);
  }

  std::optional<Pass> windowed(Members members) const {
    const Extent volume = nodes_[members[0]].extent();
    const auto is_cut = [](const Stage& stage) { return stage.halo.has_value(); };
    if (!std::ranges::all_of(stages_for(members, {volume, {1, 1, 1}}), is_cut)) return std::nullopt;
    return cut_to_fit(members, Tiles::whole(volume), 0);
  }

  // In the time for one voxel and iteration.
  double cost_of(const Pass& pass) const {
    constexpr double through_the_host = 30;
    constexpr double to_a_member = 8;
    constexpr double meeting = 1e5;
    const Tiles& tiles = pass.tiles;
    const double window = voxels_in({tiles.window()});
    const Index each =
        tiles.team != nullptr ? divide_up(tiles.count(), tiles.team->all.size) : tiles.count();
    const double exchange = tiles.team != nullptr && each == 1
                                ? to_a_member * (window - voxels_in({tiles.core})) + meeting
                                : through_the_host * window * real(each);
    return real(divide_up(nodes_[pass.root()].footprint.steps_alone, pass.stride)) *
           (real(each) * window * real(pass.stride) + exchange);
  }

  // More iterations between exchanges mean fewer transfers, but wider halos.
  Pass exchanged(NodeId id, Team* team = nullptr) const {
    const Footprint& step = nodes_[id].footprint;
    std::optional<Pass> best;
    for (Index stride = std::min<Index>(step.steps_alone, 256);; stride = divide_up(stride, 2)) {
      while (step.record_every % stride != 0) --stride;
      Tiles tiles = Tiles::whole(nodes_[id].extent());
      tiles.wraps = step.wraps;
      tiles.team = team;
      // A runner may read one voxel further as it sets out.
      for (int axis = 0; axis < 3; ++axis)
        tiles.halo[axis] = step.reach.value_or(Extent())[axis] * stride + 1;
      if (team) tiles = split_among(tiles, team->all.size);
      Pass pass = pass_of({&id, 1}, tiles, stride);
      if (!team || !fits(pass)) pass = cut_to_fit({&id, 1}, tiles, stride);
      const bool serves = fits(pass) && (team == nullptr || pass.tiles.count() > 1);
      if (serves && (!best || cost_of(pass) < cost_of(*best))) best = pass;
      if (stride == 1) return best.value_or(pass);
    }
  }

  std::optional<Pass> spanning(NodeId id) const {
    if (!budget_.team || nodes_[id].access() != Access::exchanges) return std::nullopt;
    // A GPU would lose its fused kernels, and wait for the host in every iteration.
    if (budget_.device.kind == DeviceKind::cuda && nodes_[id].footprint.steps_alone == 1 &&
        fits(uncut({&id, 1})))
      return std::nullopt;
    Pass pass = exchanged(id, budget_.team);
    return fits(pass) && pass.tiles.count() > 1 ? std::optional(std::move(pass)) : std::nullopt;
  }

  [[noreturn]] void refuse(NodeId id, const std::optional<Pass>& smallest) const {
    const bool cut = smallest && smallest->tiles.count() > 1;
    const Bytes needed = cut ? smallest->memory : uncut({&id, 1}).memory;
    if (!budget_.may_tile) {
      throw OutOfMemory("not enough memory on {}: this needs at least {}, and {} is free",
                        budget_.device.id(), to_string(needed), to_string(budget_.usable));
    }
    const std::string& why = nodes_[id].footprint.why_whole;
    const bool has_margin = !smallest && nodes_[id].footprint.margin;
    throw OutOfMemory(
        "not enough memory on {}: {} {} needs {}, and {} is available. Raise --memory if it is "
        "set{}{}, or work on a smaller part of the volume",
        budget_.device.id(), nodes_[id].name,
        cut ? "even in tiles"
            : fmt::format("cannot be tiled {}, so it", why.empty() ? "here" : why),
        needed > budget_.available ? "at least " + to_string(needed)
                                   : "more than " + to_string(budget_.available),
        to_string(budget_.available), has_margin ? ", accept --tiling independent" : "",
        budget_.device.kind == DeviceKind::cuda ? ", use --device cpu" : "");
  }

  Nodes nodes_;
  const Budget& budget_;
  std::vector<NodeId> order_;
  std::map<NodeId, Index> readers_;
};

}  // namespace

Box Stage::box_for(const Node& step, const Box& wanted) const {
  Box box{{}, result};
  for (int axis = 0; axis < 3 && halo; ++axis) {
    const Index start = wanted.corner[axis] - (*halo)[axis];
    const Index slack = step.extent()[axis] - result[axis];
    box.corner[axis] =
        step.footprint.wraps && slack > 0 ? start : std::clamp<Index>(start, 0, slack);
  }
  return box;
}

std::string Pass::describe() const {
  if (room_before_spilling) return "one piece, part of which stays in host memory";
  if (in_store) return "sweeps by the CPU, over the host's memory or a scratch file";
  if (tiles.count() == 1) return "whole";
  std::string text = fmt::format("{} tiles of {}", tiles.count(),
                                 to_string(stride > 0 ? tiles.window() : stages[0].window()));
  if (approximate) return text + ", each alone, which only approximates the whole-volume result";
  if (stride == 0) return text;
  if (tiles.team)
    text += fmt::format(", on {} ranks or devices,", std::min(tiles.count(), tiles.team->all.size));
  return text + " that exchange halos every " +
         (stride == 1 ? "iteration" : fmt::format("{} iterations", stride));
}

Plan make_plan(Nodes nodes, NodeId goal, const Budget& budget) {
  return Planner(nodes, goal, budget).plan();
}

Tiles shares_of(Nodes nodes, NodeId goal, Extent chunk, Index count) {
  const Tiles whole = Tiles::whole(nodes[goal].extent());
  Tiles tiles = whole;
  NodeId previous = 0;
  for (const NodeId id : to_compute(nodes, goal)) {
    const Node& node = nodes[id];
    const Footprint& step = node.footprint;
    if (node.access() != Access::streams || !step.reach || step.uses_position ||
        node.inputs[0].node != std::exchange(previous, id))
      return whole;
    Extent reach = *step.reach;
    // A share would not know which part of a further input is its own, so only its flat axes are
    // cut.
    for (const Node::Input& other : std::span(node.inputs).subspan(1)) {
      if (other.node == 0 || !nodes[other.node].source) return whole;
      const Extent sides = nodes[other.node].extent();
      for (int axis = 0; axis < 3; ++axis) reach[axis] += sides[axis] > 1 ? sides[axis] : 0;
    }
    if (reach == Extent()) continue;
    if (tiles.halo != Extent() && tiles.wraps != step.wraps) return whole;
    tiles.wraps = step.wraps;
    for (int axis = 0; axis < 3; ++axis) tiles.halo[axis] += reach[axis];
  }
  while (tiles.count() < count) {
    const auto cut = cut_further(tiles, own_window, chunk, true);
    if (!cut || overhead(*cut, own_window) > 2) break;
    tiles = *cut;
  }
  return tiles;
}

}  // namespace voxmill::internal::exec
