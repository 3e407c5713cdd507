#include "io/format.hpp"

#include "base/text.hpp"

namespace voxmill::internal::io {

std::string_view matching_extension(const std::filesystem::path& path,
                                    std::string_view extensions) {
  std::string name = to_lower(path.native());
  while (name.ends_with('/')) name.pop_back();
  for (const std::string_view extension : words_of(extensions)) {
    if (name.ends_with(extension)) return extension;
  }
  return {};
}

void warn_of_unknown_spacing(const Geometry& geometry, const std::filesystem::path& path,
                             std::string_view format, Monitor& monitor) {
  if (geometry.unit.empty() || geometry.calibrated()) return;
  monitor.warning(
      fmt::format("{} needs a voxel size on every axis, so '{}' says 1 {} where it is unknown; "
                  "--spacing sets it",
                  format, path.native(), geometry.unit));
}

void warn_of_loss(const std::filesystem::path& path, std::string_view format, std::string_view what,
                  Monitor& monitor) {
  monitor.warning(fmt::format("{} cannot hold the {}, so '{}' lacks that; .nrrd keeps it", format,
                              what, path.native()));
}

}  // namespace voxmill::internal::io
