#include "gui/user_files.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>

#include "io/names.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::gui {
namespace {

namespace fs = std::filesystem;

constexpr auto recent_heading = "voxmill recent files, version 1";

// Voxmill's own folder within one of the XDG base directories.
fs::path user_folder(const char* variable, const char* in_home) {
  const char* base = std::getenv(variable);
  if (base != nullptr && *base == '/') return fs::path(base) / "voxmill";
  const char* home = std::getenv("HOME");
  return fs::absolute(home != nullptr && *home != '\0' ? home : ".") / in_home / "voxmill";
}

fs::path state_folder() { return user_folder("XDG_STATE_HOME", ".local/state"); }

std::vector<fs::path> read_recent_files() {
  std::ifstream file(state_folder() / "recent");
  std::vector<fs::path> paths;
  std::string line;
  if (!std::getline(file, line) || line != recent_heading) return paths;
  while (std::getline(file, line)) paths.emplace_back(line);
  return paths;
}

fs::path lock_of(fs::path copy) { return copy.replace_extension(".held"); }

// Nothing if another viewer holds it.
std::optional<Recovery::Copy> locked(const fs::path& path) {
  Descriptor lock(open(lock_of(path).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (flock(lock.number(), LOCK_EX | LOCK_NB) != 0) return std::nullopt;
  return Recovery::Copy{path, std::move(lock)};
}

void remove_copy(const Recovery::Copy& copy) {
  std::error_code ignored;
  fs::remove(copy.path, ignored);
  fs::remove(lock_of(copy.path), ignored);
}

}  // namespace

fs::path demo_folder() { return user_folder("XDG_CACHE_HOME", ".cache") / "demo"; }

RecentFiles::RecentFiles(bool is_kept) : is_kept_(is_kept) {
  if (is_kept) paths_ = read_recent_files();
}

void RecentFiles::add(const fs::path& path) {
  if (!is_kept_ || path.empty() || path.string().find('\n') != std::string::npos) return;
  paths_ = read_recent_files();
  std::erase(paths_, from_anywhere(path));
  paths_.insert(paths_.begin(), from_anywhere(path));
  paths_.resize(std::min<std::size_t>(paths_.size(), 10));
  std::string list = std::string(recent_heading) + '\n';
  for (const fs::path& file : paths_) list += file.string() + '\n';
  try {
    fs::create_directories(state_folder());
    write_text(state_folder() / "recent", list, {.overwrite = true});
  } catch (const std::exception&) {
    is_kept_ = false;
  }
}

Recovery::Recovery(bool is_kept) : is_kept_(is_kept) {
  std::error_code unreadable;
  for (const auto& entry : is_kept ? fs::directory_iterator(state_folder() / "unsaved", unreadable)
                                   : fs::directory_iterator()) {
    if (auto copy = is_work_file(entry.path()) ? locked(entry.path()) : std::nullopt)
      left_.push_back(std::move(*copy));
  }
  std::ranges::sort(left_, {},
                    [&](const Copy& copy) { return fs::last_write_time(copy.path, unreadable); });
}

void Recovery::discard_offer() {
  remove_copy(left_.back());
  left_.pop_back();
}

void Recovery::take_offer() {
  if (writing_.valid()) writing_.wait();
  taken_.push_back(std::move(left_.back()));
  left_.pop_back();
}

bool Recovery::is_busy() const {
  return writing_.valid() &&
         writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

void Recovery::keep(std::optional<SavedWork> work) {
  if (!is_kept_) return;
  if (writing_.valid()) writing_.wait();
  // What it throws is never asked for.
  writing_ = std::async(std::launch::async, [this, kept = std::move(work)] {
    if (!kept) {
      if (const auto old = std::exchange(own_, std::nullopt)) remove_copy(*old);
      return;
    }
    const fs::path folder = state_folder() / "unsaved";
    fs::create_directories(folder);
    if (!own_)
      own_ = locked(folder / fmt::format("{:08x}{}", std::random_device()(), work_extension));
    if (!own_) return;
    write_work(own_->path, *kept, {.overwrite = true});
    std::ranges::for_each(std::exchange(taken_, {}), remove_copy);
  });
}

}  // namespace voxmill::internal::gui
