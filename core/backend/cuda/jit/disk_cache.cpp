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

std::string content_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

bool put(const fs::path& path, const std::string& content) {
  std::error_code failure;
  fs::create_directories(path.parent_path(), failure);
  const fs::path draft = fmt::format("{}.{}", path.string(), syscall(SYS_gettid));
  const bool written = (std::ofstream(draft, std::ios::binary) << content << std::flush).good();
  if (written) fs::rename(draft, path, failure);
  return written && !failure;
}

// The time, size and path of each file that has `part` in its name.
auto newest_first(const fs::path& folder, std::string_view part) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> files;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    std::error_code gone;
    const std::uintmax_t size = entry->file_size(gone);
    if (!gone && entry->path().filename().native().find(part) != std::string::npos)
      files.emplace_back(entry->last_write_time(gone), size, entry->path());
  }
  std::ranges::sort(files, std::greater());
  return files;
}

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
  const std::string content = content_of(entry);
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
  put(entry_for(source), checksum_of(code) + code);
  prune();
}

fs::path DiskCache::wish_folder() const {
  return folder_ / fmt::format("wished-{:016x}", toolchain_);
}

fs::path DiskCache::wish_for(const std::string& source) const {
  return wish_folder() / fmt::format("{:016x}.cu", hash_of(source));
}

bool DiskCache::wish(const std::string& source) const {
  return !folder_.empty() && put(wish_for(source), source);
}

bool DiskCache::forget_wish(const std::string& source) const {
  std::error_code ignored;
  return fs::remove(wish_for(source), ignored);
}

std::vector<std::string> DiskCache::wishes() const {
  constexpr std::size_t most = 48;
  std::vector<std::string> sources;
  for (const auto& [written, size, path] : newest_first(wish_folder(), ".cu")) {
    // A draft is about to be renamed.
    if (path.extension() != ".cu") continue;
    std::string source = content_of(path);
    if (sources.size() < most && wish_for(source) == path) {
      sources.push_back(std::move(source));
    } else {
      std::error_code ignored;
      fs::remove(path, ignored);
    }
  }
  return sources;
}

void DiskCache::prune() const {
  std::error_code failure;
  std::uintmax_t total = 0;
  for (const auto& [used, size, path] : newest_first(folder_, extension)) {
    total += size;
    if (total > limit_.as_size_t()) fs::remove(path, failure);
  }
}

}  // namespace voxmill::internal::backend::jit
