#pragma once

#include <span>

#include "io/errors.hpp"
#include "io/series.hpp"
#include "io/writer.hpp"

namespace voxmill::internal::io {

// A file or folder to be opened.
struct Input {
  std::filesystem::path path;
  const ReadOptions& options;
  Monitor& monitor;
  // A reader adds each further file that it will read.
  std::vector<std::filesystem::path>& files;
  bool is_folder = false;
  // A file's first bytes, after undoing gzip or bzip2.
  std::string start{};
};

struct Output {
  std::filesystem::path path;
  // The one of the format's extensions that the name has, in lower case.
  std::string_view extension;
  Geometry geometry;
  DType dtype;
  WriteOptions options;
  Monitor& monitor;
};

// Neither readers nor writers name their file in errors; their callers do.
struct InputFormat {
  std::string_view name;
  // Separated by spaces. A file that no format recognises goes to the one that its name suggests.
  std::string_view extensions;
  bool (*recognises)(const Input&);
  std::unique_ptr<VolumeReader> (*open)(const Input&);
};

// The parts of a geometry that a format has a place for.
struct Holds {
  bool spacing = false;
  bool origin = false;
  bool orientation = false;
  bool channel_names = false;
  bool time_step = false;
  // The only units it has, smallest first and separated by spaces; "" stands for any text.
  std::string_view units{};
  // It has no way to say that an axis's spacing is unknown.
  bool needs_every_spacing = false;
  bool optics = false;
  // Of orientations it has only this one: z runs against the world's.
  bool descending_z = false;
  bool compression = false;
  bool pyramid = false;
};

struct OutputFormat {
  std::string_view name;
  std::string_view extensions;
  Holds holds;
  // The types that it lacks, separated by spaces.
  std::string_view missing_types;
  std::unique_ptr<VolumeWriter> (*create)(const Output&);
  // Throws if the format has no room for the shape.
  void (*check_shape)(const Shape&) = nullptr;
  // Throws if the name is taken. By default that is a check of one file.
  void (*check_name)(const std::filesystem::path&, const WriteOptions&) = nullptr;
  // Where the voxels go, if that is another file.
  std::filesystem::path (*data_file)(const std::filesystem::path&) = nullptr;
};

// The one of `extensions` that the name ends in, in any case, or "".
std::string_view matching_extension(const std::filesystem::path& path, std::string_view extensions);

// For a format that has to give a voxel size on every axis.
void warn_of_unknown_spacing(const Geometry& geometry, const std::filesystem::path& path,
                             std::string_view format, Monitor& monitor);
void warn_of_loss(const std::filesystem::path& path, std::string_view format, std::string_view what,
                  Monitor& monitor);

}  // namespace voxmill::internal::io
