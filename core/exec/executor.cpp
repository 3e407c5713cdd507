#include "exec/executor.hpp"

#include <algorithm>
#include <set>

#include "base/parallel.hpp"
#include "exec/inputs.hpp"
#include "exec/words.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::exec {
namespace {

Bytes share_of(Bytes bytes, double share) {
  return Bytes(static_cast<Index>(static_cast<double>(bytes.count()) * share));
}

// What reading and writing leave of the host's memory. Large chunks take more than their share.
Bytes left_by_files(Bytes memory, Nodes nodes) {
  Bytes chunk;
  for (const Node& node : nodes) {
    if (node.source && !node.source->in_memory() && node.source->header() != nullptr)
      chunk = std::max(chunk, node.source->header()->chunk_size());
  }
  const Bytes excess = chunk * 4 - std::max(share_of(memory, 0.125), mebibytes(4));
  return share_of(memory, 0.75) - std::clamp(excess, Bytes(), share_of(memory, 0.375));
}

bool holds_for_all(Team* team, bool own) {
  if (team == nullptr) return own;
  return std::ranges::all_of(team->gather(std::array{own ? 1.0 : 0.0}),
                             [](const std::vector<double>& theirs) { return theirs[0] > 0; });
}

Extent chunk_of(const Sink* sink) {
  return sink ? shape_of(sink->traversal().chunk).extent() : Extent(1, 1, 1);
}

}  // namespace

Executor::Executor(Device& device, std::shared_ptr<const Program> program, Files& files,
                   const Settings& settings)
    : device_(device), settings_(settings), graph_(std::move(program), files) {
  span(nullptr);
}

void Executor::span(Team* team) {
  forget();
  // What one member has kept from an earlier file, the others would compute without it.
  if (std::exchange(team_, team) != team) {
    for (StepId step = 0; step < program().size(); ++step) graph_.unbind(step);
    choices_.clear();
  }
  // A CPU that has to tile has no memory to spare.
  const bool has_room = is_gpu(device_) || (team != nullptr && !settings_.memory);
  room_.most_in_memory = Bytes(has_room ? total_host_memory().count() / settings_.host_sharers : 0);
}

Executor::~Executor() {
  if (settings_.may_tile) device_.ledger().limit = own_limit_;
}

void Executor::forget() {
  running_.reset();
  job_.reset();
}

void Executor::stop() {
  if (std::exchange(running_, std::nullopt)) job_->abandon();
}

void Executor::set_input(std::shared_ptr<Source> source, const std::filesystem::path& folder,
                         std::optional<Extent> window) {
  stop();
  room_.folder = folder;
  if (graph_.set_input(std::move(source), window) || used_values_) invalidate(std::nullopt);
  used_values_ = false;
  std::erase_if(choices_, [&](const Choice& choice) { return !graph_[choice.node].source; });
}

void Executor::collect_choices() {
  if (job_) std::ranges::move(job_->take_choices(), std::back_inserter(choices_));
}

std::vector<Row> Executor::choices(std::size_t first) {
  collect_choices();
  std::vector<Row> rows;
  for (const auto& [node, row] : std::span(choices_).subspan(first)) {
    rows.push_back({{"step", static_cast<Index>(node)}, {"op", graph_[node].name}});
    rows.back().insert(rows.back().end(), row.begin(), row.end());
  }
  return rows;
}

void Executor::supply(StepId step, std::shared_ptr<Source> source, std::optional<Results> results) {
  if (graph_.is_bound(step)) invalidate(step);
  graph_.supply(step, std::move(source), std::move(results));
}

void Executor::invalidate(std::optional<StepId> step) {
  stop();
  rebound_ = true;
  const std::vector<bool> outdated = program().dependents(step);
  for (StepId other = 0; other < outdated.size(); ++other) {
    if (outdated[other] || other == step) graph_.unbind(other);
  }
}

// NOLINTBEGIN(misc-no-recursion): a step that is computed first has all its inputs settled already
const Node& Executor::settle(StepId step, Monitor& monitor) {
  if (graph_.is_bound(step)) return graph_[Graph::node_of(step)];
  rebound_ = true;
  const Graph::ValueOf value = [&](NodeId id, std::size_t output) -> Value {
    used_values_ = true;
    const bool is_step = id != Graph::input && id <= program().size();
    return is_step ? value_of(id - 1, output, monitor) : whole(id, monitor);
  };
  Tee both(monitor, settings_.set_up_messages.get());
  const Graph::StudyOf study = [&](const Node& node) {
    used_values_ = true;
    std::vector<std::shared_ptr<Source>> sources;
    for (const Node::Input& input : node.inputs) {
      if (!graph_[input.node].source) keep(input.node - 1, monitor);
      sources.push_back(graph_[input.node].source);
    }
    forget();
    const auto inputs = inputs_from(std::move(sources), settings_.replace_nan);
    inputs->room = granted();
    return node.operation->study(device_, inputs, both);
  };
  for (const StepId next : program().order(step, [&](StepId one) { return graph_.is_bound(one); }))
    graph_.bind(next, value, study, both);
  return graph_[Graph::node_of(step)];
}

