#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/monitor.hpp"
#include "volume/volume.hpp"

namespace voxmill::internal {

// What the user says about a file that is wrong or silent.
struct ReadOptions {};

struct WriteOptions {
  bool overwrite = false;
};

// The whole volume, in its stored type, or as float32 where the file has a slope or an intercept.
Volume read_volume(const std::filesystem::path& path, const ReadOptions& options, Monitor& monitor);

// Throws what write_volume would for this name, so that a long job can fail before it starts.
void check_output(const std::filesystem::path& path, const WriteOptions& options);
// The same, and whether the format can hold such a volume.
void check_output(const std::filesystem::path& path, const WriteOptions& options,
                  const Geometry& geometry, DType dtype);

// The format follows from the name. The file appears only when it is complete and flushed.
void write_volume(const std::filesystem::path& path, const Volume& volume,
                  const WriteOptions& options, Monitor& monitor);

// A small file, such as a table or a report, with the same guarantee.
void write_text(const std::filesystem::path& path, std::string_view text,
                const WriteOptions& options);
// Throws if write_text or write_png could not create `path`.
void check_writable(const std::filesystem::path& path, const WriteOptions& options);

}  // namespace voxmill::internal
