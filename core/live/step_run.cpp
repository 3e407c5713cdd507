#include "live/step_run.hpp"

#include <algorithm>
#include <numeric>

#include "backend/loops.hpp"
#include "kernels/summary.hpp"

namespace voxmill::internal::live {
namespace {

constexpr std::size_t longest_curve = 4096;

}  // namespace

StepRun::StepRun(Context& context, Step given, Program program, StepId index, std::vector<int> uses)
    : step(std::move(given)),
      used(std::move(uses)),
      context_(context),
      program_(std::make_shared<Program>(std::move(program))),
      index_(index) {
  status.id = step.id;
}

void StepRun::note(Message::Level level, std::string_view text) {
  if (std::ranges::find(status.notes, text, &Message::text) == status.notes.end())
    status.notes.push_back({level, std::string(text)});
}

void StepRun::restart() {
  started_ = false;
  resident.reset();
  status = {.id = step.id,
            .iteration_limit = status.iteration_limit,
            .notes = executors_.empty() ? std::vector<Message>() : notes_of_preparing_,
            .kernel = status.kernel};
}

void StepRun::release() {
  executors_.clear();
  uploaded_ = {};
  restart();
}

void StepRun::fail(const std::exception& error) {
  release();
  status.error = error.what();
  status.kernel.reset();
  if (const auto* ours = dynamic_cast<const Error*>(&error)) status.parameter = ours->parameter;
  if (dynamic_cast<const OutOfMemory*>(&error) != nullptr)
    status.error += ". Draw a box to preview on it";
}

void StepRun::advance(const Supply& supply) {
  double seconds = 0;
  try {
    const Timed timed(seconds);
    started_ ? iterate() : start(supply);
  } catch (const Cancelled&) {
    release();
  } catch (const std::exception& error) {
    fail(error);
  }
  status.seconds += seconds;
}

void StepRun::start(const Supply& supply) {
  if (mistake) throw UsageError(*mistake);
  const bool is_new = executors_.empty();
  if (is_new) program_->check(index_, context_.files, *this);
  const auto settled = [&](std::size_t number) -> const Node& {
    if (number == executors_.size())
      executors_.push_back(
          std::make_unique<Executor>(context_.device, program_, context_.files, context_.settings));
    supply(*executors_[number]);
    return executors_[number]->settle(index_, *this);
  };
  const Node& node = settled(0);
  if (node.geometry() != geometry_ || !(*program_)[index_].operation) inspected_ = false;
  geometry_ = node.geometry();
  moves_values_ = node.footprint.moves_values;
  status.iteration_limit = 1;
  unfinished_ = 1;
  if (type().on_host) {
    if (node.source)
      uploaded_ =
          upload_box(context_.device, *node.source->volume(), time_point(), {{}, node.extent()});
  } else {
    unfinished_ = geometry_.shape.c / node.footprint.item_outputs;
    for (std::size_t item = 0; item < unfinished_; ++item) {
      const Node& own = item == 0 ? node : settled(item);
      executors_[item]->begin(index_, nullptr, *this,
                              tasks_at(own, time_point(), static_cast<Index>(item), 1));
      executors_[item]->advance(*this);
    }
    executors_.resize(unfinished_);
    status.iteration_limit = executors_[0]->job()->pass().runner(0).step_limit();
  }
  if (is_new) notes_of_preparing_ = status.notes;
  started_ = true;
}

void StepRun::iterate() {
  unfinished_ = std::ranges::count_if(
      executors_, [&](const auto& executor) { return executor->advance(*this); });
  ++status.iterations;
  if (finished()) collect_results();
  if (type().on_host) return;
  if (type().plots == Plot::misfit) {
    std::vector<double> misfits;
    for (const auto& executor : executors_) {
      if (const auto own = executor->job()->pass().runner(0).misfit()) misfits.push_back(*own);
    }
    if (!misfits.empty())
      record(std::reduce(misfits.begin(), misfits.end()) / static_cast<double>(misfits.size()));
  }
  // Measuring the change costs about as much as a step, so it is done ever more rarely.
  const auto& recorded = status.curve_iterations;
  if (at_rest() || recorded.empty() ||
      static_cast<double>(status.iterations) >= 1.5 * recorded.back())
    record_change();
  if (!at_rest() || finished()) return;
  for (const auto& executor : executors_)
    executor->job()->pass().finish(executor->settle(index_, *this), 0, context_.settings);
}

void StepRun::collect_results() {
  std::optional<Results> all;
  for (const auto& executor : executors_) {
    const std::optional<Results>& own = executor->settle(index_, *this).results;
    if (!own || own->values.empty()) continue;
    if (!all) {
      all = own;
      continue;
    }
    for (std::size_t output = 0; output < own->values.size(); ++output)
      append(all->values[output], own->values[output], type().name);
  }
  if (all) status.results = std::make_shared<const Results>(std::move(*all));
}

Channels StepRun::channels() const {
  Channels all = uploaded_.channels();
  for (const auto& executor : executors_) {
    if (executor->job() == nullptr) continue;
    for (const ConstField& field : executor->job()->pass().latest(0)) all.push_back(field);
  }
  return all;
}

void StepRun::record_change() {
  if (!has_volume() || type().plots != Plot::change || !type().keeps_grid ||
      status.iteration_limit == 1)
    return;
  Moments change;
  for (const auto& executor : executors_) {
    const DevicePass& pass = executor->job()->pass();
    const Channels result = pass.latest(0);
    for (std::size_t c = 0; c < result.size(); ++c)
      change.merge(reduce(context_.device, result[c].extent,
                          Deviations{result[c], pass.item(0).channels[c], 0}));
  }
  record(std::sqrt(change.squares / static_cast<double>(std::max<Index>(change.count, 1))));
}

bool StepRun::inspect() {
  if (inspected_ || !started_ || type().on_host) return false;
  inspected_ = true;
  Monitor silent;
  const Nodes nodes = executors_[0]->nodes();
  const Node& node = nodes[Graph::node_of(index_)];
  const VolumeArgument kernel =
      node.operation->kernel(nodes[node.inputs[0].node].geometry(), silent);
  status.kernel = kernel ? std::make_shared<KernelReport>(report_on_kernel(*kernel)) : nullptr;
  return true;
}

void StepRun::record(double value) {
  auto& iterations = status.curve_iterations;
  const auto iteration = static_cast<double>(status.iterations);
  if (!iterations.empty() && iterations.back() == iteration) return;
  if (iterations.size() == longest_curve) {
    for (auto* series : {&iterations, &status.curve_values}) {
      for (std::size_t i = 0; i < longest_curve / 2; ++i) (*series)[i] = (*series)[2 * i];
      series->resize(longest_curve / 2);
    }
  }
  iterations.push_back(iteration);
  status.curve_values.push_back(value);
}

}  // namespace voxmill::internal::live
