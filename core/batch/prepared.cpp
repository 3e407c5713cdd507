#include "batch/prepared.hpp"

#include <algorithm>

#include "batch/flags/memory_flags.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "batch/outputs.hpp"
#include "batch/recipe_file.hpp"
#include "io/calibration.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::batch {
namespace {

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
  const Settings settings{.replace_nan = picked<ReplaceNanFlag>(arguments).replace_nan,
                          .check_finite = flags.check_finite,
                          .memory = memory.limit(),
                          .tiling = memory.tiling};
  const Bytes room = settings.memory ? settings.buffer_allowance() : mebibytes(1024);
  return {.files = std::make_shared<Files>(StoreRoom{room}), .flags = flags, .settings = settings};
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

ArrayJob ArrayJob::of_operation(std::string_view name, const Arguments& arguments, Monitor& monitor,
                                const Loans& loans) {
  const OperationType& type = operation_named(name);
  std::vector<Parameter> known = array_parameters();
  known.insert(known.end(), type.parameters.begin(), type.parameters.end());
  refuse_unknown(arguments, known);
  Arguments common = arguments;
  std::erase_if(common, [&](const auto& entry) { return type.parameter(entry.first) != nullptr; });
  ArrayJob job = job_with(common);
  Arguments own = arguments_for(type.parameters, arguments);
  for (const auto& [parameter, loan] : loans) {
    const auto source = std::make_shared<Source>(loan.first, loan.second.block);
    source->on_gpu = loan.second.gpu.has_value();
    if (source->on_gpu) source->lending = Source::Lending::if_suitable;
    own[parameter] = fmt::format("<{}>", parameter);
    job.files->lend(own[parameter].text, source);
  }
  job.program = Program::of(type, own, *job.files, monitor);
  return job;
}

ArrayJob ArrayJob::of_plain_call(std::string_view name, const Arguments& arguments,
                                 Monitor& monitor, const Loans& loans) {
  const auto said = std::make_shared<Messages>();
  Tee both(monitor, said.get());
  ArrayJob job = of_operation(name, arguments, both, loans);
  job.settings.set_up_messages = said;
  job.patience = Patience::some;
  return job;
}

ArrayJob ArrayJob::of_recipe(const std::filesystem::path& path, const Arguments& options,
                             Monitor& monitor) {
  refuse_unknown(options, array_parameters());
  ArrayJob job = job_with(options);
  const Recipe recipe = read_recipe(path, *job.files, monitor);
  warn_of_unwritten_saves(recipe, monitor);
  job.program = checked_program(recipe, *job.files, monitor);
  job.patience = Patience::some;
  return job;
}

std::shared_ptr<Device> open_for_caller(DeviceChoice choice, Monitor& monitor) {
  const CallersGpu callers(choice.kind != DeviceKind::cpu);
  return {open_device(choice, monitor).release(),
          [](Device* device) { quietly_on(*device, [device] { delete device; }); }};
}

Volume copy_of(const Iterate& iterate) {
  Device* device = iterate.device;
  if (device == nullptr)
    throw Error(
        "an iterate cannot be shown while the volume is tiled. Raise --memory if it is set");
  const CallersGpu callers(is_gpu(*device));
  device->attach_thread();
  const Channels fields = iterate.runner.result();
  if (fields.empty()) throw Error("this step gives no volume");
  Volume copy({Shape::of(fields.at(0).extent, std::ssize(fields))}, DType::float32);
  for (Index c = 0; c < std::ssize(fields); ++c) device->download(fields[c], copy.view(0, c));
  return copy;
}

Prepared::Prepared(std::shared_ptr<Device> device, ArrayJob job)
    : device_(std::move(device)),
      job_(std::move(job)),
      executor_(std::make_unique<Executor>(*device_, job_.program, *job_.files, job_.settings)) {
  device_->patience = job_.patience;
  for (const Files::Entry& entry : job_.files->entries()) {
    if (entry.source && entry.source->in_memory() && !is_gpu(*device_))
      entry.source->lending = Source::Lending::if_suitable;
  }
}

void Prepared::close() noexcept {
  if (executor_) quietly_on(*device_, [this] { executor_.reset(); });
}

Shape Prepared::output_shape(const Shape& input) {
  Graph graph(job_.program, *job_.files);
  graph.set_input(
      std::make_shared<Source>(job_.flags.calibrated({input}), DType::float32, Source::View()));
  Monitor silent;
  const Node* result = graph.bind_without_computing(job_.program->last(), silent);
  if (result == nullptr || !result->gives_volume)
    throw UsageError("this operation gives no volume whose shape is known beforehand");
  return result->geometry().shape;
}

void Prepared::check_device(const Array& array) const {
  if (array.gpu && (!is_gpu(*device_) || *array.gpu != device_->info().ordinal)) {
    throw UsageError("an array is on cuda:{}, and the work on {}. Move it, or use --device cuda:{}",
                     *array.gpu, device_->info().id(), *array.gpu);
  }
}

void Prepared::on_device(const std::function<void()>& work) {
  const CallersGpu callers(is_gpu(*device_));
  device_->attach_thread();
  try {
    work();
  } catch (...) {
    // The caller may free the arrays as soon as this returns.
    quietly_on(*device_, [this] { executor_->forget(); });
    throw;
  }
}

const Node& Prepared::begin(const Geometry& geometry, const Array* input, const Watcher& watcher,
                            Monitor& monitor) {
  if (watcher && job_.settings.tiling == Tiling::independent)
    throw UsageError("a callback follows the whole volume, so it needs --tiling exact");
  job_.settings.after_step = nullptr;
  if (watcher) {
    job_.settings.after_step = [this, watcher](const Iterate& iterate) {
      watcher(iterate);
      // It may have used another GPU.
      device_->attach_thread();
    };
  }
  if (input != nullptr && !job_.program->reads_input())
    throw UsageError("this makes a volume of its own size, and reads none. Leave out one of them");
  if (input == nullptr && job_.flags.spacing)
    throw UsageError("--spacing describes an input, and there is none");
  input_.reset();
  source_.reset();
  if (input != nullptr) {
    check_device(*input);
    input_ = *input;
    source_ = std::make_shared<Source>(job_.flags.calibrated(geometry), input->block);
    source_->on_gpu = input->gpu.has_value();
  }
  const Node* result = nullptr;
  on_device([&] {
    if (input != nullptr && input->stream) device_->follow(*input->stream);
    executor_->set_input(source_);
    result = &executor_->settle(job_.program->last(), monitor);
  });
  return *result;
}

// One channel is read whole before it is written, but a result must not land on another's input.
bool Prepared::can_overwrite_input(const Sink& sink, Monitor& monitor) {
  const StepId last = job_.program->last();
  const Node& result = executor_->settle(last, monitor);
  if (result.source) return true;
  const Plan& plan = executor_->plan(last, &sink, monitor);
  if (plan.size() > 1 || plan[0].tiles.count() > 1 || is_wide(result.exact)) return false;
  const Array input = input_.value_or(Array());
  if (input.shape().t * input.shape().c == 1) return true;
  return is_same_memory(input, *sink.array()) &&
         std::ranges::none_of(plan[0].stages, [&](const Stage& stage) {
           return executor_->nodes()[stage.node].footprint.needs != nullptr;
         });
}

void Prepared::write(const Array& output, Monitor& monitor) {
  const StepId last = job_.program->last();
  const Node& result = executor_->settle(last, monitor);
  if (!result.gives_volume) {
    throw UsageError("{} gives a {}, and not a volume", result.name,
                     name_of((*job_.program)[last].type->gives));
  }
  if (output.shape() != result.geometry().shape) {
    throw UsageError("the output is {}, and the result is {}", to_string(output.shape()),
                     to_string(result.geometry().shape));
  }
  if (output.repeats_itself())
    throw UsageError("the output's voxels share memory, as after broadcasting. Copy it first");
  check_device(output);
  const auto sink = std::make_shared<ArraySink>(output);
  on_device([&] {
    if (output.stream) device_->follow(*output.stream);
    const bool apart = !input_ || !may_overlap(*input_, output);
    sink->lends = apart && output.gpu.has_value() == is_gpu(*device_);
    if (apart && input_ && input_->gpu.has_value() == is_gpu(*device_))
      source_->lending = Source::Lending::if_suitable;
    if (!apart && !can_overwrite_input(*sink, monitor)) {
      if (input_->gpu)
        throw UsageError("the output overlaps the input without being the same. Copy one first");
      executor_->set_input(std::make_shared<Source>(copy_of(*input_, source_->geometry())));
    }
    executor_->run(last, sink, monitor);
    device_->synchronize();
  });
  warn_if_clipped(sink->clipped, sink->dtype, monitor);
}

Value Prepared::value(std::size_t output, Monitor& monitor) {
  if (input_ && input_->gpu.has_value() == is_gpu(*device_))
    source_->lending = Source::Lending::if_suitable;
  Value found;
  on_device([&] { found = executor_->value_of(job_.program->last(), output, monitor); });
  return found;
}

std::optional<double> Prepared::cost_of_keeping() {
  constexpr Bytes most_to_read_again = mebibytes(16);
  const TileJob* job = executor_->job();
  if (!job || !is_resident(job->plan()) || job_.files->voxel_bytes() > most_to_read_again)
    return std::nullopt;
  const Bytes held = device_->ledger().in_use();
  Bytes spare = held;
  on_device([&] { spare = spare + device_->free_memory(); });
  return static_cast<double>(held.count()) / static_cast<double>(spare.count() + 1);
}

bool Prepared::resume(Monitor& monitor) {
  if (!job_.files->are_unchanged()) return false;
  job_.settings.set_up_messages->repeat_to(monitor);
  return true;
}

}  // namespace voxmill::internal::batch
