// Tiles go into the file as they are finished, and the directories follow them.

#include "io/formats/tiff/tiled_writer.hpp"

#include <tiff.h>

#include <atomic>

#include "io/binary.hpp"
#include "io/chunked_pyramid.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/formats/tiff/directory.hpp"
#include "io/formats/tiff/ome_model.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Index tile_side = 256;
constexpr Index header_room = 16;

// OME-TIFF's levels keep every plane.
std::vector<Level> levels_of(const Shape& shape, bool pyramid) {
  std::vector<Level> levels{{shape}};
  while (pyramid && std::max(levels.back().shape.y, levels.back().shape.x) > tile_side) {
    Level next = levels.back();
    next.shape.y = divide_up(next.shape.y, 2);
    next.shape.x = divide_up(next.shape.x, 2);
    next.factor[axis_x] = next.factor[axis_y] *= 2;
    levels.push_back(next);
  }
  const auto side = [](Index length) { return std::min(round_up(length, 16), tile_side); };
  for (Level& level : levels) level.chunk = {1, 1, 1, side(level.shape.y), side(level.shape.x)};
  return levels;
}

template <class Word>
void take_differences(const Block& tile) {
  for (Index y = 0; y < tile.region.size[axis_y]; ++y) {
    auto* row = reinterpret_cast<Word*>(tile.data + y * tile.strides[axis_y]);
    for (Index x = tile.region.size[axis_x] - 1; x > 0; --x) row[x] -= row[x - 1];
  }
}

class TiledWriter final : public VolumeWriter {
 public:
  explicit TiledWriter(const Output& output)
      : description_(ome_xml(output.geometry, output.dtype)),
        dtype_(output.dtype),
        compressor_(output.options.storage.compressor.value_or(Compressor::none)),
        file_(output.path, output.options),
        pyramid_(levels_of(output.geometry.shape, output.options.storage.pyramid), dtype_,
                 output.geometry.labels, file_.folder(),
                 std::bind_front(&TiledWriter::store, this)) {
    for (const Level& level : pyramid_.levels()) {
      const Index count = Grid(Region::whole(level.shape), level.chunk).count();
      tiles_.push_back({std::vector<Index>(count), std::vector<Index>(count)});
    }
  }

  Traversal traversal() const override { return {order_of("tzcyx"), pyramid_.levels()[0].chunk}; }
  void write(const ConstBlock& source) override { pyramid_.write(source); }

  void finish() override {
    const Index start = round_up(end_, 2);
    std::string rest;
    Index first = add_directories(false, start, rest);
    const bool big = start + std::ssize(rest) > largest_classic_tiff;
    if (big) first = add_directories(true, start, rest);
    file_.write(start, std::as_bytes(std::span(rest)));
    const std::string header = Directory::file_header(big, first);
    file_.write(0, std::as_bytes(std::span(header)));
    file_.finish();
  }

 private:
  // Of one level, page after page.
  struct Tiles {
    std::vector<Index> offsets;
    std::vector<Index> lengths;
  };

  // Bio-Formats undoes this only for integers.
  bool predicts() const { return compressor_ != Compressor::none && is_integer(dtype_); }

  void store(std::size_t level, const Block& tile, Scratch& spare) {
    constexpr std::array by_size{take_differences<std::uint8_t>, take_differences<std::uint16_t>,
                                 take_differences<std::uint32_t>};
    if (predicts()) by_size.at(std::countr_zero(size_of(dtype_).as_size_t()))(tile);
    std::span<const std::byte> bytes = bytes_in(tile);
    if (compressor_ != Compressor::none)
      bytes = encode_chunk(compressor_ == Compressor::zstd ? Codec::zstd : Codec::deflate, bytes,
                           size_of(dtype_), spare);
    const Level& own = pyramid_.levels()[level];
    Index number = 0;
    for (const std::size_t axis : traversal().order)
      number = number * divide_up(sides_of(own.shape)[axis], own.chunk[axis]) +
               tile.region.start[axis] / own.chunk[axis];
    tiles_[level].lengths[number] = std::ssize(bytes);
    file_.write(tiles_[level].offsets[number] = end_.fetch_add(std::ssize(bytes)), bytes);
  }

  Directory directory(bool big, std::size_t level, Index page,
                      std::span<const Index> coarser) const {
    const auto& [shape, factor, tile] = pyramid_.levels()[level];
    const Index count = divide_up(shape.y, tile[axis_y]) * divide_up(shape.x, tile[axis_x]);
    Directory tags(big);
    tags.add_number(TIFFTAG_SUBFILETYPE, TIFF_LONG, level > 0 ? FILETYPE_REDUCEDIMAGE : 0);
    tags.add_number(TIFFTAG_IMAGEWIDTH, TIFF_LONG, shape.x);
    tags.add_number(TIFFTAG_IMAGELENGTH, TIFF_LONG, shape.y);
    tags.add_number(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, size_of(dtype_).count() * 8);
    tags.add_number(TIFFTAG_COMPRESSION, TIFF_SHORT,
                    std::array{COMPRESSION_NONE, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_ZSTD}.at(
                        static_cast<std::size_t>(compressor_)));
    tags.add_number(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MINISBLACK);
    if (page == 0 && level == 0)
      tags.add(TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, description_.size() + 1, description_ + '\0');
    tags.add_number(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1);
    if (predicts()) tags.add_number(TIFFTAG_PREDICTOR, TIFF_SHORT, PREDICTOR_HORIZONTAL);
    tags.add_number(TIFFTAG_TILEWIDTH, TIFF_LONG, tile[axis_x]);
    tags.add_number(TIFFTAG_TILELENGTH, TIFF_LONG, tile[axis_y]);
    tags.add_offsets(TIFFTAG_TILEOFFSETS,
                     std::span(tiles_[level].offsets).subspan(page * count, count));
    tags.add_offsets(TIFFTAG_TILEBYTECOUNTS,
                     std::span(tiles_[level].lengths).subspan(page * count, count));
    if (!coarser.empty()) tags.add_offsets(TIFFTAG_SUBIFD, coarser);
    tags.add_number(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, tiff_sample_format(dtype_));
    return tags;
  }

  // Fills `bytes`, which will lie at `start`, with the coarser levels' directories and then the
  // chain of pages. Returns where that begins.
  Index add_directories(bool big, Index start, std::string& bytes) const {
    bytes.clear();
    const Shape& shape = pyramid_.levels()[0].shape;
    std::vector<std::vector<Index>> coarser(shape.t * shape.c * shape.z);
    for (Index page = 0; page < std::ssize(coarser); ++page) {
      for (std::size_t level = 1; level < tiles_.size(); ++level)
        bytes += directory(big, level, page, {})
                     .encode(coarser[page].emplace_back(start + std::ssize(bytes)), 0);
    }
    const Index first = start + std::ssize(bytes);
    for (Index page = 0; page < std::ssize(coarser); ++page) {
      const Directory tags = directory(big, 0, page, coarser[page]);
      const Index at = start + std::ssize(bytes);
      bytes +=
          tags.encode(at, page + 1 < std::ssize(coarser) ? at + std::ssize(tags.encode(0, 0)) : 0);
    }
    return first;
  }

  std::string description_;
  DType dtype_;
  Compressor compressor_;
  OutputFile file_;
  ChunkedPyramid pyramid_;
  std::vector<Tiles> tiles_;
  std::atomic<Index> end_ = header_room;
};

}  // namespace

std::unique_ptr<VolumeWriter> create_tiled_ome_tiff(const Output& output) {
  return std::make_unique<TiledWriter>(output);
}

}  // namespace voxmill::internal::io
