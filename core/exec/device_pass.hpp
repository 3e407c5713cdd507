#pragma once

#include "exec/schedule.hpp"
#include "exec/settings.hpp"

namespace voxmill::internal::exec {

// The runners of one pass with their buffers, and the item that each has.
class DevicePass {
 public:
  // `host` holds the items of a step that exchanges halos.
  DevicePass(Device& device, Device& host, const Pass& pass, Nodes nodes, Monitor& monitor);

  // Where its items and results lie.
  Device& holder() const { return holder_; }
  // Starts every runner once, so that all the memory that they will need is taken.
  void rehearse(Nodes nodes);
  // Keeps any runner from going on with what it had in the run before.
  void begin_run();

  // The buffer for a fetch to fill, which becomes that field of the stage's item.
  Field receive(const Action& fetch);
  // Makes the field that memory itself, if the stage can use it so.
  bool borrow(const Node& node, const Action& fetch, ConstField field, bool is_whole_buffer);
  // Whether the stage's runner can read or write memory that is laid out so.
  bool can_use(const Node& node, std::size_t stage, ConstField field);

  // Once its fields are filled. A channel that passes through is finished at once, and a recorded
  // state goes on from the one before.
  void start(const Node& node, const Geometry& input, const Action& compute, float fill,
             std::vector<Field> targets, const Settings& settings, Monitor& monitor);
  // Null if the stage has no step left to take.
  Runner* running(std::size_t stage) const;
  void step(const Node& node, std::size_t stage, const Settings& settings, Monitor& monitor);
  // Takes the latest iterate as the result. Throws if it overflowed.
  void finish(const Node& node, std::size_t stage, const Settings& settings);

  const Item& item(std::size_t stage) const { return states_[stage].item; }
  Runner& runner(std::size_t stage) const { return *states_[stage].runner; }
  bool passes_through(std::size_t stage) const { return states_[stage].passes_through; }
  // The stage's latest iterate, over the box that it computes.
  Channels latest(std::size_t stage) const;
  // Of a finished stage: a box of one channel.
  ConstField result(std::size_t stage, Index channel, const Box& box) const;
  bool is_tiled() const { return pass_.fed_tiles().count() > 1; }

 private:
  struct State {
    std::unique_ptr<Runner> runner;
    std::vector<Buffer> buffers;
    Item item;
    Part computed;
    bool is_current = false;
    bool in_doubt = false;
    // Which hold no NaN.
    bool reads_integers = false;
    // Of a step that records its states: where the one being computed is reached.
    std::optional<Index> last_step;
    bool passes_through = false;
    Channels result;
  };

  Field buffer(std::size_t stage, std::size_t field);
  void note_fetch(const Action& fetch, ConstField field);

  const Pass& pass_;
  Device& holder_;
  std::vector<State> states_;
};

}  // namespace voxmill::internal::exec
