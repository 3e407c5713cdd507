#pragma once

#include <atomic>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>

#include "backend/buffer.hpp"
#include "backend/texture.hpp"
#include "data/strided_view.hpp"

namespace voxmill::internal::backend {

class Convolver;
struct ConvolutionGrid;

enum class DeviceKind { cpu, cuda };

struct DeviceInfo {
  DeviceKind kind = DeviceKind::cpu;
  int ordinal = 0;
  std::string name;
  std::string details;
  Bytes memory;
  // A GPU that drives a display kills a launch after a few seconds.
  bool has_watchdog = false;

  // What --device calls it: "cpu" or "cuda:0".
  std::string id() const {
    return kind == DeviceKind::cpu ? "cpu" : "cuda:" + std::to_string(ordinal);
  }
};

// Where a GPU's pitched buffers come from.
enum class Allocator { pitched, pool, managed };

// Most kernels that are compiled at run time have a slower, general form that is built in.
enum class KernelChoice {
  automatic,  // compiled, unless the volume is too small to repay that
  compiled,   // at any size, and waited for
  cufft,      // as automatic, but FFTs are left to cuFFT
};

inline bool repays_compiling(Extent extent) { return extent.count() >= Index{1} << 22; }

// Which compiled kernels are waited for. Until any other is ready, its general form stands in.
enum class Patience {
  none,
  some,  // those that compile in a moment, and then serve volumes of every size
  all,
};

struct DeviceOptions {
  KernelChoice kernels = KernelChoice::automatic;
  // These stand in for a smaller card: the shared memory that a block may use, the instructions
  // that a launch may take, and whether there are memory pools.
  std::optional<Bytes> shared_memory_limit;
  std::optional<double> work_per_launch;
  bool may_have_pools = true;
  Allocator allocator = Allocator::pitched;
  // Fills new buffers and their padding with NaN, so that reading either shows in the result.
  bool poison = false;
};

// One CPU or GPU, with its queue of work and its memory. Work runs in the order of the calls and
// may still be running when a call returns. One thread uses it at a time.
class Device {
 public:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }
  MemoryLedger& ledger() { return ledger_; }
  virtual Bytes free_memory() const = 0;

  // Uninitialised. Rows start on 16-byte boundaries at least; the pitch is the device's own unless
  // `row_alignment` asks for the smallest multiple of that. Throws OutOfMemory.
  template <class T = float>
  PitchedBuffer<T> allocate(Extent extent, std::optional<Bytes> row_alignment = std::nullopt) {
    checked_product({extent.z, extent.y, round_up(extent.x, 1024), bytes_of<T>.count()});
    return {allocate_rows(bytes_of<T> * extent.x, extent.y, extent.z, row_alignment), extent};
  }
  // The same, but in host memory that a GPU reaches over its bus if it is larger than what is left
  // of `room_before_spilling`. It is for data that is gone over voxel by voxel.
  Buffer allocate_spillable(Extent extent, std::optional<Bytes> row_alignment = std::nullopt);
  VectorBuffer allocate_vector(Extent extent) {
    return {allocate(extent), allocate(extent), allocate(extent)};
  }

  template <class T>
  std::unique_ptr<Texture<T>> make_texture(Extent extent) {
    if constexpr (std::is_same_v<T, float>) {
      return make_scalar_texture(extent);
    } else {
      return make_texel4_texture(extent);
    }
  }
  virtual Extent largest_texture() const = 0;

  virtual std::unique_ptr<Convolver> make_convolver(const ConvolutionGrid& grid) = 0;

  // Both convert the type, and are done with the host's memory when they return.
  // They return how many voxels were clipped, as copy_converting does.
  virtual Index upload(ConstStridedView source, Field target) = 0;
  virtual Index download(ConstField source, StridedView target) = 0;
  // The same for someone else's array in this device's own memory, aligned to its type.
  virtual Index gather(ConstStridedView source, Field target) { return upload(source, target); }
  virtual Index scatter(ConstField source, StridedView target) { return download(source, target); }
  virtual void copy(ConstField source, Field target) = 0;
  // Plain bytes, to or from the host. It is done with the host's when it returns.
  virtual void transfer(const void* source, void* target, Bytes size) {
    std::memcpy(target, source, size.as_size_t());
  }

  // Waits for all work, and throws if any of it failed.
  virtual void synchronize() = 0;
  // After some errors, such as a watchdog's, every later call to a GPU fails. This says which one
  // has happened, if any has. It does not wait, and any thread may ask.
  virtual std::optional<std::string> lasting_failure() const { return std::nullopt; }
  // Waits for all work, and says whether a kernel may have met NaN or infinity since the last call.
  virtual bool take_alarm() { return host_alarm_.exchange(false); }
  // For the CPU's kernels, on any of its threads.
  void raise_alarm_if(bool flawed) {
    if (flawed) host_alarm_ = true;
  }
  // Waits for the work queued before the previous call, which keeps a loop one step ahead of the
  // device: enough to keep it busy, little enough to stop promptly.
  virtual void keep_pace() = 0;
  // Call this first on any thread other than the one that opened the device.
  virtual void attach_thread() = 0;
  // Puts later work behind what is queued now on someone else's cudaStream_t.
  virtual void follow(void* /*stream*/) {}
  // The cudaStream_t of a GPU.
  virtual void* native_stream() const { return nullptr; }

  Patience patience = Patience::none;
  std::optional<Bytes> room_before_spilling;

 private:
  virtual std::unique_ptr<PitchedStorage> allocate_rows(Bytes width, Index height, Index depth,
                                                        std::optional<Bytes> alignment) = 0;
  virtual std::unique_ptr<PitchedStorage> allocate_host_rows(Bytes width, Index height, Index depth,
                                                             std::optional<Bytes> alignment) {
    return allocate_rows(width, height, depth, alignment);
  }
  virtual std::unique_ptr<Texture<float>> make_scalar_texture(Extent extent) = 0;
  virtual std::unique_ptr<Texture<Texel4>> make_texel4_texture(Extent extent) = 0;

  DeviceInfo info_;
  MemoryLedger ledger_;
  std::atomic<bool> host_alarm_ = false;
};

inline bool is_gpu(const Device& device) { return device.info().kind == DeviceKind::cuda; }

}  // namespace voxmill::internal::backend
