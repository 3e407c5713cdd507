#pragma once

#include <map>

#include "exec/plan.hpp"

namespace voxmill::internal::exec {

// What can be computed with no regard to the rest of a result.
struct Task {
  Index number = 0;
  Index time_point = 0;
  Index first_channel = 0;
  Index channels = 1;
  // The window is what is read, and the core what is written. Mostly both are the whole volume.
  Tile share;
};

using NextTask = std::function<std::optional<Task>()>;

// Those of one result, numbered.
struct Tasks {
  Shape shape;
  Index channels_together = 1;
  Tiles shares = Tiles::whole(shape.extent());

  Index count() const { return shape.t * (shape.c / channels_together) * shares.count(); }
  Task operator[](Index number) const;
  NextTask in_order() const;
};

struct Action {
  enum class Kind {
    fetch,     // fills a field of the stage's item with `part` of node `from`
    compute,   // runs the stage on its item, for `part` and the channels that go with it
    emit,      // hands on `part` of the stage's result
    conclude,  // takes the tables of an item whose tiles have all passed
  };

  Kind kind;
  std::size_t pass;
  std::size_t stage;
  Part part;
  // Which 16 bits of each value, where values are moved so.
  int word = 0;
  // The core of the tile.
  Box core{};
  NodeId from = 0;
  std::size_t field = 0;
  // Set if the part is in the result of this stage of the pass.
  std::optional<std::size_t> from_stage{};
  // As Need has it.
  std::optional<int> label_word{};
};

// Turns tasks into actions. It remembers what the device will hold by then, and so brings a flat
// field once for all the items that share it.
class Scheduler {
 public:
  Scheduler(const Plan& plan, int words) : plan_(plan), words_(words) {}

  std::vector<Action> actions_for(Nodes nodes, const Task& task);
  // Forgets all that it holds, but for parts of the nodes from `first_constant` on.
  void forget_changing(NodeId first_constant);

 private:
  struct Held {
    NodeId node;
    Part part;
    int word;

    friend bool operator==(const Held&, const Held&) = default;
  };
  using Demand = std::map<NodeId, std::vector<std::pair<Index, Index>>>;

  Demand demand_of(const Task& task) const;
  void add_pass(const std::vector<std::pair<Index, Index>>& items);
  void produce(std::size_t stage, Part wanted);

  const Plan& plan_;
  int words_;
  // By stage and field. A stage's result counts as the field after its last.
  std::map<std::pair<std::size_t, std::size_t>, Held> held_;
  // The share's, within which those parts are placed.
  Box window_{};
  // While a task is being scheduled.
  Nodes nodes_;
  std::vector<Action> actions_;
  Action context_{};
};

}  // namespace voxmill::internal::exec
