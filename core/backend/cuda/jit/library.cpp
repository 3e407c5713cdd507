#include "backend/cuda/jit/library.hpp"

#include <algorithm>

#include "backend/cuda/jit/compiler.hpp"
#include "base/parallel.hpp"

namespace voxmill::internal::backend::jit {
namespace {

constexpr int most_threads = 8;
constexpr std::size_t most_unawaited = 32;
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

std::shared_ptr<Kernel> Library::find(const std::string& source) {
  const auto found = entries_.find(source);
  const bool is_here = found != entries_.end() && !found->second.kernel->cancelled_;
  if (is_here ? !found->second.kernel->ready() : !cache().find(source)) return nullptr;
  return request(source);
}

void Library::compile_later(const std::string& source) {
  if (background_.take(source, cache())) return;
  const std::shared_ptr<Kernel> kernel = request(source);
  if (std::ranges::count(unawaited_, kernel) == 0) unawaited_.push_back(kernel);
  if (unawaited_.size() > most_unawaited) unawaited_.pop_front();
}

const DiskCache& Library::cache() {
  if (cache_) return *cache_;
  if (const std::string why = why_no_compiler(architecture_); !why.empty())
    throw Error("{}. Use --device cpu", why);
  return cache_.emplace(DiskCache::usual_folder(), toolchain(architecture_));
}

std::shared_ptr<Kernel> Library::start(const std::string& source) {
  auto kernel = std::make_shared<Kernel>();
  if (auto code = cache().find(source)) {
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

FasterKernel::FasterKernel(Library& library, std::string source, bool awaited)
    : library_(&library), source_(std::move(source)) {
  if (awaited) kernel_ = library.request(source_);
  if (!get()) library.compile_later(source_);
}

std::shared_ptr<Kernel> FasterKernel::get() {
  if (kernel_ || library_ == nullptr) return kernel_;
  if (const auto now = std::chrono::steady_clock::now(); now >= next_look_) {
    next_look_ = now + std::chrono::milliseconds(100);
    kernel_ = library_->find(source_);
  }
  return kernel_;
}

}  // namespace voxmill::internal::backend::jit
