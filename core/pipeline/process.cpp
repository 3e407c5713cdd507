#include "pipeline/process.hpp"

#include "backend/field_tools.hpp"
#include "pipeline/guards.hpp"

namespace voxmill::internal {
namespace {

// One operation over the items of one volume.
class Job {
 public:
  Job(Device& device, const Operation& operation, const Geometry& geometry, Footprint footprint,
      const ProcessOptions& options, Monitor& monitor)
      : device_(device),
        options_(options),
        monitor_(monitor),
        shape_(geometry.shape),
        footprint_(std::move(footprint)) {
    require_memory(device,
                   footprint_.memory + float_volumes(shape_.extent(), footprint_.item_inputs));
    for (Index i = 0; i < footprint_.item_inputs; ++i)
      inputs_.push_back(device.allocate(shape_.extent()));
    runner_ = operation.prepare(device, geometry, monitor);
  }

  void run(const HostSource& source, const HostTarget& target) {
    const Index groups = shape_.c / footprint_.item_inputs;
    const Index items = shape_.t * groups;
    Index clipped = 0;
    for (Index index = 0; index < items; ++index) {
      monitor_.throw_if_cancelled();
      const Item item = upload(source, index / groups, index % groups * footprint_.item_inputs);
      const bool finite = check_input(device_, item, footprint_);
      runner_->start(item, monitor_);
      run_to_end(device_, *runner_, monitor_, [&] {
        if (options_.after_step) options_.after_step(item, *runner_);
        const double part =
            static_cast<double>(runner_->steps_done()) / static_cast<double>(runner_->step_limit());
        monitor_.progress("computing",
                          (static_cast<double>(index) + part) / static_cast<double>(items));
      });
      const Channels result = runner_->result();
      if (finite) check_result(device_, result);
      Index channel = index % groups * footprint_.item_outputs;
      for (const ConstField& field : result)
        clipped += device_.download(field, target(item.time_point, channel++));
    }
    warn_if_clipped(clipped, target(0, 0).dtype, monitor_);
  }

 private:
  Item upload(const HostSource& source, Index time_point, Index first_channel) {
    Item item{{}, time_point, first_channel};
    for (const Buffer& input : inputs_) {
      if (device_.upload(source(time_point, first_channel++), input) > 0) {
        throw Error(
            "the input holds values too large for float32, in which all computing is done. Scale "
            "it down first");
      }
      if (options_.replace_nan) replace_not_finite(device_, input, *options_.replace_nan);
      item.channels.push_back(input);
    }
    return item;
  }

  Device& device_;
  const ProcessOptions& options_;
  Monitor& monitor_;
  Shape shape_;
  Footprint footprint_;
  std::vector<Buffer> inputs_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace

void process(Device& device, const Operation& operation, const Geometry& geometry,
             const HostSource& source, const HostTarget& target, const ProcessOptions& options,
             Monitor& monitor) {
  Job(device, operation, geometry, operation.footprint(geometry), options, monitor)
      .run(source, target);
}

Volume process(Device& device, const Operation& operation, const Volume& input,
               const ProcessOptions& options, Monitor& monitor) {
  const Footprint footprint = operation.footprint(input.geometry());
  Job job(device, operation, input.geometry(), footprint, options, monitor);
  Volume output(footprint.output, options.dtype);
  job.run([&](Index t, Index c) { return input.view(t, c); },
          [&](Index t, Index c) { return output.view(t, c); });
  return output;
}

void run_to_end(Device& device, Runner& runner, Monitor& monitor,
                const std::function<void()>& after_step) {
  while (!runner.finished()) {
    monitor.throw_if_cancelled();
    runner.step(monitor);
    device.keep_pace();
    if (after_step) after_step();
  }
}

}  // namespace voxmill::internal