const Node& Executor::keep(StepId step, Monitor& monitor) {
  const Node& node = settle(step, monitor);
  if (node.source || (!node.gives_volume && node.results)) return node;
  used_values_ = true;
  if (!node.gives_volume) return run(step, nullptr, monitor);
  const StoreRoom room{std::max(room_.most_in_memory, settings_.buffer_allowance()), room_.folder};
  const auto kept = std::make_shared<Source>(node.geometry(), node.exact, room);
  run(step, std::make_shared<ArraySink>(Array{kept->stored()}), monitor);
  graph_[Graph::node_of(step)].source = kept;
  rebound_ = true;
  return node;
}

Value Executor::value_of(StepId step, std::size_t output, Monitor& monitor) {
  const NodeId id = Graph::node_of(step);
  if (program()[step].type->kind_of(output) == ValueKind::volume) {
    keep(step, monitor);
    return whole(id, monitor);
  }
  if (!settle(step, monitor).results) keep(step, monitor);
  return graph_[id].results.value_or(Results()).values.at(output);
}

// Keeps the steps that another branch would compute again, and those whose results are merged with
// labels, since they have words only on the host.
void Executor::keep_ahead_of(StepId step, Monitor& monitor) {
  if (program().size() == 1) return;
  const NodeId goal = Graph::node_of(step);
  const std::vector<NodeId> order = to_compute(nodes(), goal);
  const std::set<NodeId> own(order.begin(), order.end());
  if (users_.empty()) users_ = program().users();
  std::vector<StepId> wanted;
  for (const NodeId id : order) {
    const Footprint& used = nodes()[id].footprint;
    const auto needs_it_kept = [&](StepId user) {
      const Node& node = nodes()[Graph::node_of(user)];
      if (!own.contains(Graph::node_of(user))) return !node.source && !node.results;
      const bool meets_labels =
          used.moves_values ? label_type(nodes(), node).has_value() : is_wide(node.exact);
      // A runner that records has to stay on the device from one time point to the next.
      return meets_labels || node.footprint.records > 1 || used.records > 1;
    };
    if (id != goal && std::ranges::any_of(users_[id - 1], needs_it_kept)) wanted.push_back(id - 1);
  }
  for (const StepId ahead : wanted) keep(ahead, monitor);
}

// Reads the values on which a reach depends. Says whether there were any.
bool Executor::survey(NodeId goal, Monitor& monitor) {
  bool any = false;
  for (const NodeId id : to_compute(graph_.nodes(), goal)) {
    Footprint& step = graph_[id].footprint;
    if (!step.survey || step.reach) continue;
    const NodeId input = graph_[id].inputs.at(step.survey->input).node;
    if (!graph_[input].source) keep(input - 1, monitor);
    Source& source = *graph_[input].source;
    if (source.on_gpu) continue;
    std::vector<Statistics> channels =
        source.channel_statistics(settings_.buffer_allowance(), monitor);
    if (const auto value = settings_.replace_nan; value && input == Graph::input) {
      for (Statistics& channel : channels) channel.merge({*value, *value});
    }
    step.reach = step.survey->reach(channels);
    used_values_ = any = true;
  }
  return any;
}

Budget Executor::budget_for(const Purpose& purpose) {
  const Bytes held = device_.ledger().in_use();
  granted_ = granted();
  const Bytes available =
      settings_.may_tile && !is_gpu(device_) ? left_by_files(granted_, nodes()) : granted_;
  const Bytes limit = own_limit_ ? std::min(available, *own_limit_ - held) : available;
  if (settings_.may_tile) device_.ledger().limit = held + limit;
  // On a GPU, words are joined in the host's memory.
  const Index spares = purpose.words > 1 && !is_gpu(device_) ? purpose.words / 2 : 0;
  Budget budget{limit,         limit, device_.info(), settings_.tiling, settings_.may_tile,
                purpose.chunk, spares};
  if (settings_.may_tile && is_gpu(device_))
    budget.spill_room = Bytes(available_host_memory().count() / 2 / settings_.host_sharers);
  if (!is_gpu(device_)) budget.threads = thread_count();
  if (team_ == nullptr) return budget;
  budget.team = team_;
  const std::array own{static_cast<double>(limit.count()), static_cast<double>(budget.threads)};
  for (const std::vector<double>& theirs : team_->gather(own)) {
    budget.usable = std::min(budget.usable, Bytes(static_cast<Index>(theirs[0])));
    budget.threads = std::max(budget.threads, static_cast<Index>(theirs[1]));
  }
  return budget;
}

