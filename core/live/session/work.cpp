#include "live/session/work.hpp"

#include <algorithm>

namespace voxmill::internal::live {
namespace {

constexpr std::size_t most_undone = 500;

template <class List>
auto* with_id(List& list, int id) {
  const auto found = std::ranges::find_if(list, [&](const auto& one) { return one.id == id; });
  return found == list.end() ? nullptr : &*found;
}

// The layer, after all those that it rests on. A cycle is cut where it closes.
std::vector<const WorkLayer*> layers_under(const Work& work, const WorkLayer& top) {
  std::vector<const WorkLayer*> order;
  std::vector<const WorkLayer*> path{&top};
  while (!path.empty()) {
    const WorkLayer* next = nullptr;
    for (const Step& step : path.back()->steps) {
      for_each_port(step, [&](const Argument& port) {
        const WorkLayer* other = step.enabled ? work.linked_by(port.text) : nullptr;
        if (other != nullptr &&
            std::ranges::count(order, other) + std::ranges::count(path, other) == 0)
          next = other;
      });
    }
    (next != nullptr ? path : order).push_back(next != nullptr ? next : path.back());
    if (next == nullptr) path.pop_back();
  }
  return order;
}

// Those that are on. The ones that work on the layer's file say so, since others may come first.
Steps anchored_steps(const WorkLayer& layer) {
  Steps steps = layer.steps;
  std::erase_if(steps, [](const Step& step) { return !step.enabled; });
  const Program program = program_of({steps.begin(), steps.end()});
  for (StepId i = 0; i < steps.size(); ++i) {
    if (program[i].input.text == input_link && program[i].type->reads_input(steps[i].arguments))
      steps[i].input = program[i].input;
  }
  return steps;
}

// Adds a layer's steps up to its last volume, under ids of their own. Gives what stands for that.
std::string borrow(const WorkLayer& layer, Steps& all) {
  Steps steps = anchored_steps(layer);
  while (!steps.empty() && operation_named(steps.back().operation).gives != ValueKind::volume)
    steps.pop_back();
  if (steps.empty()) return layer.path;
  if (steps.back().label.empty()) steps.back().label = "result";
  const std::string prefix = layer.link() + "-";
  for (Step& step : steps) {
    for_each_port(step, [&](Argument& port) {
      if (port.text == input_link) {
        port.text = layer.path;
      } else if (looks_like_link(port.text) && !port.text.starts_with("@layer-")) {
        port.text = prefix + port.text.substr(1);
      }
    });
    if (!step.label.empty()) step.label = prefix.substr(1) + step.label;
    step.saves.clear();
    step.endless = false;
    step.steps_per_frame = 0;
    step.borrowed = true;
    all.push_back(step);
  }
  return "@" + all.back().label;
}

}  // namespace

bool Style::suits(const Geometry& geometry) const {
  return std::ssize(looks) == geometry.shape.c + (geometry.vector_field ? 1 : 0) &&
         for_vectors == geometry.vector_field && for_labels == geometry.labels;
}

Step* WorkLayer::find_step(int step) { return with_id(steps, step); }

std::string WorkLayer::link_to(Step& step) {
  for (int count = 1; step.label.empty(); ++count) {
    const std::string label =
        count == 1 ? step.operation : fmt::format("{}-{}", step.operation, count);
    if (std::ranges::count(steps, label, &Step::label) == 0) step.label = label;
  }
  return "@" + step.label;
}

WorkLayer* Work::find_layer(int id) { return with_id(layers, id); }
const WorkLayer* Work::find_layer(int id) const { return with_id(layers, id); }
Mark* Work::find_mark(int id) { return with_id(marks, id); }

const WorkLayer* Work::linked_by(std::string_view link) const {
  const auto found = std::ranges::find(layers, link, &WorkLayer::link);
  return found == layers.end() ? nullptr : &*found;
}

bool Work::rests_on(const WorkLayer& layer, const WorkLayer& other) const {
  return std::ranges::count(layers_under(*this, layer), &other) > 0;
}

OwnSteps own_steps(const Work& work, const WorkLayer& layer) {
  OwnSteps own;
  std::map<std::string, std::string> results;
  for (const WorkLayer* other : layers_under(work, layer)) {
    if (other == &layer) break;
    results[other->link()] = borrow(*other, own.steps);
    if (!other->reading.empty()) own.reading[other->path] = other->reading;
  }
  for (const Step& step : own.steps.empty() ? layer.steps : anchored_steps(layer))
    own.steps.push_back(step);
  for (Step& step : own.steps) {
    for_each_port(step, [&](Argument& port) {
      if (results.contains(port.text)) port.text = results.at(port.text);
    });
  }
  return own;
}

void History::commit() {
  if (work == committed_) return;
  if (undone_to_.size() == most_undone) undone_to_.erase(undone_to_.begin());
  undone_to_.push_back(std::exchange(committed_, work));
  redone_to_.clear();
  ++changes_;
}

void History::amend(const std::function<void()>& edit) {
  const bool is_committed = work == committed_;
  const bool is_saved = work == saved_;
  edit();
  if (is_committed) committed_ = work;
  if (is_saved) saved_ = work;
}

void History::start_with(Work fresh) {
  work = committed_ = saved_ = std::move(fresh);
  undone_to_.clear();
  redone_to_.clear();
  ++changes_;
}

void History::travel(std::vector<Work>& from, std::vector<Work>& to) {
  commit();
  if (from.empty()) return;
  to.push_back(work);
  work = committed_ = from.back();
  from.pop_back();
  ++changes_;
}

}  // namespace voxmill::internal::live
