#pragma once

#include "exec/graph.hpp"
#include "exec/tile_job.hpp"

namespace voxmill::internal::exec {

// Runs a program on one device, on volumes of any size. Every front end computes through it. It
// keeps its runners for as long as the inputs are alike.
class Executor {
 public:
  // The files and the settings must outlive it.
  Executor(Device& device, std::shared_ptr<const Program> program, Files& files,
           const Settings& settings);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  Device& device() const { return device_; }
  Nodes nodes() const { return graph_.nodes(); }
  const Program& program() const { return graph_.program(); }

  // Drops what was computed from the input before. With a `window`, the steps see that much of the
  // source, at each task's share. Scratch data goes in `folder`.
  void set_input(std::shared_ptr<Source> source, const std::filesystem::path& folder = {},
                 std::optional<Extent> window = std::nullopt);
  // Stands for a step's result, which is then not computed.
  void supply(StepId step, std::shared_ptr<Source> source, std::optional<Results> results);
  // Until it is called with null, the members of `team` make the same calls on the same input, and
  // share the iterative steps. Each still gets every result whole.
  void span(Team* team);
  // Drops what is known of a step, or without one of the input, and of all that rests on it.
  void invalidate(std::optional<StepId> step);

  // Computes whatever the shape of a step's result depends on. Throws if a step does not suit what
  // it is given.
  const Node& settle(StepId step, Monitor& monitor);
  // For a settled step whose result goes to `sink`, which may be null. Where memory is short, or
  // with `prove`, it takes the memory at once. Throws OutOfMemory.
  const Plan& plan(StepId step, const Sink* sink, Monitor& monitor, bool prove = false);

  // Sets out to compute a step. A result that is had already is copied at once.
  void begin(StepId step, std::shared_ptr<Sink> sink, Monitor& monitor, Assignment assignment = {});
  // Does a bounded piece of work: at most, it brings one item and starts it, or takes one iteration
  // and hands on the result. False once the step is done, and its tables are in its node.
  bool advance(Monitor& monitor);
  // Both, to the end.
  const Node& run(StepId step, std::shared_ptr<Sink> sink, Monitor& monitor,
                  Assignment assignment = {});
  // Computes a step into host memory or a scratch file, from which later steps then read it.
  const Node& keep(StepId step, Monitor& monitor);
  Value value_of(StepId step, std::size_t output, Monitor& monitor);

  // What has been chosen for the input so far, from the `first` on, if the settings keep that.
  std::vector<Row> choices(std::size_t first = 0);

  // Null if nothing is planned.
  const TileJob* job() const { return job_.get(); }
  // Frees the device's memory.
  void forget();

 private:
  // What a plan and its runners depend on.
  struct Purpose {
    std::vector<std::tuple<NodeId, std::shared_ptr<const Operation>, Geometry>> nodes;
    Extent chunk;
    int words = 1;

    friend bool operator==(const Purpose&, const Purpose&) = default;
  };

  void stop();
  void collect_choices();
  Bytes granted() const;
  int words_for(const Node& goal, const Sink* sink, Monitor& monitor) const;
  Purpose purpose_of(NodeId goal, Extent chunk, int words) const;
  Budget budget_for(const Purpose& purpose);
  void agree_on(const Plan& plan) const;
  void make_job(NodeId goal, const Purpose& purpose, bool prove, Monitor& monitor);
  void keep_ahead_of(StepId step, Monitor& monitor);
  bool survey(NodeId goal, Monitor& monitor);
  VolumeArgument whole(NodeId id, Monitor& monitor);
  void copy(Source& source, Sink& sink, Monitor& monitor) const;

  Device& device_;
  std::optional<Bytes> own_limit_ = device_.ledger().limit;
  const Settings& settings_;
  Graph graph_;
  std::vector<std::vector<StepId>> users_;
  Team* team_ = nullptr;
  StoreRoom room_;
  std::unique_ptr<Device> host_ = open_host_store(room_);
  // Whether a binding or a result has come from the input's values.
  bool used_values_ = false;
  // Whether the graph has changed since the job was found to suit it.
  bool rebound_ = true;
  Purpose purpose_;
  // What --memory would have to be for the latest budget.
  Bytes granted_;
  std::vector<Choice> choices_;
  std::optional<NodeId> running_;
  std::unique_ptr<TileJob> job_;
};

// The last step's volume or table, from a volume in host memory. The input may be null if no step
// reads it.
Value evaluate(Device& device, std::shared_ptr<const Program> program, Files& files,
               VolumeArgument input, const Settings& settings, Monitor& monitor);

// The same for one operation that gives a volume.
VolumeArgument apply(Device& device, std::string_view operation, const Arguments& arguments,
                     VolumeArgument input, const Settings& settings, Monitor& monitor);

}  // namespace voxmill::internal::exec
