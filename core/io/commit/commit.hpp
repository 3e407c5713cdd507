#pragma once

#include <functional>
#include <map>
#include <vector>

#include "io/io.hpp"

namespace voxmill::internal::io {

// The one way in which anything gets its name: files and folders that appear together or not at
// all. After a kill at any moment, the names in a folder bear all the old ones or all the new.
// Whatever was not published is removed with this object. One thread uses it at a time.
class Commit {
 public:
  Commit();
  Commit(const Commit&) = delete;
  Commit& operator=(const Commit&) = delete;
  ~Commit();

  // Locks the name for as long as this lives, and clears up after any killed run. Gives the hidden
  // name under which the content is to be made. The first name to be claimed changes last.
  std::filesystem::path claim(const std::filesystem::path& name);
  bool has(const std::filesystem::path& name) const;
  // The content is complete and on the disk. `check` throws if the name may not be taken after all.
  void add(const std::filesystem::path& name, bool may_replace, std::function<void()> check);
  // An earlier record beside any of the names goes in the same step.
  void publish();

 private:
  struct Claim;

  Claim& claim_of(const std::filesystem::path& name);
  void drop_stale_record(const std::filesystem::path& output);

  std::vector<std::unique_ptr<Claim>> claims_;
  std::map<std::filesystem::path, Claim*> by_place_;
};

// Calls `write` with options that have a commit. That is published afterwards, unless it is the
// caller's.
void committing(WriteOptions options, const std::function<void(const WriteOptions&)>& write);

// Where an output lies. Links are followed, so that it goes where they point and they stay links.
std::filesystem::path real_place(const std::filesystem::path& output);

}  // namespace voxmill::internal::io
