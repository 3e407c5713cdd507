#include "exec/schedule.hpp"

#include <algorithm>
#include <ranges>

namespace voxmill::internal::exec {
namespace {

// The first of the channels that are computed with this one.
Index item_of(const Node& node, Index channel) {
  return channel - channel % node.footprint.item_outputs;
}

}  // namespace

Task Tasks::operator[](Index number) const {
  const Index groups = shape.c / channels_together;
  const Index item = number / shares.count();
  return {number, item / groups, item % groups * channels_together, channels_together,
          shares[number % shares.count()]};
}

NextTask Tasks::in_order() const {
  return [all = *this, next = Index{0}]() mutable {
    return next < all.count() ? std::optional(all[next++]) : std::nullopt;
  };
}

void Scheduler::forget_changing(NodeId first_constant) {
  std::erase_if(held_, [&](const auto& entry) { return entry.second.node < first_constant; });
}

// The time points and channels that the task needs of each step.
Scheduler::Demand Scheduler::demand_of(const Task& task) const {
  Demand demand;
  const Node& goal = nodes_[plan_.back().root()];
  for (Index c = 0; c < task.channels; c += goal.footprint.item_outputs)
    demand[plan_.back().root()].emplace_back(task.time_point, task.first_channel + c);
  if (plan_.size() == 1) return demand;
  for (const Pass& pass : std::views::reverse(plan_)) {
    for (const Stage& stage : std::views::reverse(pass.stages)) {
      const Node& node = nodes_[stage.node];
      auto& items = demand[stage.node];
      std::ranges::sort(items);
      items.erase(std::ranges::unique(items).begin(), items.end());
      for (const auto& [t, c] : items) {
        for (const auto& [input, part, word] : needs_of(nodes_, node, {t, c, {{}, stage.result}})) {
          const NodeId from = node.inputs[input].node;
          demand[from].emplace_back(part.time_point, item_of(nodes_[from], part.channel));
        }
      }
    }
  }
  return demand;
}

std::vector<Action> Scheduler::actions_for(Nodes nodes, const Task& task) {
  nodes_ = nodes;
  if (std::exchange(window_, task.share.window) != task.share.window) held_.clear();
  Demand demand = demand_of(task);
  for (context_.pass = 0; context_.pass < plan_.size(); ++context_.pass) {
    if (plan_.size() > 1) held_.clear();
    add_pass(demand[plan_[context_.pass].root()]);
  }
  return std::exchange(actions_, {});
}

// The one loop over items.
void Scheduler::add_pass(const std::vector<std::pair<Index, Index>>& items) {
  const Pass& pass = plan_[context_.pass];
  const std::size_t last = pass.stages.size() - 1;
  const Node& root = nodes_[pass.root()];
  const Tiles tiles = pass.fed_tiles();
  const Index count = std::ssize(items);
  // Channels that share work take a tile together, unless one's tiles have to add up.
  const bool adds_up = root.reduces && &pass == &plan_.back();
  for (Index turn = 0; turn < count * tiles.count(); ++turn) {
    const auto [t, c] = items[adds_up ? turn / tiles.count() : turn % count];
    const Index tile = adds_up ? turn % tiles.count() : turn / count;
    context_.core = tiles[tile].core;
    const auto add = [&](Action::Kind kind, Index channel) {
      actions_.push_back({kind, context_.pass, last, {t, channel, context_.core}, context_.word});
    };
    for (context_.word = 0; context_.word < words_; ++context_.word) {
      // Two cores can lie in one window, and each has to be counted.
      if (adds_up) held_.erase({last, pass.stages[last].fields.size()});
      produce(last, {t, c, context_.core});
      for (Index i = 0; root.gives_volume && i < root.footprint.item_outputs; ++i)
        add(Action::Kind::emit, c + i);
    }
    if (adds_up && tile + 1 == tiles.count()) add(Action::Kind::conclude, c);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): once for each stage of a pass
void Scheduler::produce(std::size_t stage, Part wanted) {
  const std::vector<Stage>& stages = plan_[context_.pass].stages;
  const Node& node = nodes_[stages[stage].node];
  wanted = {wanted.time_point, item_of(node, wanted.channel),
            stages[stage].box_for(node, wanted.box)};
  const auto holds = [&](std::size_t field, NodeId of, const Part& part) {
    const Held next{of, part, context_.word};
    const auto [entry, is_new] = held_.try_emplace({stage, field}, next);
    return !is_new && std::exchange(entry->second, next) == next;
  };
  if (holds(stages[stage].fields.size(), stages[stage].node, wanted)) return;

  const std::vector<Need> needs = needs_of(nodes_, node, wanted);
  for (std::size_t field = 0; field < needs.size(); ++field) {
    const auto& [input, part, label_word] = needs[field];
    Action fetch{Action::Kind::fetch, context_.pass,           stage, part, context_.word,
                 context_.core,       node.inputs[input].node, field};
    fetch.label_word = label_word;
    const auto producer = std::ranges::find(stages, fetch.from, &Stage::node);
    if (producer != stages.end()) {
      fetch.from_stage = producer - stages.begin();
      produce(*fetch.from_stage, part);
      held_.erase({stage, field});
    } else if (holds(field, fetch.from, part)) {
      continue;
    }
    actions_.push_back(fetch);
  }
  actions_.push_back(
      {Action::Kind::compute, context_.pass, stage, wanted, context_.word, context_.core});
}

}  // namespace voxmill::internal::exec
