#pragma once

#include <deque>
#include <future>
#include <map>
#include <thread>

#include "backend/cuda/handles.hpp"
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
  // Has it compiled with no one waiting. Says whether it is ready.
  bool prepare(const std::string& source);

 private:
  struct Entry {
    std::shared_ptr<Kernel> kernel;
    std::weak_ptr<Kernel> lent;
  };

  std::shared_ptr<Kernel> start(const std::string& source);
  void compile_all();

  int architecture_;
  std::optional<DiskCache> cache_;
  std::map<std::string, Entry> entries_;
  std::deque<std::shared_ptr<Kernel>> prepared_;
  Queue<std::shared_ptr<Kernel>> waiting_;
  std::vector<std::jthread> threads_;
};

}  // namespace voxmill::internal::backend::jit
