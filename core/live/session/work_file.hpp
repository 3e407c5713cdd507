#pragma once

#include "io/io.hpp"
#include "live/session/presentation.hpp"
#include "live/session/work.hpp"

namespace voxmill::internal::live {

inline constexpr std::string_view work_extension = ".voxmill";
bool is_work_file(const std::filesystem::path& path);

struct SavedWork {
  Work work;
  // Without one, the layers choose their own.
  std::optional<Presentation> presentation;

  // Gives every layer, step and mark another id.
  void renumber(const std::function<int()>& new_id);
  // The files of its layers and of their steps that are not there, each once.
  std::vector<std::filesystem::path> missing_files() const;
  // Other missing files are taken too, where they have moved in the same way.
  void relocate(const std::filesystem::path& missing, const std::filesystem::path& found);
};

// Reads version 1, whose paths are relative to the file. A mistake is an Error that names its
// place.
SavedWork read_work(const std::filesystem::path& path);
void write_work(const std::filesystem::path& path, SavedWork saved, const WriteOptions& options);

}  // namespace voxmill::internal::live
