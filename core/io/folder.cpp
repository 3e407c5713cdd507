#include "io/folder.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

// Sorts bytewise as the name does naturally: each number is led by its count of digits.
std::string natural_key(std::string_view name) {
  std::string key;
  while (!name.empty()) {
    std::string_view digits = name.substr(0, name.find_first_not_of("0123456789"));
    if (digits.empty()) {
      key += name.front();
      name.remove_prefix(1);
      continue;
    }
    name.remove_prefix(digits.size());
    while (digits.starts_with('0')) digits.remove_prefix(1);
    key += fmt::format("{:03}{}", digits.size(), digits);
  }
  return to_lower(key);
}

std::vector<fs::path> entries_of(const fs::path& folder, bool folders) {
  std::vector<std::pair<std::string, std::string>> keyed;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    std::error_code ignored;
    // A dangling link counts as a file, so that it is reported and not passed over.
    if (!name.starts_with('.') && entry.is_directory(ignored) == folders &&
        !entry.is_other(ignored)) {
      keyed.emplace_back(natural_key(name), name);
    }
  }
  std::ranges::sort(keyed);
  std::vector<fs::path> paths;
  paths.reserve(keyed.size());
  for (const auto& [key, name] : keyed) paths.push_back(folder / name);
  return paths;
}

std::optional<fs::path> find_in(const fs::path& folder, std::string_view name) {
  std::string portable(name);
  std::ranges::replace(portable, '\\', '/');
  if (fs::exists(folder / name)) return folder / name;
  if (fs::exists(folder / portable)) return folder / portable;
  for (const fs::path& file : files_in(folder)) {
    if (to_lower(file.filename().native()) == to_lower(portable)) return file;
  }
  return std::nullopt;
}

}  // namespace

std::vector<fs::path> files_in(const fs::path& folder) { return entries_of(folder, false); }

std::vector<fs::path> folders_in(const fs::path& folder) { return entries_of(folder, true); }

fs::path file_beside(const Input& header, std::string_view name) {
  std::optional<fs::path> file =
      find_in(header.path.has_parent_path() ? header.path.parent_path() : ".", name);
  if (fs::is_symlink(header.path)) {
    const auto by_target = find_in(fs::canonical(header.path).parent_path(), name);
    if (file && by_target && !fs::equivalent(*file, *by_target)) {
      header.monitor.warning(fmt::format("'{}' is a link, and is read with '{}', not with '{}'",
                                         header.path.native(), file->native(),
                                         by_target->native()));
    }
    if (!file) file = by_target;
  }
  if (!file)
    throw Error("it needs the file '{:.200}', which is missing; keep the two together", name);
  return header.files.emplace_back(*file);
}

}  // namespace voxmill::internal::io
