#include "live/lockstep.hpp"

#include <algorithm>
#include <numeric>

#include "backend/loops.hpp"
#include "kernels/summary.hpp"

namespace voxmill::internal::live {

void Lockstep::start(const Supply& supply, Monitor& monitor) {
  if (!is_prepared()) program_->check(index_, context_.files, monitor);
  const auto settled = [&](std::size_t number) -> const Node& {
    if (number == executors_.size())
      executors_.push_back(
          std::make_unique<Executor>(context_.device, program_, context_.files, context_.settings));
    supply(*executors_[number], program_->uses_of(index_));
    return executors_[number]->settle(index_, monitor);
  };
  const Node& node = settled(0);
  geometry_ = node.geometry();
  moves_values_ = node.footprint.moves_values;
  step_limit_ = 1;
  unfinished_ = 1;
  if (type().on_host) {
    if (node.source)
      uploaded_ =
          upload_box(context_.device, *node.source->volume(), time_point(), {{}, node.extent()});
    return;
  }
  unfinished_ = geometry_.shape.c / node.footprint.item_outputs;
  for (std::size_t item = 0; item < unfinished_; ++item) {
    const Node& own = item == 0 ? node : settled(item);
    executors_[item]->begin(index_, nullptr, monitor,
                            tasks_at(own, time_point(), static_cast<Index>(item), 1));
    executors_[item]->advance(monitor);
  }
  executors_.resize(unfinished_);
  step_limit_ = executors_[0]->job()->pass().runner(0).step_limit();
}

void Lockstep::advance(Monitor& monitor) {
  unfinished_ = std::ranges::count_if(
      executors_, [&](const auto& executor) { return executor->advance(monitor); });
}

void Lockstep::check_iterate(Monitor& monitor) {
  for (const auto& executor : executors_)
    executor->job()->pass().finish(executor->settle(index_, monitor), 0, context_.settings);
}

void Lockstep::release() {
  executors_.clear();
  uploaded_ = {};
}

Channels Lockstep::channels() const {
  Channels all = uploaded_.channels();
  for (const auto& executor : executors_) {
    if (executor->job() == nullptr) continue;
    for (const ConstField& field : executor->job()->pass().latest(0)) all.push_back(field);
  }
  return all;
}

Channels Lockstep::backdrop() const {
  const bool runs = !type().on_host && !executors_.empty() && executors_[0]->job() != nullptr;
  return runs ? executors_[0]->job()->pass().runner(0).backdrop() : Channels();
}

std::shared_ptr<const Results> Lockstep::results(Monitor& monitor) {
  std::shared_ptr<Results> all;
  for (const auto& executor : executors_) {
    const std::optional<Results>& own = executor->settle(index_, monitor).results;
    if (!own || own->values.empty()) continue;
    if (!all) {
      all = std::make_shared<Results>(*own);
      continue;
    }
    for (std::size_t output = 0; output < own->values.size(); ++output)
      append(all->values[output], own->values[output]);
    all->report.insert(all->report.end(), own->report.begin(), own->report.end());
  }
  return all;
}

Row Lockstep::chosen() const {
  const bool runs = !type().on_host && !executors_.empty() && executors_[0]->job() != nullptr;
  return runs ? executors_[0]->job()->pass().runner(0).chosen() : Row();
}

Row Lockstep::plotted() {
  if (type().on_host || step_limit_ == 1) return {};
  if (type().plots == Plot::own) return executors_[0]->job()->pass().runner(0).plotted();
  if (type().plots == Plot::change)
    return {{type().keeps_grid ? "RMS change from the input" : "RMS of the result", change()}};
  std::vector<double> misfits;
  for (const auto& executor : executors_) {
    if (const auto own = executor->job()->pass().runner(0).misfit()) misfits.push_back(*own);
  }
  if (misfits.empty()) return {};
  const double sum = std::reduce(misfits.begin(), misfits.end());
  return {{"Misfit to the data", sum / static_cast<double>(misfits.size())}};
}

double Lockstep::change() const {
  Moments change;
  for (const auto& executor : executors_) {
    const DevicePass& pass = executor->job()->pass();
    const Channels result = pass.latest(0);
    for (std::size_t c = 0; c < result.size(); ++c)
      change.merge(reduce(
          context_.device, result[c].extent,
          Deviations{result[c], type().keeps_grid ? pass.item(0).channels[c] : ConstField(), 0}));
  }
  return std::sqrt(change.squares / static_cast<double>(std::max<Index>(change.count, 1)));
}

std::shared_ptr<const KernelReport> Lockstep::report_on_kernel() const {
  if (type().on_host) return nullptr;
  Monitor silent;
  const Nodes nodes = executors_[0]->nodes();
  const Node& node = nodes[Graph::node_of(index_)];
  const VolumeArgument kernel =
      node.operation->kernel(nodes[node.inputs[0].node].geometry(), silent);
  return kernel ? std::make_shared<KernelReport>(render::report_on_kernel(*kernel)) : nullptr;
}

ResumableRunner* Lockstep::runner_of(const Executor& executor) const {
  if (!type().carries_on || executor.job()->pass().passes_through(0)) return nullptr;
  return &dynamic_cast<ResumableRunner&>(executor.job()->pass().runner(0));
}

std::vector<ResumableRunner*> Lockstep::runners() const {
  std::vector<ResumableRunner*> all;
  for (const auto& executor : executors_) {
    if (ResumableRunner* runner = runner_of(*executor)) all.push_back(runner);
  }
  return all;
}

std::vector<Lockstep::StateChannel> Lockstep::state() const {
  std::vector<StateChannel> all;
  const Index each = geometry_.shape.c / std::ssize(executors_);
  for (Index item = 0; item < std::ssize(executors_); ++item) {
    ResumableRunner* runner = runner_of(*executors_[item]);
    if (runner == nullptr) continue;
    const std::vector<std::string> names = runner->state_names();
    const std::vector<Field> fields = runner->state();
    for (Index i = 0; i < each; ++i)
      all.push_back({item, names.at(i), item * each + i, fields.at(i)});
  }
  return all;
}

}  // namespace voxmill::internal::live
