#pragma once

#include "exec/device_pass.hpp"
#include "exec/feed.hpp"
#include "exec/sink.hpp"

namespace voxmill::internal::exec {

// Which tasks of a result are to be done, where that is not all of them in order.
struct Assignment {
  std::optional<Tasks> tasks;
  NextTask next;
  std::function<void(const Task&)> after_task;
};

// Something that was settled for the user, and bears on a step's result.
struct Choice {
  NodeId node;
  Row row;
};

// Carries out a plan. It keeps its runners, with their plans and spectra, from one run to the next.
class TileJob {
 public:
  // With more than one of `words`, values are moved that way.
  TileJob(Device& device, Device& host, Plan plan, int words, const Settings& settings);

  const Plan& plan() const { return plan_; }
  // Proves the plan by taking the memory. Throws OutOfMemory.
  void rehearse(Nodes nodes, Monitor& monitor);

  // The nodes must stay as they are until the run ends. Those from `first_constant` on are the same
  // in every run. Without a sink, the result stays with its runner.
  void begin(Nodes nodes, NodeId first_constant, std::shared_ptr<Sink> sink, Assignment assignment);
  // Goes on until a runner has started or taken a step. False once all is done.
  bool advance(Monitor& monitor);
  // Ends a run before it is done.
  void abandon();

  // The goal's runner and latest iterate. Only for a plan of one pass.
  DevicePass& pass() const { return *pass_; }
  // The goal's tables and transforms so far, by output.
  const Results& results() const { return results_; }
  // Those since it was last asked, if the settings keep them.
  std::vector<Choice> take_choices() { return std::exchange(choices_, {}); }
  double seconds_waited() const { return waited_; }

 private:
  DevicePass& enter(std::size_t pass, Monitor& monitor);
  const Node& node_of(const Action& action) const;
  bool notes_input() const;
  bool take_task();
  void fetch(const Action& action);
  bool lend(const Action& action);
  void load(const Action& action, Field target);
  void start(const Action& action, Monitor& monitor);
  void step(const Action& action, Runner& runner, Monitor& monitor);
  void note_choice(const Action& action);
  void emit(const Action& action);
  void put(ConstField result, const Region& region, int word);
  void conclude(const Action& action);

  Device& device_;
  Device& host_;
  Plan plan_;
  int words_;
  const Settings& settings_;
  Scheduler scheduler_{plan_, words_};
  std::unique_ptr<DevicePass> pass_;
  std::size_t pass_index_ = 0;

  // Of the run under way.
  Nodes nodes_;
  std::shared_ptr<Sink> sink_;
  Assignment assignment_;
  Tasks tasks_;
  ScheduledTask task_;
  std::size_t next_action_ = 0;
  bool started_ = false;
  // How many of the task's computations there are, and how many are done.
  Index computes_ = 0;
  Index computed_ = 0;
  // What earlier passes left: by node, and then by time point, channel and word.
  std::map<NodeId, std::map<std::array<Index, 3>, Buffer>> waiting_;
  Scratch joined_;
  Results results_;
  std::vector<Choice> choices_;
  double waited_ = 0;
  std::unique_ptr<Feed> feed_;
};

}  // namespace voxmill::internal::exec
