#pragma once

#include <map>

#include <set>
#include "base/messages.hpp"
#include "data/transform.hpp"
#include "exec/source.hpp"
#include "io/commit/spared.hpp"

namespace voxmill::internal::exec {

// Opens each file that a program names once, and remembers it. Any thread may call it.
class Files {
 public:
  // One of the two is set.
  struct Entry {
    std::string path;
    std::filesystem::file_time_type written;
    std::shared_ptr<Source> source;
    std::shared_ptr<const Transform> transform;
    // Where a volume's voxels lie.
    std::vector<std::filesystem::path> parts;
  };

  // A file that fits the room's memory is read at once, and a larger one part by part.
  explicit Files(StoreRoom room = {mebibytes(256)}) : room_(std::move(room)) {}

  std::shared_ptr<Source> open(const std::string& path, Monitor& monitor);
  std::shared_ptr<const Volume> whole(const std::string& path, Monitor& monitor);
  std::shared_ptr<const Transform> transform(const std::string& path, Monitor& monitor);

  // Lets a name stand for a caller's memory.
  void lend(const std::string& name, std::shared_ptr<Source> source);
  // A recipe or a rule, which someone else reads.
  void note_text(const std::filesystem::path& path);
  // All that has been read.
  std::shared_ptr<Spared> spared() const;

  // In the order of their first use.
  std::vector<Entry> entries() const;
  // Forgets those that have changed on the disk, and all of them once there are more than `most`.
  void refresh(std::size_t most);
  // Reads them all again, since no one file's date speaks for a folder or a detached header.
  bool are_unchanged() const;
  Bytes voxel_bytes() const;

  // For the files that are not read as they stand.
  std::map<std::string, ReadOptions> reading;

 private:
  Entry find_or_add(const std::string& path, const std::function<bool(const Entry&)>& serves,
                    const std::function<void(Entry&)>& fill);
  ReadOptions options_for(const std::string& path) const;
  Bytes held() const;

  StoreRoom room_;
  // A reader keeps its monitor, and so outlives any caller's.
  Messages heard_;
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::set<std::filesystem::path> texts_;
};

}  // namespace voxmill::internal::exec
