#include "exec/tile_job.hpp"

#include <algorithm>

#include "backend/field_tools.hpp"
#include "exec/graph.hpp"
#include "exec/guards.hpp"
#include "exec/words.hpp"

namespace voxmill::internal::exec {
namespace {

[[noreturn]] void refuse_gpu_array(const Device& device) {
  throw OutOfMemory(
      "not enough memory on {} to do this in one piece, and arrays on a GPU are not tiled. Free "
      "some, or pass arrays in host memory",
      device.info().id());
}

}  // namespace

TileJob::TileJob(Device& device, Device& host, Plan plan, int words, const Settings& settings)
    : device_(device), host_(host), plan_(std::move(plan)), words_(words), settings_(settings) {}

DevicePass& TileJob::enter(std::size_t pass, Monitor& monitor) {
  if (pass_ && pass_index_ == pass) return *pass_;
  pass_.reset();
  for (const NodeId id : plan_[pass_index_].last_reads) waiting_.erase(id);
  pass_index_ = pass;
  Tee both(monitor, settings_.set_up_messages.get());
  pass_ = std::make_unique<DevicePass>(device_, host_, plan_[pass], nodes_, both);
  return *pass_;
}

void TileJob::rehearse(Nodes nodes, Monitor& monitor) {
  nodes_ = nodes;
  // Backwards, so that the first pass is left ready.
  for (std::size_t pass = plan_.size(); pass-- > 0;) enter(pass, monitor).rehearse(nodes);
}

const Node& TileJob::node_of(const Action& action) const {
  return nodes_[plan_[action.pass].stages[action.stage].node];
}

// Whether the tiles' cores of the input are each read once, as all steps keep its grid.
bool TileJob::notes_input() const {
  NodeId previous = Graph::input;
  for (const Pass& pass : plan_) {
    for (const Stage& stage : pass.stages) {
      const Node& node = nodes_[stage.node];
      if (node.footprint.needs || node.inputs[0].node != std::exchange(previous, stage.node) ||
          std::ranges::count(std::span(node.inputs).subspan(1), Graph::input, &Node::Input::node) >
              0)
        return false;
    }
  }
  return nodes_[Graph::input].source->noted == 0 && tasks_.shares.count() == 1;
}

void TileJob::begin(Nodes nodes, NodeId first_constant, std::shared_ptr<Sink> sink,
                    Assignment assignment) {
  nodes_ = nodes;
  sink_ = std::move(sink);
  assignment_ = std::move(assignment);
  const NodeId goal = plan_.back().root();
  tasks_ = assignment_.tasks ? *assignment_.tasks
                             : Tasks{nodes[goal].geometry().shape, channels_together(nodes, goal)};
  task_ = {};
  next_action_ = 0;
  started_ = false;
  results_ = {};
  scheduler_.forget_changing(first_constant);
  if (pass_) pass_->begin_run();

  bool reads_files = false;
  bool uses_gpu_array = sink_ && sink_->array() != nullptr && sink_->array()->gpu;
  for (const Pass& pass : plan_) {
    for (const NodeId id : pass.last_reads) {
      const auto& source = nodes[id].source;
      reads_files = reads_files || (source && !source->in_memory());
      uses_gpu_array = uses_gpu_array || (source && source->on_gpu);
    }
  }
  if (uses_gpu_array &&
      (plan_.size() > 1 || plan_[0].tiles.count() > 1 || plan_[0].is_held_by_host()))
    refuse_gpu_array(device_);
  auto next = [this, draw = assignment_.next
                                ? assignment_.next
                                : tasks_.in_order()]() -> std::optional<ScheduledTask> {
    const std::optional<Task> task = draw();
    if (!task) return std::nullopt;
    return ScheduledTask{*task, scheduler_.actions_for(nodes_, *task)};
  };
  feed_ = std::make_unique<Feed>(nodes, std::move(next), reads_files, reads_files && notes_input(),
                                 reads_files ? settings_.buffer_allowance() : Bytes());
}

void TileJob::abandon() {
  feed_.reset();
  sink_.reset();
  scheduler_.forget_changing(std::numeric_limits<NodeId>::max());
}

bool TileJob::take_task() {
  if (!task_.actions.empty() && assignment_.after_task) assignment_.after_task(task_.task);
  waiting_.clear();
  next_action_ = 0;
  task_ = feed_->next_task().value_or(ScheduledTask());
  computes_ = std::ranges::count(task_.actions, Action::Kind::compute, &Action::kind);
  computed_ = 0;
  if (!task_.actions.empty()) return true;
  waited_ = feed_->seconds_waited();
  feed_.reset();
  sink_.reset();
  return false;
}

bool TileJob::advance(Monitor& monitor) {
  for (bool worked = false;; ++next_action_) {
    if (next_action_ == task_.actions.size() && (!feed_ || !take_task())) return false;
    const Action& action = task_.actions[next_action_];
    const bool hands_on =
        action.kind == Action::Kind::emit || action.kind == Action::Kind::conclude;
    if (worked && !hands_on) return true;
    if (!worked) monitor.throw_if_cancelled();
    DevicePass& pass = enter(action.pass, monitor);
    if (action.kind == Action::Kind::fetch) fetch(action);
    if (action.kind == Action::Kind::emit) emit(action);
    if (action.kind == Action::Kind::conclude) conclude(action);
    if (action.kind != Action::Kind::compute) continue;

    if (!std::exchange(started_, true)) {
      start(action, monitor);
      return true;
    }
    if (Runner* runner = pass.running(action.stage)) step(action, *runner, monitor);
    if (pass.running(action.stage) != nullptr) return true;
    pass.finish(node_of(action), action.stage, settings_);
    if (settings_.keeps_choices) note_choice(action);
    ++computed_;
    started_ = false;
    worked = true;
  }
}

void TileJob::fetch(const Action& action) {
  Device& holder = pass_->holder();
  const auto& [t, c, box] = action.part;
  const Node& from = nodes_[action.from];
  const Node& node = node_of(action);
  if (!lend(action)) {
    const Field target = pass_->receive(action);
    if (action.from_stage) {
      for (const auto& [part, offset] : parts_of(box, from.extent()))
        holder.copy(pass_->result(*action.from_stage, c, part), target.crop({offset, part.extent}));
    } else if (from.source) {
      load(action, target);
    } else {
      upload_window(holder, waiting_.at(action.from).at({t, c, action.word}), box.corner, target);
    }
  }
  const Footprint& footprint = node.footprint;
  if (settings_.check_finite && !footprint.needs &&
      std::cmp_greater_equal(action.field, footprint.item_inputs)) {
    const Index input =
        1 + (static_cast<Index>(action.field) - footprint.item_inputs) / footprint.item_others;
    check_other_input(holder, pass_->item(action.stage).channels[action.field],
                      node.inputs.at(input).name,
                      box.extent.count() < from.geometry().shape.count());
  }
}

// Saves a copy where the field can be the memory that holds the part already.
bool TileJob::lend(const Action& action) {
  const auto& [t, c, box] = action.part;
  const Node& node = node_of(action);
  const Node& from = nodes_[action.from];
  if (node.footprint.wraps && box.extent != from.extent()) return false;
  if (action.from_stage) {
    // A later fetch may replace that result, and so may any while a channel only passes through.
    const bool is_last = action.field + 1 == pass_->item(action.stage).channels.size();
    return is_last && node.footprint.passes_through.empty() &&
           pass_->borrow(node, action, pass_->result(*action.from_stage, c, box), false);
  }
  const bool changes =
      words_ > 1 || action.label_word || (action.from == Graph::input && settings_.replace_nan);
  if (!from.source || from.source->lending == Source::Lending::never || changes) return false;
  if (pass_->is_tiled()) return false;
  const auto field = as_field<const float>(from.source->view(t, c).crop(box));
  const bool is_buffer =
      from.source->lending == Source::Lending::whole_buffers && box.extent == from.extent();
  return field && pass_->borrow(node, action, *field, is_buffer);
}

void TileJob::load(const Action& action, Field target) {
  Device& holder = pass_->holder();
  const bool on_gpu = nodes_[action.from].source->on_gpu;
  const DType exact = nodes_[plan_.back().root()].exact;
  Index clipped = 0;
  Scratch widened;
  feed_->deliver(task_.task, action, [&](ConstStridedView view, Point offset) {
    const Field part = target.crop({offset, view.extent});
    if (words_ > 1 && view.dtype != exact) {
      if (on_gpu)
        throw UsageError("to stay exact, an array on a GPU must be {} here. Convert it first",
                         name_of(exact));
      const StridedView copy =
          widened.block(exact, Region::of(0, 0, {{}, view.extent})).stack(0, 0);
      copy_converting(view, copy);
      view = copy;
    }
    if (words_ > 1 || action.label_word)
      view = word_of(view, action.label_word.value_or(action.word));
    if (const auto field = on_gpu ? as_field<const float>(view) : std::nullopt) {
      holder.copy(*field, part);
    } else {
      clipped += on_gpu ? holder.gather(view, part) : holder.upload(view, part);
    }
  });
  const auto& inputs = node_of(action).inputs;
  check_conversion(clipped, std::ranges::find(inputs, action.from, &Node::Input::node)->name);
  if (action.from == Graph::input && settings_.replace_nan)
    replace_not_finite(holder, target, *settings_.replace_nan);
}

void TileJob::start(const Action& action, Monitor& monitor) {
  const Node& node = node_of(action);
  std::vector<Field> targets;
  if (sink_ && sink_->lends && !pass_->is_tiled() && words_ == 1 &&
      node.footprint.record_every == 0 && &node == &nodes_[plan_.back().root()]) {
    for (Index i = 0; i < node.footprint.item_outputs; ++i) {
      const auto field = as_field<float>(
          sink_->array()->block.stack(action.part.time_point, action.part.channel + i));
      // A runner may write into the padding of a row, which here would be the caller's.
      if (field && field->row_stride == field->extent.x &&
          (node.footprint.takes_any_target || pass_->can_use(node, action.stage, *field)))
        targets.push_back(*field);
    }
    if (std::ssize(targets) < node.footprint.item_outputs) targets.clear();
  }
  const double fill = node.footprint.fill;
  pass_->start(node, nodes_[node.inputs[0].node].geometry(), action,
               words_ > 1 ? word_of(fill, nodes_[plan_.back().root()].exact, action.word)
                          : static_cast<float>(fill),
               std::move(targets), settings_, monitor);
}

void TileJob::step(const Action& action, Runner& runner, Monitor& monitor) {
  pass_->step(node_of(action), action.stage, settings_, monitor);
  if (settings_.after_step) {
    const Pass& pass = plan_[action.pass];
    const bool is_whole = pass.tiles.count() == 1 && !pass.is_held_by_host();
    settings_.after_step({pass_->item(action.stage), runner, is_whole ? &device_ : nullptr});
  }
  const auto within = [](double part, auto done, auto all) {
    return (static_cast<double>(done) + part) / static_cast<double>(all);
  };
  const double of_item = node_of(action).footprint.record_every > 0
                             ? 0
                             : within(0, runner.steps_done(), runner.step_limit());
  const double of_task = within(of_item, computed_, computes_);
  monitor.progress("computing", within(of_task, task_.task.number, tasks_.count()));
}

void TileJob::note_choice(const Action& action) {
  if (pass_->passes_through(action.stage)) return;
  Row row = pass_->runner(action.stage).chosen();
  if (row.empty()) return;
  const Item& item = pass_->item(action.stage);
  Row place{{"time_point", item.time_point}, {"channel", item.first_channel}};
  if (pass_->is_tiled())
    place.emplace_back("tile", std::vector{item.origin.z, item.origin.y, item.origin.x});
  row.insert(row.begin(), place.begin(), place.end());
  choices_.push_back({plan_[action.pass].stages[action.stage].node, std::move(row)});
}

void TileJob::emit(const Action& action) {
  const auto& [t, c, core] = action.part;
  if (action.pass + 1 < plan_.size()) {
    const NodeId id = plan_[action.pass].root();
    Buffer& whole = waiting_[id][{t, c, action.word}];
    if (!whole) whole = host_.allocate(nodes_[id].extent());
    download_box(pass_->holder(), pass_->result(action.stage, c, core), whole, core.corner);
    return;
  }
  // Of a share, only its own core is written.
  const Point shift = task_.task.share.window.corner;
  const Region region = overlap(Region::of(t, c, {core.corner + shift, core.extent}),
                                Region::of(t, c, task_.task.share.core));
  if (!sink_ || region.count() == 0) return;
  put(pass_->result(action.stage, c, {region.box().corner - shift, region.box().extent}), region,
      action.word);
}

void TileJob::put(ConstField result, const Region& region, int word) {
  Device& holder = pass_->holder();
  if (words_ == 1) {
    sink_->put(holder, result, region);
    return;
  }
  const DType exact = nodes_[plan_.back().root()].exact;
  const Array* array = sink_->dtype == exact ? sink_->array() : nullptr;
  const Block block = array ? array->block.crop(region) : joined_.block(exact, region);
  const StridedView view = word_of(block.stack(region.start[axis_t], region.start[axis_c]), word);
  array && array->gpu ? holder.scatter(result, view) : holder.download(result, view);
  if (!array && word + 1 == words_) sink_->put(block);
}

void TileJob::conclude(const Action& action) {
  const Node& node = node_of(action);
  if (pass_->passes_through(action.stage)) return;
  std::vector<Value> found = pass_->runner(action.stage).take_values();
  if (node.gives_volume) found.insert(found.begin(), Value());
  Row place{{"time_point", action.part.time_point / node.footprint.records},
            {"channel", action.part.channel}};
  if (node.tables_span_channels)
    place.resize(node.geometry().shape.t > node.footprint.records ? 1 : 0);
  std::vector<Value>& all = results_.values;
  for (std::size_t output = 0; output < found.size(); ++output) {
    if (auto* table = std::get_if<Table>(&found[output])) table->prefix(place);
    if (!all.empty()) append(all[output], found[output]);
  }
  if (all.empty()) all = std::move(found);
  const Shape& shape = node.geometry().shape;
  const std::string which =
      shape.t * shape.c == node.footprint.item_outputs
          ? ""
          : fmt::format("Time point {}, channel {}: ", action.part.time_point, action.part.channel);
  for (const std::string& line : pass_->runner(action.stage).take_report())
    results_.report.push_back(which + line);
}

}  // namespace voxmill::internal::exec
