#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "base/layers.hpp"

// Changing several names of one folder in a single step, which no system call does.
//
// A hidden folder takes the new files in `new` and the old ones in `old`. Meanwhile each name is a
// link through `now`, which leads to `old`. Renaming the link `next` to `now` changes them all at
// once, for every reader. The links are then replaced by what they lead to.
//
// Where nothing is replaced, or the file system has no links, the names are absent meanwhile.

namespace voxmill::internal::io {

// The hidden names that go with an output while it is written.
struct SideNames {
  explicit SideNames(const std::filesystem::path& output);
  // Those of the swap that `name` is a link into, if it is one.
  static std::optional<SideNames> of_link(const std::filesystem::path& name);

  std::filesystem::path lock() const { return stem.native() + "lock"; }
  std::filesystem::path staging() const { return stem.native() + "partial"; }
  std::filesystem::path swap() const { return stem.native() + "swap"; }

  std::filesystem::path stem;
};

struct Move {
  std::filesystem::path name;
  // Empty if the name is to go.
  std::filesystem::path staged;
  bool may_replace = false;
};

// The names are in one folder, and the caller holds their locks. What they bore may be left under
// their staging names.
void change_names(std::span<const Move> moves);
// Completes or undoes the swap of a run that was killed, if there is one. Needs that lock.
void settle_swap(const SideNames& names);

[[noreturn]] void throw_exists();

}  // namespace voxmill::internal::io
