#include "data/memory_limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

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

struct CgroupVersion {
  // In /proc/self/cgroup.
  std::string_view controller;
  std::string_view mount;
  std::string_view limits;
  // The lines of memory.stat that count what cannot be taken back.
  std::string_view uses;
};

constexpr std::array<CgroupVersion, 2> cgroup_versions{
    {{"", "sys/fs/cgroup", "memory.max memory.high", "anon shmem"},
     {"memory", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss total_shmem"}}};

Bytes within_cgroup(Bytes available, const fs::path& folder, const CgroupVersion& version) {
  for (const std::string_view file : words_of(version.limits)) {
    auto left = number_in(folder / file);
    // The first version writes a huge number for no limit.
    if (!left || *left > Index{1} << 60) continue;
    for (const std::string_view use : words_of(version.uses))
      *left -= number_in(folder / "memory.stat", fmt::format("{} ", use)).value_or(0);
    available = std::clamp(Bytes(*left), Bytes(), available);
  }
  return available;
}

Bytes within_ulimits(Bytes available) {
  for (const auto& [resource, key] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > rlim_t{1} << 60) continue;
    const Bytes left = Bytes(static_cast<Index>(limit.rlim_cur)) -
                       Bytes(1024) * number_in("/proc/self/status", key).value_or(0);
    // The stacks of threads that have yet to start count too.
    const Bytes stacks = std::min(mebibytes(8) * (thread_count() + 4), Bytes(left.count() / 2));
    available = std::clamp(left - stacks, Bytes(), available);
  }
  return available;
}

}  // namespace

// Slurm and containers set limits at any level above the process.
Bytes within_cgroups(Bytes available, const fs::path& root) {
  std::ifstream membership(root / "proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    for (const CgroupVersion& version : cgroup_versions) {
      if (fields.size() < 3 || std::ranges::count(split(fields[1], ','), version.controller) == 0)
        continue;
      const fs::path own = line.substr(fields[2].data() - line.data());
      for (fs::path group = own.relative_path();; group = group.parent_path()) {
        available = within_cgroup(available, root / version.mount / group, version);
        if (group.empty()) break;
      }
    }
  }
  return available;
}

Bytes total_host_memory() { return Bytes(sysconf(_SC_PAGESIZE)) * sysconf(_SC_PHYS_PAGES); }

Bytes available_host_memory() {
  const auto memory_kib = number_in("/proc/meminfo", "MemAvailable:");
  const auto swap_kib = number_in("/proc/meminfo", "SwapFree:").value_or(0);
  const Bytes machine = memory_kib ? Bytes(1024) * (*memory_kib + swap_kib) : total_host_memory();
  return within_ulimits(within_cgroups(machine, "/"));
}

}  // namespace voxmill::internal::data
