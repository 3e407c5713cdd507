#include "io/commit/swap.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <vector>

#include "base/error.hpp"
#include "io/descriptor.hpp"
#include "io/names.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view stem_end = ".voxmill-";
constexpr std::string_view swap_end = ".voxmill-swap";

// False if the file system lacks the call, as network ones and FAT lack several.
bool worked(int result) {
  if (result == 0) return true;
  if (errno == EEXIST || errno == ENOTEMPTY) throw_exists();
  if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP && errno != EPERM)
    throw_system_error();
  return false;
}

void move(const fs::path& from, const fs::path& to) {
  if (!worked(std::rename(from.c_str(), to.c_str()))) throw_system_error();
}

bool exchange(const fs::path& one, const fs::path& other) {
  return worked(renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE));
}

void move_without_replacing(const fs::path& from, const fs::path& to) {
  if (worked(renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE)) ||
      worked(link(from.c_str(), to.c_str())))
    return;
  if (is_taken(to)) throw_exists();
  move(from, to);
}

void make_link(const fs::path& target, const fs::path& name) {
  if (symlink(target.c_str(), name.c_str()) != 0) throw_system_error();
}

void flush_folder(const fs::path& path) {
  // A drop folder can be written to but not opened.
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.number() >= 0) folder.flush();
}

class Swap {
 public:
  explicit Swap(const SideNames& names)
      : own_(names.swap()), folder_(own_.parent_path()), discarded_(names.staging()) {}

  void carry_out(std::span<const Move> moves) const {
    fs::create_directory(own_);
    // It comes first, since without it the swap counts as decided.
    const bool has_links = worked(symlink("new", (own_ / "next").c_str()));
    if (!has_links) const Descriptor marker(own_ / "next", O_CREAT | O_WRONLY);
    fs::create_directory(own_ / "new");
    fs::create_directory(own_ / "old");
    bool replaces = false;
    for (const auto& [name, staged, may_replace] : moves) {
      if (!staged.empty()) move(staged, own_ / "new" / name.filename());
      if (!is_taken(name)) continue;
      if (!may_replace) throw_exists();
      replaces = true;
    }
    if (replaces) set_aside(moves, has_links);
    move(own_ / "next", own_ / "now");
    if (replaces) flush_folder(own_);
    settle(true);
  }

  // Gives every name what it stands for now. It can be cut short and repeated at any point.
  void settle(bool all_must_move = false) const {
    const fs::path side = own_ / (is_taken(own_ / "next") ? "old" : "new");
    for (const std::string& name : names()) {
      const fs::path place = folder_ / name;
      const bool has_content = is_taken(side / name);
      if (!SideNames::of_link(place)) {
        if (has_content && (all_must_move || !is_taken(place)))
          move_without_replacing(side / name, place);
      } else if (!has_content) {
        fs::remove(place);
      } else if (!fs::is_directory(fs::symlink_status(side / name))) {
        move(side / name, place);
      } else if (!exchange(side / name, place)) {
        fs::remove(place);
        move(side / name, place);
      }
    }
    flush_folder(folder_);
    // Half of a swap would mislead the next run, so it first loses its name.
    std::error_code ignored;
    fs::remove_all(discarded_, ignored);
    fs::rename(own_, discarded_, ignored);
  }

 private:
  // Longest first, so that a result appears after its record and its data file.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const char* side : {"new", "old"}) {
      if (!is_taken(own_ / side)) continue;
      for (const auto& entry : fs::directory_iterator(own_ / side))
        all.push_back(entry.path().filename());
    }
    std::ranges::sort(all, std::greater(),
                      [](const auto& one) { return std::pair(one.size(), one); });
    all.erase(std::ranges::unique(all).begin(), all.end());
    return all;
  }

  void set_aside(std::span<const Move> moves, bool has_links) const {
    if (has_links) make_link("old", own_ / "now");
    flush_folder(own_ / "new");
    flush_folder(own_);
    for (const Move& one : moves) {
      const fs::path kept = own_ / "old" / one.name.filename();
      if (has_links) {
        replace_by_link(one.name, kept);
      } else if (is_taken(one.name)) {
        move(one.name, kept);
      }
    }
    flush_folder(own_ / "old");
    flush_folder(folder_);
  }

  void replace_by_link(const fs::path& name, const fs::path& kept) const {
    const fs::path target = own_.filename() / "now" / name.filename();
    if (!is_taken(name)) {
      make_link(target, name);
      return;
    }
    make_link(target, kept);
    if (exchange(kept, name)) return;
    move(kept, own_ / "link");
    if (!worked(link(name.c_str(), kept.c_str()))) move(name, kept);
    move(own_ / "link", name);
  }

  fs::path own_;
  fs::path folder_;
  fs::path discarded_;
};

// Whether one call could do it.
bool change_at_once(const Move& one) {
  if (!one.may_replace || !is_taken(one.name)) {
    move_without_replacing(one.staged, one.name);
  } else if (!fs::is_directory(one.staged)) {
    move(one.staged, one.name);
  } else if (!exchange(one.staged, one.name)) {
    return false;
  }
  flush_folder(one.name.parent_path());
  return true;
}

}  // namespace

SideNames::SideNames(const fs::path& output)
    : stem(output.parent_path() /
           fmt::format(".{}{}", with_room(output.filename(), stem_end.size() + 8), stem_end)) {}

std::optional<SideNames> SideNames::of_link(const fs::path& name) {
  if (!fs::is_symlink(name)) return std::nullopt;
  const fs::path now = fs::read_symlink(name).parent_path();
  const std::string swap = now.parent_path();
  if (now.filename() != "now" || !swap.ends_with(swap_end) || swap.find('/') != std::string::npos)
    return std::nullopt;
  SideNames names(name);
  names.stem.replace_filename(swap.substr(0, swap.size() - swap_end.size() + stem_end.size()));
  return names;
}

void change_names(std::span<const Move> moves) {
  if (moves.size() == 1 && !moves[0].staged.empty() && change_at_once(moves[0])) return;
  const Swap swap(SideNames(moves[0].name));
  try {
    swap.carry_out(moves);
  } catch (const std::exception&) {
    try {
      swap.settle();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run settles it
    }
    throw;
  }
}

void settle_swap(const SideNames& names) {
  if (is_taken(names.swap())) Swap(names).settle();
}

void throw_exists() {
  throw Error("it already exists. Add --overwrite to replace it, or choose another name");
}

}  // namespace voxmill::internal::io
