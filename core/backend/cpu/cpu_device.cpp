#include "backend/cpu/cpu_device.hpp"

#include <fmt/format.h>

#include <cstring>
#include <fstream>
#include <limits>

#include "backend/cpu/cpu_convolver.hpp"
#include "backend/cpu/cpu_texture.hpp"
#include "backend/cpu/host_view.hpp"
#include "backend/cpu/simd.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "data/host_memory.hpp"

namespace voxmill::internal::backend::cpu {
namespace {

struct HostStorage : PitchedStorage {
  HostMemory memory;
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(const DeviceOptions& options) : Device(describe()), poison_(options.poison) {}

  Bytes free_memory() const override { return available_host_memory(); }

  Extent largest_texture() const override {
    constexpr Index unlimited = std::numeric_limits<Index>::max();
    return {unlimited, unlimited, unlimited};
  }

  std::unique_ptr<Convolver> make_convolver(const ConvolutionGrid& grid) override {
    return cpu::make_convolver(*this, grid, simd_width());
  }

  Index upload(ConstStridedView source, Field target) override {
    return copy_converting(source, host_view<std::byte>(target));
  }
  Index download(ConstField source, StridedView target) override {
    return copy_converting(host_view<const std::byte>(source), target);
  }
  void copy(ConstField source, Field target) override {
    download(source, host_view<std::byte>(target));
  }

  // Every call finishes its work before it returns.
  void synchronize() override {}
  void keep_pace() override {}
  void attach_thread() override {}

 private:
  std::unique_ptr<PitchedStorage> allocate_rows(Bytes width, Index height, Index depth,
                                                std::optional<Bytes> alignment) override {
    auto storage = std::make_unique<HostStorage>();
    // With poison every row gets padding, even one that would need none.
    storage->pitch = alignment ? round_up(width, *alignment)
                               : round_up(width + Bytes(poison_ ? 1 : 0), Bytes(64));
    const Bytes size = storage->pitch * height * depth;
    storage->entry = ledger().record(size);
    storage->memory = HostMemory(size);
    storage->data = storage->memory.data();
    if (poison_) {
      std::memset(storage->data, 0xFF, size.as_size_t());
    } else {
      claim_pages(storage->memory.data(), size);
    }
    return storage;
  }

  // Untouched pages still count as available, so a job could be granted more than there is.
  static void claim_pages(std::byte* data, Bytes size) {
    constexpr Bytes page(4096);
    parallel_for(size / page, 4096, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) data[(page * i).count()] = {};
    });
  }

  std::unique_ptr<Texture<float>> make_scalar_texture(Extent extent) override {
    return std::make_unique<CpuTexture<float>>(allocate<float>(extent));
  }
  std::unique_ptr<Texture<Texel4>> make_texel4_texture(Extent extent) override {
    return std::make_unique<CpuTexture<Texel4>>(allocate<Texel4>(extent));
  }

  bool poison_;
};

std::string processor_name() {
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    if (line.starts_with("model name")) return std::string(split(line, ':').back());
  }
  return "CPU";
}

}  // namespace

DeviceInfo describe() {
  return {.kind = DeviceKind::cpu,
          .name = processor_name(),
          .details = fmt::format("{} threads, {}", thread_count(), simd_name()),
          .memory = total_host_memory()};
}

std::unique_ptr<Device> open(const DeviceOptions& options) {
  return std::make_unique<CpuDevice>(options);
}

}  // namespace voxmill::internal::backend::cpu
