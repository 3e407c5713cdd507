#pragma once

#include <future>

#include "io/descriptor.hpp"
#include "live/session/work_file.hpp"

// What the viewer keeps in the user's own folders. One that cannot be written to is passed over.

namespace voxmill::internal::gui {

std::filesystem::path demo_folder();

class RecentFiles {
 public:
  explicit RecentFiles(bool is_kept);

  const std::vector<std::filesystem::path>& paths() const { return paths_; }
  void add(const std::filesystem::path& path);

 private:
  bool is_kept_;
  std::vector<std::filesystem::path> paths_;
};

// A copy of the work while it is unsaved. A viewer holds a lock on its own, so one without is of a
// viewer that has crashed.
class Recovery {
 public:
  struct Copy {
    std::filesystem::path path;
    Descriptor lock;
  };

  explicit Recovery(bool is_kept);

  // The newest that was left behind; null if there is none.
  const Copy* on_offer() const { return left_.empty() ? nullptr : &left_.back(); }
  void put_off() { left_.clear(); }
  void discard_offer();
  // It stays on the disk until the next copy of this viewer's own is there.
  void take_offer();

  bool is_busy() const;
  // On another thread. With nothing, it removes the copy.
  void keep(std::optional<SavedWork> work);

 private:
  bool is_kept_;
  std::vector<Copy> left_;
  std::vector<Copy> taken_;
  std::optional<Copy> own_;
  std::future<void> writing_;
};

}  // namespace voxmill::internal::gui
