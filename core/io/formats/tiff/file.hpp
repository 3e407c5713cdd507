#pragma once

#include <bit>
#include <memory>
#include <string>
#include <vector>

#include "io/block.hpp"
#include "io/byte_source.hpp"
#include "io/codecs/image_codecs.hpp"

struct tiff;

namespace voxmill::internal::io {

// One image directory.
struct TiffPage {
  std::shared_ptr<const std::filesystem::path> file;
  std::uint64_t directory = 0;
  Index height = 0;
  Index width = 0;
  Index samples = 1;
  int bits = 8;
  DType dtype = DType::uint8;
  // Each sample has a plane of its own.
  bool planar = false;
  bool tiled = false;
  // Luma and chroma that only libtiff's colour conversion can unpack.
  bool needs_colour_conversion = false;
  // A thumbnail, a mask or a level of a pyramid.
  bool auxiliary = false;
  // The sides of a strip or a tile.
  Index chunk_height = 0;
  Index chunk_width = 0;
  // Where the pixels start if they lie uncompressed and back to back, and 0 otherwise.
  Index plain_offset = 0;
  // The directories of its lower resolutions.
  std::vector<std::uint64_t> coarser{};
  // Why the pixels cannot be read, if they cannot.
  std::string fault{};

  bool same_kind(const TiffPage& other) const;
  // "512 x 256 uint16"
  std::string kind() const;
};

inline constexpr Index most_tiff_pages = 1'000'000;
inline constexpr std::uint16_t imagej_lengths_tag = 50838;
inline constexpr std::uint16_t imagej_block_tag = 50839;

// What the first directory says about the whole file.
struct TiffTags {
  std::string description;
  std::string software;
  // Pixels per unit, which is that many micrometres if it is known.
  std::optional<double> resolution_unit;
  std::optional<double> x_resolution;
  std::optional<double> y_resolution;
  // ImageJ's binary block, and the lengths of its parts.
  std::string imagej_block;
  std::vector<std::uint32_t> imagej_lengths;
};

bool is_tiff(std::string_view start);

// A libtiff handle, for one thread.
class TiffFile {
 public:
  explicit TiffFile(std::shared_ptr<const std::filesystem::path> path);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile();

  const std::filesystem::path* path() const { return path_.get(); }
  const std::shared_ptr<InputFile>& bytes() const { return stream_.file; }
  std::endian byte_order() const;

  // For a file that has just been opened, in this order.
  TiffTags read_tags();
  std::vector<TiffPage> read_pages(const Monitor& monitor);
  // Of one that is not among those.
  TiffPage read_page(std::uint64_t directory);

  // Decodes the strip or tile at row y and column x of one sample's plane, or of all samples.
  void decode(const TiffPage& page, Index sample, Index y, Index x, std::span<std::byte> pixels);

  // What libtiff's callbacks share.
  struct Stream {
    std::shared_ptr<InputFile> file;
    std::uint64_t position = 0;
    bool cut_off = false;
    std::string error{};
  };

 private:
  void check(bool succeeded) const;
  TiffPage describe_page();
  void locate_pixels(TiffPage& page);

  std::shared_ptr<const std::filesystem::path> path_;
  Stream stream_;
  ::tiff* handle_ = nullptr;
  std::uint64_t directory_ = 0;
};

// Of a further file, which its errors name.
std::vector<TiffPage> read_tiff_pages(const std::filesystem::path& path, const Monitor& monitor);

void decode_lzw_strip(std::span<std::byte> stored, const PictureForm& form, Index predictor,
                      std::span<std::byte> plain);

}  // namespace voxmill::internal::io
