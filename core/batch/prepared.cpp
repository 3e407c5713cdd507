#include "batch/prepared.hpp"

#include "io/calibration.hpp"
#include "ops/operations.hpp"
#include "exec/guards.hpp"
#include "exec/loader.hpp"
#include "batch/flags/memory_flags.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/recipe.hpp"
#include "batch/flags/write_flags.hpp"

namespace voxmill::internal::batch {
namespace {

bool is_gpu(const Device& device) { return device.info().kind == DeviceKind::cuda; }

// For cleaning up, which goes on even if the GPU has failed.
template <class Work>
void quietly_on(Device& device, const Work& work) noexcept {
  const CallersGpu callers(is_gpu(device));
  try {
    device.attach_thread();
    device.synchronize();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its cause was reported before
  }
  work();
}

ArrayJob job_with(const Arguments& arguments) {
  const auto memory = picked<MemoryFlags>(arguments);
  const auto flags = picked<ArrayFlags>(arguments);
  return {.flags = flags,
          .settings = {.processing = {.replace_nan = picked<ReplaceNanFlag>(arguments).replace_nan,
                                      .check_finite = flags.check_finite},
                       .memory = memory.limit(),
                       .tiling = memory.tiling}};
}

}  // namespace

Geometry ArrayFlags::calibrated(const Geometry& geometry) const {
  const ReadOptions options = ReadFlags{.spacing = spacing}.options();
  return options.spacing ? with_spacing(geometry, *options.spacing, options.spacing_unit)
                         : geometry;
}

std::vector<Parameter> array_parameters() {
  return flags_of<ArrayFlags, ReplaceNanFlag, MemoryFlags>();
}

ArrayJob ArrayJob::of_operation(std::string_view name, const Arguments& arguments,
                                Monitor& monitor) {
  const OperationType& type = operation_named(name);
  std::vector<Parameter> known = array_parameters();
  known.insert(known.end(), type.parameters.begin(), type.parameters.end());
  refuse_unknown(arguments, known);
  ArrayJob job = job_with(arguments);
  job.steps.push_back(
      {type.name, type.configure(arguments_for(type.parameters, arguments), file_loader(monitor))});
  return job;
}

ArrayJob ArrayJob::of_recipe(const std::filesystem::path& path, const Arguments& options,
                             Monitor& monitor) {
  refuse_unknown(options, array_parameters());
  ArrayJob job = job_with(options);
  const VolumeLoader load = file_loader(monitor);
  for (const auto& [name, arguments] : read_recipe(path, load))
    job.steps.push_back({name, operation_named(name).configure(arguments, load)});
  return job;
}

std::shared_ptr<Device> open_for_caller(DeviceChoice choice, Monitor& monitor) {
  const CallersGpu callers(choice.kind != DeviceKind::cpu);
  return {open_device(choice, monitor).release(),
          [](Device* device) { quietly_on(*device, [device] { delete device; }); }};
}

Volume Iterate::result() const {
  if (device == nullptr)
    throw Error(
        "an iterate cannot be shown while the volume is tiled. Raise --memory if it is set");
  const CallersGpu callers(is_gpu(*device));
  device->attach_thread();
  const Channels fields = runner.result();
  Volume copy({Shape::of(fields.at(0).extent, std::ssize(fields))}, DType::float32);
  for (Index c = 0; c < std::ssize(fields); ++c) device->download(fields[c], copy.view(0, c));
  return copy;
}

Prepared::Prepared(std::shared_ptr<Device> device, ArrayJob job)
    : device_(std::move(device)),
      job_(std::move(job)),
      engine_(std::make_unique<Engine>(*device_, job_.steps, job_.settings)) {}

void Prepared::close() noexcept {
  if (engine_) quietly_on(*device_, [this] { engine_.reset(); });
}

const Geometry& Prepared::output_for(const Geometry& input) {
  if (given_ == input) return output_;
  given_.reset();
  input_ = job_.flags.calibrated(input);
  output_ = output_geometry(job_.steps, input_);
  given_ = input;
  return output_;
}

void Prepared::check(const Array& input, const Array& output, const Shape& wanted) const {
  if (output.shape() != wanted) {
    throw UsageError("the output is {}, and the result is {}", to_string(output.shape()),
                     to_string(wanted));
  }
  if (output.repeats_itself())
    throw UsageError("the output's voxels share memory, as after broadcasting. Copy it first");
  for (const auto& gpu : {input.gpu, output.gpu}) {
    if (gpu && (!is_gpu(*device_) || *gpu != device_->info().ordinal)) {
      throw UsageError(
          "an array is on cuda:{}, and the work on {}. Move it, or use --device cuda:{}", *gpu,
          device_->info().id(), *gpu);
    }
  }
}

void Prepared::run(const Geometry& geometry, const Array& input, const Array& output,
                   const Watcher& watcher, Monitor& monitor) {
  check(input, output, output_for(geometry).shape);
  if (watcher && job_.settings.tiling == Tiling::independent)
    throw UsageError("a callback follows the whole volume, so it needs --tiling exact");
  const CallersGpu callers(is_gpu(*device_));
  device_->attach_thread();
  for (const auto& stream : {input.stream, output.stream}) {
    if (stream) device_->follow(*stream);
  }
  try {
    compute(input, output, watcher, monitor);
    device_->synchronize();
  } catch (...) {
    // The caller may free the arrays as soon as this returns.
    quietly_on(*device_, [this] { engine_->forget(); });
    throw;
  }
}

void Prepared::compute(const Array& input, const Array& output, const Watcher& watcher,
                       Monitor& monitor) {
  engine_->prepare(input_, {1, 1, 1}, monitor);
  Chain* chain = engine_->whole_chain(monitor);
  if (chain == nullptr && (input.gpu || output.gpu)) {
    throw OutOfMemory(
        "not enough memory on {} to do this in one piece, and arrays on a GPU are not tiled. Free "
        "some, or pass arrays in host memory",
        device_->info().id());
  }
  auto& after_step = job_.settings.processing.after_step;
  after_step = nullptr;
  if (watcher) {
    after_step = [&](const Item& item, Runner& runner) {
      watcher({item, runner, chain ? device_.get() : nullptr});
      // It may have used another GPU.
      device_->attach_thread();
    };
  }
  // One channel is read whole before it is written, but a result must not land on another's input.
  const bool one_item = input.shape().t * input.shape().c == 1;
  std::shared_ptr<const Volume> copy;
  Array source = input;
  if (may_overlap(input, output) && !(chain && (one_item || is_same_memory(input, output)))) {
    if (input.gpu)
      throw UsageError("the output overlaps the input without being the same. Copy one first");
    copy = copy_of(input, {input.shape()});
    source = Array::of(copy->bytes().data(), copy->dtype(), input.block.region.size,
                       block_of(*copy).strides);
  }
  if (chain) {
    run_whole(*chain, source, output, monitor);
  } else {
    engine_->run(source.block, output.block, monitor);
  }
}

void Prepared::run_whole(Chain& chain, const Array& input, const Array& output, Monitor& monitor) {
  const ProcessOptions& options = job_.settings.processing;
  const bool apart = !may_overlap(input, output);
  const bool lends = input.gpu && apart && input.is_like_buffer() && !options.replace_nan;
  const bool output_is_plain = output.gpu && output.is_like_buffer();
  Index clipped = 0;
  for (Index t = 0; t < input.shape().t; ++t) {
    Chain::Target target;
    if (output_is_plain && apart) target = [&](Index c) { return output.field(t, c); };
    const Chain::Emit emit = [&](Index c, ConstField result) {
      if (!output.gpu) {
        clipped += device_->download(result, output.block.stack(t, c));
      } else if (!output_is_plain) {
        clipped += device_->scatter(result, output.block.stack(t, c));
      } else if (result.data != output.field(t, c).data) {
        device_->copy(result, output.field(t, c));
      }
    };
    for (Index c = 0; c < input.shape().c; ++c) {
      monitor.throw_if_cancelled();
      chain.give_back(c);
      if (!input.gpu) {
        chain.upload(c, input.block.stack(t, c), {});
      } else if (!lends || !chain.borrow(c, input.field(t, c))) {
        check_conversion(device_->gather(input.block.stack(t, c), chain.input(c)));
      }
      chain.run(t, c, options, monitor, [](double) {}, emit, target);
    }
  }
  warn_if_clipped(clipped, output.block.dtype, monitor);
}

}  // namespace voxmill::internal::batch