void Executor::agree_on(const Plan& plan) const {
  if (team_ == nullptr) return;
  std::string purpose = "how to cut the volume:";
  for (const Pass& pass : plan) {
    if (pass.tiles.team)
      purpose += fmt::format(" {} {} {}", pass.root(), to_string(pass.tiles.core), pass.describe());
  }
  team_->together(purpose, [] { return ""; });
}

void Executor::make_job(NodeId goal, const Purpose& purpose, bool prove, Monitor& monitor) {
  forget();
  Budget budget = budget_for(purpose);
  const auto made_room = [&] {
    const bool made = settings_.make_room && settings_.make_room();
    if (made) budget = budget_for(purpose);
    return made;
  };
  while (true) {
    Plan plan;
    try {
      plan = make_plan(graph_.nodes(), goal, budget);
    } catch (const OutOfMemory&) {
      if (made_room()) continue;
      if (!(settings_.may_tile && survey(goal, monitor)) && !graph_.make_leaner(goal, monitor))
        throw;
      forget();
      continue;
    }
    const Bytes most = std::ranges::max(plan, {}, &Pass::memory).memory;
    const bool is_tight = most * 4 > budget.available;
    if ((is_tight || !is_resident(plan)) && made_room()) continue;
    agree_on(plan);
    auto job =
        std::make_unique<TileJob>(device_, *host_, std::move(plan), purpose.words, settings_);
    device_.ledger().reset_peak();
    try {
      if (settings_.may_tile && (prove || is_tight)) job->rehearse(graph_.nodes(), monitor);
    } catch (const OutOfMemory&) {
      if (budget.usable * 20 < budget.available) throw;
      job.reset();
    }
    if (holds_for_all(team_, job != nullptr)) {
      job_ = std::move(job);
      return;
    }
    // Members may have different plans for the steps that they do not share.
    budget.usable = share_of(team_ ? budget.usable : most, 0.85);
  }
}

const Plan& Executor::plan(StepId step, const Sink* sink, Monitor& monitor, bool prove) {
  const NodeId goal = Graph::node_of(step);
  const Extent chunk = chunk_of(sink);
  const int words = words_for(graph_[goal], sink, monitor);
  const bool same_job = job_ && team_ == nullptr && job_->plan().back().root() == goal &&
                        purpose_.chunk == chunk && purpose_.words == words;
  if (!same_job || rebound_) {
    const Purpose purpose = purpose_of(goal, chunk, words);
    if (!same_job || purpose != purpose_) {
      if (team_ != nullptr) survey(goal, monitor);
      make_job(goal, purpose, prove, monitor);
      purpose_ = purpose_of(goal, chunk, words);
    }
  }
  rebound_ = false;
  return job_->plan();
}

void Executor::begin(StepId step, std::shared_ptr<Sink> sink, Monitor& monitor,
                     Assignment assignment) {
  stop();
  const Node& node = settle(step, monitor);
  if (node.source && sink) copy(*node.source, *sink, monitor);
  if (node.source || !node.operation) return;
  if (!assignment.next) keep_ahead_of(step, monitor);
  for (const Pass& pass : plan(step, sink.get(), monitor)) {
    if (pass.tiles.count() == 1 && !pass.room_before_spilling && !pass.in_store) continue;
    const std::string text =
        fmt::format("{} {}runs in {}", graph_[pass.stages[0].node].name,
                    pass.tiles.team ? "" : "does not fit in memory, and ", pass.describe());
    pass.approximate ? monitor.warning(text) : monitor.notice(text);
    if (pass.approximate && settings_.keeps_choices)
      choices_.push_back({pass.root(), {{"memory", granted_.count()}, {"tiles", pass.describe()}}});
  }
  running_ = Graph::node_of(step);
  job_->begin(graph_.nodes(), program().size() + 1, std::move(sink), std::move(assignment));
}

const Node& Executor::run(StepId step, std::shared_ptr<Sink> sink, Monitor& monitor,
                          Assignment assignment) {
  begin(step, std::move(sink), monitor, std::move(assignment));
  while (advance(monitor)) {
  }
  return graph_[Graph::node_of(step)];
}
// NOLINTEND(misc-no-recursion)

bool Executor::advance(Monitor& monitor) {
  if (!running_) return false;
  try {
    if (job_->advance(monitor)) return true;
  } catch (...) {
    forget();
    throw;
  }
  Node& node = graph_[*running_];
  running_.reset();
  collect_choices();
  if (node.reduces) {
    node.results = job_->results();
    used_values_ = true;
  }
  return false;
}

