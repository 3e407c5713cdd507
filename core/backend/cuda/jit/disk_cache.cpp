#include "backend/cuda/jit/disk_cache.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <vector>

namespace voxmill::internal::backend::jit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".kernel";

// FNV-1a. It names cache entries and shows damage; it does not resist tampering.
std::uint64_t hash_of(std::string_view text, std::uint64_t hash = 0xCBF29CE484222325) {
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

std::string checksum_of(std::string_view code) { return fmt::format("{:016x}", hash_of(code)); }

}  // namespace

fs::path DiskCache::usual_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return fs::path(cache) / "voxmill/kernels";
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home == '/') return fs::path(home) / ".cache/voxmill/kernels";
  return {};
}

DiskCache::DiskCache(fs::path folder, std::string_view toolchain, Bytes limit)
    : folder_(std::move(folder)), toolchain_(hash_of(toolchain)), limit_(limit) {}

fs::path DiskCache::entry_for(const std::string& source) const {
  return folder_ / fmt::format("{:016x}{}", hash_of(source, toolchain_), extension);
}

// An entry is a checksum followed by the code.
std::optional<std::string> DiskCache::find(const std::string& source) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path entry = entry_for(source);
  std::ifstream file(entry, std::ios::binary);
  const std::string content(std::istreambuf_iterator<char>(file), {});
  const std::size_t prefix = checksum_of("").size();
  if (content.size() <= prefix ||
      !content.starts_with(checksum_of(std::string_view(content).substr(prefix))))
    return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
  return content.substr(prefix);
}

void DiskCache::add(const std::string& source, const std::string& code) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const fs::path entry = entry_for(source);
  const fs::path draft = fmt::format("{}.{}", entry.string(), syscall(SYS_gettid));
  std::ofstream(draft, std::ios::binary) << checksum_of(code) << code;
  fs::rename(draft, entry, ignored);
  prune();
}

void DiskCache::prune() const {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code failure;
  for (fs::directory_iterator entry(folder_, failure);
       !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
    std::error_code gone;
    const std::uintmax_t size = entry->file_size(gone);
    if (!gone && entry->path().filename().native().find(extension) != std::string::npos)
      entries.emplace_back(entry->last_write_time(gone), size, entry->path());
  }
  std::ranges::sort(entries, std::greater());
  std::uintmax_t total = 0;
  for (const auto& [used, size, path] : entries) {
    total += size;
    if (total > limit_.as_size_t()) fs::remove(path, failure);
  }
}

}  // namespace voxmill::internal::backend::jit
