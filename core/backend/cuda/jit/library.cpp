#include "backend/cuda/jit/library.hpp"

#include <algorithm>

#include "backend/cuda/jit/compiler.hpp"
#include "base/parallel.hpp"

namespace voxmill::internal::backend::jit {
namespace {

constexpr int most_threads = 8;
constexpr std::size_t most_prepared = 32;
constexpr std::size_t most_entries = 512;

}  // namespace

void Kernel::wait(const Monitor& monitor) const {
  while (code_.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready)
    monitor.throw_if_cancelled();
}

cudaKernel_t Kernel::loaded(Bytes shared_memory) {
  using cuda::check;
  if (kernel_) return kernel_;
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, code_.get().data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading a kernel");
  library_.reset(library);
  cudaKernel_t kernel = nullptr;
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "loading a kernel");
  check(cudaLibraryGetKernel(&kernel, library, "kernel"), "loading a kernel");
  check(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        static_cast<int>(shared_memory.count()), ordinal),
        "reserving shared memory");
  kernel_ = kernel;
  return kernel;
}

Library::~Library() {
  for (const auto& [source, entry] : entries_) entry.kernel->cancelled_ = true;
  waiting_.close();
}

std::shared_ptr<Kernel> Library::request(const std::string& source) {
  if (entries_.size() > most_entries)
    std::erase_if(entries_, [](const auto& entry) { return entry.second.lent.expired(); });
  auto found = entries_.find(source);
  if (found == entries_.end() || found->second.kernel->cancelled_)
    found = entries_.insert_or_assign(source, Entry{start(source)}).first;
  Entry& entry = found->second;
  std::shared_ptr<Kernel> lent = entry.lent.lock();
  if (lent) return lent;
  lent.reset(entry.kernel.get(), [owner = entry.kernel](Kernel*) {
    owner->cancelled_ = owner->cancelled_ || !owner->ready();
  });
  entry.lent = lent;
  return lent;
}

bool Library::prepare(const std::string& source) {
  const std::shared_ptr<Kernel> kernel = request(source);
  if (kernel->ready()) return true;
  if (std::ranges::count(prepared_, kernel) == 0) prepared_.push_back(kernel);
  if (prepared_.size() > most_prepared) prepared_.pop_front();
  return false;
}

std::shared_ptr<Kernel> Library::start(const std::string& source) {
  if (!cache_) {
    if (const std::string why = why_no_compiler(architecture_); !why.empty())
      throw Error("{}. Use --device cpu", why);
    cache_.emplace(DiskCache::usual_folder(), toolchain(architecture_));
  }
  auto kernel = std::make_shared<Kernel>();
  if (auto code = cache_->find(source)) {
    kernel->promise_.set_value(std::move(*code));
    return kernel;
  }
  kernel->source_ = source;
  waiting_.push(kernel);
  if (std::ssize(threads_) < std::min(most_threads, thread_count()))
    threads_.emplace_back([this] { compile_all(); });
  return kernel;
}

void Library::compile_all() {
  while (const auto next = waiting_.pop()) {
    Kernel& kernel = **next;
    try {
      if (kernel.cancelled_) throw Cancelled();
      std::string code = compile(kernel.source_, architecture_, kernel.cancelled_);
      if (cache_) cache_->add(kernel.source_, code);
      kernel.promise_.set_value(std::move(code));
    } catch (...) {
      kernel.promise_.set_exception(std::current_exception());
    }
  }
}

}  // namespace voxmill::internal::backend::jit
