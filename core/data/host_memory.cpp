#include "data/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace voxmill::internal::data {
namespace {

namespace fs = std::filesystem;

// The number after `key` on the first line that starts with it.
std::optional<std::int64_t> number_in(const fs::path& file, std::string_view key = "") {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(key)) {
      return parse_integer(split(trim(std::string_view(line).substr(key.size())), ' ').front());
    }
  }
  return std::nullopt;
}

// Slurm and containers limit memory through cgroups, at any level above the process.
Bytes within_cgroups(Bytes available) {
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (!line.starts_with("0::/")) continue;
    for (fs::path group = line.substr(4);; group = group.parent_path()) {
      const fs::path folder = "/sys/fs/cgroup" / group;
      if (const auto limit = number_in(folder / "memory.max")) {
        const auto used = number_in(folder / "memory.stat", "anon ").value_or(0);
        available = std::min(available, Bytes(std::max<std::int64_t>(*limit - used, 0)));
      }
      if (group.empty()) break;
    }
  }
  return available;
}

}  // namespace

Bytes total_host_memory() { return Bytes(sysconf(_SC_PAGESIZE)) * sysconf(_SC_PHYS_PAGES); }

Bytes available_host_memory() {
  const auto memory_kib = number_in("/proc/meminfo", "MemAvailable:");
  const auto swap_kib = number_in("/proc/meminfo", "SwapFree:").value_or(0);
  return within_cgroups(memory_kib ? Bytes(1024) * (*memory_kib + swap_kib) : total_host_memory());
}

HostMemory::HostMemory(Bytes size) {
  const bool large = size >= mebibytes(16);
  if (!large || size <= available_host_memory()) {
    const Bytes alignment = large ? mebibytes(2) : Bytes(128);
    const std::size_t rounded = round_up(std::max(size, Bytes(1)), alignment).as_size_t();
    data_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment.as_size_t(), rounded)));
    // Huge pages cut both the page faults of first use and the TLB misses of walking along z.
    if (data_ && large) madvise(data_.get(), rounded, MADV_HUGEPAGE);
  }
  if (!data_) {
    throw OutOfMemory(
        "not enough memory: another {} is needed. Close other programs, raise this process's "
        "memory limit, or work on a smaller part of the volume",
        to_string(size));
  }
}

HostMemory HostMemory::touched(Bytes size) {
  HostMemory memory(size);
  constexpr Bytes page(4096);
  parallel_for(size / page, 4096, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) memory.data()[(page * i).count()] = {};
  });
  return memory;
}

void HostMemory::Free::operator()(std::byte* data) const { std::free(data); }

}  // namespace voxmill::internal::data
