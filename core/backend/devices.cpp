#include "backend/devices.hpp"

#include "backend/cpu/cpu_device.hpp"
#include "backend/cuda/discovery.hpp"
#include "backend/cuda/jit/background.hpp"
#include "base/text.hpp"
#include "build_options.hpp"

namespace voxmill::internal::backend {
namespace {

#if VOXMILL_CUDA
using cuda::current_context;
using cuda::list_gpus;
using cuda::open_gpu;
using cuda::set_context;
using cuda::what_is_missing;
#else
DeviceList list_gpus() { return {{}, "this program was built without CUDA"}; }
std::unique_ptr<Device> open_gpu(const DeviceInfo&, const DeviceOptions&) { return nullptr; }
std::optional<void*> current_context() { return std::nullopt; }
void set_context(void*) {}
std::string what_is_missing(int) { return ""; }
#endif

std::unique_ptr<Device> open_named_gpu(int ordinal, const DeviceOptions& options) {
  const DeviceList gpus = list_gpus();
  if (gpus.devices.empty()) throw Error("cannot use a GPU: {}. Use --device cpu", gpus.why_no_gpu);
  for (const DeviceInfo& gpu : gpus.devices) {
    if (gpu.ordinal == ordinal) return open_gpu(gpu, options);
  }
  throw Error("there is no usable device cuda:{}; 'voxmill devices' lists those that there are",
              ordinal);
}

}  // namespace

Buffer Device::allocate_spillable(Extent extent, std::optional<Bytes> row_alignment) {
  if (!room_before_spilling) return allocate(extent, row_alignment);
  const Bytes width = bytes_of<float> * extent.x;
  const Bytes size = round_up(width, row_alignment.value_or(Bytes(512))) * extent.rows();
  if (size > *room_before_spilling)
    return {allocate_host_rows(width, extent.y, extent.z, row_alignment), extent};
  room_before_spilling = *room_before_spilling - size;
  return allocate(extent, row_alignment);
}

DeviceList list_devices() {
  DeviceList list = list_gpus();
  list.devices.push_back(cpu::describe());
  return list;
}

std::string missing_libraries(const DeviceInfo& gpu) {
  return gpu.kind == DeviceKind::cuda ? what_is_missing(gpu.ordinal) : "";
}

std::optional<int> serve_as_compiler([[maybe_unused]] std::span<char*> arguments) {
#if VOXMILL_CUDA
  if (!arguments.empty() && arguments[0] == jit::BackgroundCompiler::command)
    return jit::BackgroundCompiler::serve(arguments.subspan(1));
#endif
  return std::nullopt;
}

DeviceChoice DeviceChoice::parse(std::string_view text) {
  if (text == "auto") return {};
  if (text == "cpu") return {DeviceKind::cpu};
  if (text == "cuda") return {DeviceKind::cuda};
  if (text.starts_with("cuda:")) {
    const auto ordinal = parse_integer(text.substr(5));
    if (ordinal && *ordinal >= 0 && *ordinal < 1 << 16)
      return {DeviceKind::cuda, static_cast<int>(*ordinal)};
  }
  throw UsageError("--device must be auto, cpu, cuda or cuda:N, not '{}'", text);
}

std::unique_ptr<Device> open_device(DeviceChoice choice, Monitor& monitor,
                                    const DeviceOptions& options) {
  if (choice.kind == DeviceKind::cuda) return open_named_gpu(choice.ordinal, options);
  if (!choice.kind) {
    DeviceList gpus = list_gpus();
    for (const DeviceInfo& gpu : gpus.devices) {
      try {
        return open_gpu(gpu, options);
      } catch (const Error& error) {
        gpus.why_no_gpu = fmt::format("{} did not start ({})", gpu.id(), error.what());
      }
    }
    monitor.notice(fmt::format("using the CPU, because {}", gpus.why_no_gpu));
  }
  return cpu::open(options);
}

CallersGpu::CallersGpu(bool uses_cuda) : context_(uses_cuda ? current_context() : std::nullopt) {}

CallersGpu::~CallersGpu() {
  if (context_) set_context(*context_);
}

}  // namespace voxmill::internal::backend
