#pragma once

#include "io/png.hpp"

namespace voxmill::internal::io {

// Takes frames of one size.
class MovieWriter {
 public:
  virtual ~MovieWriter() = default;

  virtual void add(const Picture& frame) = 0;
  // An MP4 or a GIF appears only now.
  virtual void finish() {}
};

struct MovieTarget {
  std::filesystem::path path;
  WriteOptions options;
  Index frames = 1;
  double frames_per_second = 24;
};

enum class PictureFormat { png, mp4, gif };
// Throws UsageError for any other extension.
PictureFormat picture_format_of(const std::filesystem::path& path);

// PNGs get a number: in place of %d, %04d or the like in their name, or else before its extension.
// Throws if a name is taken.
std::unique_ptr<MovieWriter> create_movie(const MovieTarget& target);

std::unique_ptr<MovieWriter> create_gif(const MovieTarget& target);
std::unique_ptr<MovieWriter> create_mp4(const MovieTarget& target);

}  // namespace voxmill::internal::io
