#pragma once

#include <deque>
#include <future>
#include <map>
#include <thread>

#include "backend/cuda/handles.hpp"
#include "backend/cuda/jit/background.hpp"
#include "backend/cuda/jit/disk_cache.hpp"
#include "base/monitor.hpp"
#include "base/queue.hpp"

namespace voxmill::internal::backend::jit {

// The function `kernel` of a source, which may still be compiling.
class Kernel {
 public:
  bool ready() const {
    return code_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }
  // Throws Cancelled if the monitor asks.
  void wait(const Monitor& monitor) const;
  // Waits for it the first time. The GPU must be the current one.
  cudaKernel_t loaded(Bytes shared_memory = {});

 private:
  friend class Library;

  std::string source_;
  std::atomic<bool> cancelled_ = false;
  std::promise<std::string> promise_;
  std::shared_future<std::string> code_ = promise_.get_future();
  cuda::Handle<cudaLibrary_t, cudaLibraryUnload> library_;
  cudaKernel_t kernel_ = nullptr;
};

// The run-time kernels of one GPU, and a few threads that compile them. One thread uses it.
class Library {
 public:
  explicit Library(int architecture) : architecture_(architecture) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  // Its compilation is cancelled if all who asked for it let go first. Throws if there is no
  // compiler.
  std::shared_ptr<Kernel> request(const std::string& source);
  // Null unless it has been compiled, by any process.
  std::shared_ptr<Kernel> find(const std::string& source);
  // Has it compiled with no one waiting, if possible by a process that outlives this one.
  void compile_later(const std::string& source);

 private:
  struct Entry {
    std::shared_ptr<Kernel> kernel;
    std::weak_ptr<Kernel> lent;
  };

  const DiskCache& cache();
  std::shared_ptr<Kernel> start(const std::string& source);
  void compile_all();

  int architecture_;
  std::optional<DiskCache> cache_;
  std::map<std::string, Entry> entries_;
  std::deque<std::shared_ptr<Kernel>> unawaited_;
  BackgroundCompiler background_{architecture_};
  Queue<std::shared_ptr<Kernel>> waiting_;
  std::vector<std::jthread> threads_;
};

// A kernel that its user can do without.
class FasterKernel {
 public:
  // One that never comes.
  FasterKernel() = default;
  FasterKernel(Library& library, std::string source, bool awaited);

  // Null until it has been compiled, unless it is awaited.
  std::shared_ptr<Kernel> get();

 private:
  Library* library_ = nullptr;
  std::string source_;
  std::shared_ptr<Kernel> kernel_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace voxmill::internal::backend::jit
