// ImageJ needs the pages' pixels back to back, which libtiff does not write. Laid out that way they
// are an ordinary payload, and can be written by box.

#include <tiff.h>

#include "io/binary.hpp"
#include "io/formats/tiff/directory.hpp"
#include "io/formats/tiff/imagej.hpp"
#include "io/formats/tiff/ome_model.hpp"
#include "io/formats/tiff/tiled_writer.hpp"
#include "io/payload.hpp"

namespace voxmill::internal::io {
namespace {

// The file's header and first directory, then all pixels, then the other directories.
class FileLayout {
 public:
  FileLayout(const Output& output, TiffTags tags, bool big)
      : shape_(output.geometry.shape),
        dtype_(output.dtype),
        tags_(std::move(tags)),
        big_(big),
        directories_(shape_.t * shape_.c * shape_.z),
        page_size_(payload_size({.y = shape_.y, .x = shape_.x}, dtype_)) {
    pixels_at_ = round_up(std::ssize(start()), 16);
    directory_size_ = std::ssize(directory(1).encode(0, 0));
    others_at_ = round_up(pixels_at_ + page_size_ * directories_, 2);
  }

  bool fits_classic_tiff() const { return offset_of(directories_) <= largest_classic_tiff; }
  void keep_first_directory_only() { directories_ = 1; }

  std::string start() const {
    std::string bytes = Directory::file_header(big_, big_ ? 16 : 8);
    bytes += directory(0).encode(std::ssize(bytes), next_after(0));
    bytes.resize(std::max(std::ssize(bytes), pixels_at_));
    return bytes;
  }

  void write_other_directories(const OutputFile& file) const {
    std::string bytes;
    for (Index page = 1; page < directories_; ++page) {
      bytes += directory(page).encode(offset_of(page), next_after(page));
    }
    file.write(others_at_, std::as_bytes(std::span(bytes)));
  }

 private:
  Index offset_of(Index page) const { return others_at_ + (page - 1) * directory_size_; }
  Index next_after(Index page) const { return page + 1 < directories_ ? offset_of(page + 1) : 0; }

  Directory directory(Index page) const {
    Directory tags(big_);
    tags.add_number(TIFFTAG_IMAGEWIDTH, TIFF_LONG, shape_.x);
    tags.add_number(TIFFTAG_IMAGELENGTH, TIFF_LONG, shape_.y);
    tags.add_number(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, size_of(dtype_).count() * 8);
    tags.add_number(TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_NONE);
    tags.add_number(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MINISBLACK);
    if (page == 0) {
      tags.add(TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, tags_.description.size() + 1,
               tags_.description + '\0');
    }
    tags.add_offsets(TIFFTAG_STRIPOFFSETS, std::array{pixels_at_ + page * page_size_});
    tags.add_number(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1);
    tags.add_number(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, shape_.y);
    tags.add_offsets(TIFFTAG_STRIPBYTECOUNTS, std::array{page_size_});
    if (tags_.x_resolution) tags.add_fraction(TIFFTAG_XRESOLUTION, *tags_.x_resolution);
    if (tags_.y_resolution) tags.add_fraction(TIFFTAG_YRESOLUTION, *tags_.y_resolution);
    tags.add_number(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, RESUNIT_NONE);
    tags.add_number(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, tiff_sample_format(dtype_));
    if (page == 0 && !tags_.imagej_block.empty()) {
      std::string lengths;
      for (const std::uint32_t length : tags_.imagej_lengths)
        append<std::uint32_t>(lengths, length);
      tags.add(imagej_lengths_tag, TIFF_LONG, tags_.imagej_lengths.size(), lengths);
      tags.add(imagej_block_tag, TIFF_BYTE, tags_.imagej_block.size(), tags_.imagej_block);
    }
    return tags;
  }

  Shape shape_;
  DType dtype_;
  TiffTags tags_;
  bool big_;
  Index directories_;
  Index page_size_;
  Index pixels_at_ = 0;
  Index directory_size_ = 0;
  Index others_at_ = 0;
};

std::unique_ptr<VolumeWriter> create(const Output& output, const FileLayout& layout) {
  auto writer = std::make_unique<PayloadWriter>(output, layout.start(), "tzcyx");
  layout.write_other_directories(writer->file());
  return writer;
}

std::unique_ptr<VolumeWriter> create_imagej(const Output& output) {
  const Shape& shape = output.geometry.shape;
  const bool huge_pages = payload_size({.y = shape.y, .x = shape.x}, output.dtype) > INT32_MAX;
  FileLayout layout(output, imagej_tags(output.geometry), huge_pages);
  if (!huge_pages && !layout.fits_classic_tiff()) {
    layout.keep_first_directory_only();
    output.monitor.notice(fmt::format(
        "'{}' is over 4 GiB, so it has ImageJ's one-directory layout, of which some other programs "
        "see one page only; .ome.tif gives a BigTIFF",
        output.path.native()));
  }
  return create(output, layout);
}

std::unique_ptr<VolumeWriter> create_ome(const Output& output) {
  const Storage& storage = output.options.storage;
  if (storage.pyramid || storage.compressor.value_or(Compressor::none) != Compressor::none)
    return create_tiled_ome_tiff(output);
  const TiffTags tags{ome_xml(output.geometry, output.dtype)};
  const FileLayout classic(output, tags, false);
  return create(output, classic.fits_classic_tiff() ? classic : FileLayout(output, tags, true));
}

void check_shape(const Shape& shape) {
  if (shape.t * shape.c * shape.z > most_tiff_pages || std::max(shape.y, shape.x) > INT32_MAX) {
    throw Error("{} is past TIFF's limits of {} pages and {} pixels a side; write .ome.zarr",
                to_string(shape), most_tiff_pages, INT32_MAX);
  }
}

}  // namespace

extern constexpr OutputFormat imagej_output{
    "ImageJ TIFF",
    ".tif .tiff",
    {.spacing = true, .origin = true, .channel_names = true, .time_step = true, .optics = true},
    "",
    create_imagej,
    check_shape};
extern constexpr OutputFormat ome_tiff_output{"OME-TIFF",
                                              ".ome.tif .ome.tiff",
                                              {.spacing = true,
                                               .origin = true,
                                               .channel_names = true,
                                               .time_step = true,
                                               .units = "pm angstrom nm um mm cm inch m km",
                                               .optics = true,
                                               .descending_z = true,
                                               .compression = true,
                                               .pyramid = true},
                                              "float16 int64 uint64",
                                              create_ome,
                                              check_shape};

}  // namespace voxmill::internal::io
