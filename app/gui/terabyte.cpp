#include "gui/terabyte.hpp"

#include <nlohmann/json.hpp>

#include "io/commit/commit.hpp"
#include "io/compression.hpp"

namespace voxmill::internal::gui {

void write_terabyte(const std::filesystem::path& path, const Volume& specimen) {
  namespace fs = std::filesystem;
  constexpr Index side = 8192;
  constexpr Index chunk_side = 64;
  for (const char* folder : {"row", "plane"}) fs::create_directories(path / folder);
  Volume chunk({Shape::of({chunk_side, chunk_side, chunk_side})}, DType::uint16);
  for (Index z = 0; z < chunk_side; ++z)
    copy_converting(
        specimen.view().crop({{z % specimen.extent().z, 32, 32}, {1, chunk_side, chunk_side}}),
        chunk.view().crop({{z, 0, 0}, {1, chunk_side, chunk_side}}));
  const auto commit = std::make_shared<Commit>();
  const OutputFile file(path / "chunk", {.commit = commit});
  GzipWriter gzip(file);
  gzip.append(chunk.bytes());
  gzip.finish();
  file.finish();
  commit->publish();
  const auto link_all = [&](const fs::path& folder, const char* target) {
    for (Index i = 0; i < side / chunk_side; ++i)
      fs::create_symlink(fs::path("..") / target, folder / std::to_string(i));
  };
  link_all(path / "row", "chunk");
  link_all(path / "plane", "row");

  nlohmann::json levels;
  for (Index factor = 1; side / factor >= chunk_side; factor *= 2) {
    const fs::path folder = path / std::to_string(levels.size());
    fs::create_directory(folder);
    link_all(folder, "plane");
    const nlohmann::json array{{"zarr_format", 2},
                               {"shape", std::vector(3, side / factor)},
                               {"chunks", std::vector(3, chunk_side)},
                               {"dtype", "<u2"},
                               {"compressor", {{"id", "gzip"}}},
                               {"fill_value", 0},
                               {"order", "C"},
                               {"filters", nullptr},
                               {"dimension_separator", "/"}};
    write_text(folder / ".zarray", array.dump(), {});
    levels.push_back(
        {{"path", folder.filename()},
         {"coordinateTransformations", {{{"type", "scale"}, {"scale", std::vector(3, factor)}}}}});
  }
  nlohmann::json axes;
  for (const char* name : {"z", "y", "x"})
    axes.push_back({{"name", name}, {"type", "space"}, {"unit", "micrometer"}});
  write_text(path / ".zgroup", R"({"zarr_format": 2})", {});
  write_text(
      path / ".zattrs",
      nlohmann::json{{"multiscales", {{{"version", "0.4"}, {"axes", axes}, {"datasets", levels}}}}}
          .dump(),
      {});
}

}  // namespace voxmill::internal::gui