Bytes Executor::granted() const {
  if (!is_gpu(device_)) return settings_.host_memory();
  // The driver needs some for kernels and plans.
  const Bytes free =
      share_of(device_.free_memory(), 0.97 / static_cast<double>(settings_.gpu_sharers));
  return std::min(settings_.memory.value_or(free), free);
}

int Executor::words_for(const Node& goal, const Sink* sink, Monitor& monitor) const {
  if (!sink || !is_wide(sink->dtype) || !is_wide(goal.exact)) return 1;
  if (settings_.replace_nan && !is_integer(goal.exact)) return 1;
  if (sink->array() && sink->array()->gpu && sink->dtype != goal.exact) {
    monitor.warning(fmt::format(
        "values pass through float32, which rounds those above 2^24. A result of {} keeps them",
        name_of(goal.exact)));
    return 1;
  }
  return words_in(goal.exact);
}

Executor::Purpose Executor::purpose_of(NodeId goal, Extent chunk, int words) const {
  const Nodes nodes = graph_.nodes();
  Purpose purpose{{}, chunk, words};
  for (const NodeId id : to_compute(nodes, goal)) {
    const Footprint& step = nodes[id].footprint;
    for (const Node::Input& input : nodes[id].inputs) {
      Geometry geometry = nodes[input.node].geometry();
      if (!step.uses_position) geometry.origin = {};
      geometry.channel_names.clear();
      geometry.seconds_per_time_point.reset();
      // A reach that was surveyed holds for no other input.
      purpose.nodes.emplace_back(
          input.node, step.survey && step.reach ? nullptr : nodes[id].operation, geometry);
    }
  }
  return purpose;
}

VolumeArgument Executor::whole(NodeId id, Monitor& monitor) {
  Source& source = *graph_[id].source;
  const bool replaces = id == Graph::input && settings_.replace_nan && !is_integer(source.dtype());
  if (source.volume() && !replaces) return source.volume();
  auto volume = std::make_shared<Volume>(source.geometry(), source.dtype());
  const Shape& shape = volume->shape();
  if (source.on_gpu) {
    const Buffer buffer = device_.allocate(shape.extent());
    for (Index i = 0; i < shape.t * shape.c; ++i) {
      const ConstStridedView from = source.view(i / shape.c, i % shape.c);
      const StridedView to = volume->view(i / shape.c, i % shape.c);
      const int words = words_in(source.dtype());
      for (int word = 0; word < words; ++word) {
        device_.gather(words > 1 ? word_of(from, word) : from, buffer);
        device_.download(buffer, words > 1 ? word_of(to, word) : to);
      }
    }
  } else {
    for_each_piece(shape, source.dtype(), source.traversal(), "reading", monitor,
                   [&](const Region& piece) { source.read(block_of(*volume).crop(piece)); });
  }
  if (replaces) screen_not_finite(block_of(*volume), settings_.replace_nan, source.dtype());
  return volume;
}

void Executor::copy(Source& source, Sink& sink, Monitor& monitor) const {
  const Array* array = sink.array();
  if (!array || !array->gpu) {
    source.stream(settings_.buffer_allowance(), monitor,
                  [&](const ConstBlock& block) { sink.put(block); });
    return;
  }
  const Shape& shape = source.geometry().shape;
  const Buffer buffer = device_.allocate(shape.extent());
  for (Index i = 0; i < shape.t * shape.c; ++i) {
    device_.upload(source.view(i / shape.c, i % shape.c), buffer);
    sink.put(device_, buffer, Region::of(i / shape.c, i % shape.c, {{}, shape.extent()}));
  }
}

Value evaluate(Device& device, std::shared_ptr<const Program> program, Files& files,
               VolumeArgument input, const Settings& settings, Monitor& monitor) {
  const StepId last = program->last();
  Executor executor(device, std::move(program), files, settings);
  if (input) executor.set_input(std::make_shared<Source>(std::move(input)));
  const Node& node = executor.settle(last, monitor);
  if (!node.gives_volume) return executor.value_of(last, 0, monitor);
  if (!node.source) executor.plan(last, nullptr, monitor);
  auto result = std::make_shared<Volume>(node.geometry(), node.usual);
  executor.run(last, std::make_shared<ArraySink>(Array{block_of(*result)}), monitor);
  return result;
}

VolumeArgument apply(Device& device, std::string_view operation, const Arguments& arguments,
                     VolumeArgument input, const Settings& settings, Monitor& monitor) {
  Files files;
  return std::get<VolumeArgument>(
      evaluate(device, Program::of(operation_named(operation), arguments, files, monitor), files,
               std::move(input), settings, monitor));
}

}  // namespace voxmill::internal::exec
