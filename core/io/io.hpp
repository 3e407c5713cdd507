#pragma once

#include <bit>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/monitor.hpp"
#include "data/volume.hpp"

namespace voxmill::internal::io {

inline constexpr Bytes ample_memory = mebibytes(Index{1} << 20);

// What the user says about a file that is wrong or silent.
struct ReadOptions {
  // What the file's axes really are, slowest first, in letters from "tczyx".
  std::string axes{};
  // Replaces the voxel size. Without a unit here, the file's stays.
  std::optional<PerAxis<double>> spacing{};
  std::string spacing_unit{};
  // The sides of a raw file, or of a TIFF's pages taken together, slowest first.
  std::vector<Index> shape{};
  // Set to read any file as raw voxels.
  std::optional<DType> raw_dtype{};
  std::endian raw_byte_order = std::endian::little;
  std::optional<Bytes> raw_offset{};
  // Which of several images in a file or folder, counted from 0.
  std::optional<Index> series{};
  // Which level of a pyramid; 0 is the full resolution.
  Index level = 0;
  // Stack slices as they come, though some are missing or they are unevenly spaced.
  bool allow_gaps = false;
  // The values number objects.
  bool labels = false;
  // For the reader's own buffers, beyond those of one thread.
  Bytes memory = ample_memory;
};

class Commit;
class Spared;

enum class Compressor : std::uint8_t { none, deflate, zstd };

// Choices that only some formats offer. Any other refuses them.
struct Storage {
  // Without it, the format's usual one.
  std::optional<Compressor> compressor{};
  bool pyramid = false;
  Index zarr_version = 2;

  friend bool operator==(const Storage&, const Storage&) = default;
};

struct WriteOptions {
  bool overwrite = false;
  std::shared_ptr<const Spared> spared{};
  // With one, what is written gets its name only when that is published.
  std::shared_ptr<Commit> commit{};
  // For the writer's own buffers.
  Bytes memory = ample_memory;
  Storage storage{};
};

// The whole volume, in its stored type, or as float32 where the file has a slope or an intercept.
Volume read_volume(const std::filesystem::path& path, const ReadOptions& options, Monitor& monitor);

// How many images --series can choose among; 1 if that cannot be found out.
Index count_series(const std::filesystem::path& path, const ReadOptions& options);

// Throws what write_volume would for this name, so that a long job can fail before it starts.
void check_output(const std::filesystem::path& path, const WriteOptions& options);
// The same, and whether the format can hold such a volume.
void check_output(const std::filesystem::path& path, const WriteOptions& options,
                  const Geometry& geometry, DType dtype);

// Whether the format that the name chooses can hold every value of the type.
bool can_hold(const std::filesystem::path& path, DType dtype);

// The format follows from the name. The file appears only when it is complete and flushed.
void write_volume(const std::filesystem::path& path, const Volume& volume,
                  const WriteOptions& options, Monitor& monitor);

}  // namespace voxmill::internal::io
