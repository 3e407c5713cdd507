#include "io/formats/czi/directory.hpp"

#include <algorithm>

#include "io/binary.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/codecs/image_codecs.hpp"
#include "io/formats/foreign.hpp"
#include "io/xml.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Index segment_header = 32;
constexpr Index directory_position_at = segment_header + 52;
constexpr Index metadata_position_at = segment_header + 60;
constexpr Index entry_size = 32;
constexpr Index dimension_size = 20;
constexpr Index most_dimensions = 40;
constexpr Index most_subblocks = 4'000'000;

constexpr std::int32_t uncompressed = 0;
constexpr std::int32_t jpeg_xr = 4;
constexpr std::int32_t zstd_with_header = 6;

constexpr std::array<CziPixelType, 9> pixel_types{{{0, DType::uint8},
                                                   {1, DType::uint16},
                                                   {2, DType::float32},
                                                   {3, DType::uint8, 3},
                                                   {4, DType::uint16, 3},
                                                   {8, DType::float32, 3},
                                                   {9, DType::uint8, 4},
                                                   {12, DType::int32},
                                                   {13, DType::float64}}};

// The first bytes of its contents.
std::string segment_start(InputFile& file, Index position, std::string_view name, Index size) {
  const std::string bytes = file.exact_text(position, segment_header + size);
  if (!bytes.starts_with(name)) throw_damaged(fmt::format("no {} where one belongs", name));
  return bytes.substr(segment_header);
}

// Nothing for a level of a pyramid.
std::optional<CziSubblock> parse_entry(const Record& entry, Index dimensions) {
  const auto code = entry.get<std::int32_t>(2);
  const auto* type = std::ranges::find(pixel_types, code, &CziPixelType::code);
  if (type == pixel_types.end())
    refuse_variant(fmt::format("CZI with complex or unknown pixels (type {})", code));
  if (entry.get<std::int32_t>(14) != 0) refuse_variant("CZI that is split over several files");
  CziSubblock subblock{entry.get<std::int64_t>(6), *type, entry.get<std::int32_t>(18)};
  std::string axes;
  for (Index i = 0; i < dimensions; ++i) {
    const Record dimension(entry.text(entry_size + i * dimension_size, dimension_size),
                           std::endian::little);
    const char letter = dimension.get<char>(0);
    const Index start = dimension.get<std::int32_t>(4);
    const Index size = dimension.get<std::int32_t>(8);
    const Index stored = dimension.get<std::int32_t>(16);
    if (size < 1) throw_damaged("a subblock without pixels");
    if (const std::size_t axis = std::string_view("TCZYX").find(letter);
        axis != std::string_view::npos) {
      if (axis >= axis_y && stored != size && stored != 0) return std::nullopt;
      if (axes.find(axis_letters[axis]) != std::string::npos)
        throw_damaged("a dimension that is listed twice");
      subblock.region.start.at(axis) = start;
      subblock.region.size.at(axis) = size;
      if (axis < axis_y) axes.insert(0, 1, axis_letters[axis]);
    } else if (letter == 'M') {
      subblock.tile = start;
    } else if (const std::size_t kind = std::string_view("SBVIRH").find(letter);
               kind != std::string_view::npos && size == 1) {
      subblock.series.at(kind) = start;
    } else if (start != 0 || size != 1) {
      refuse_variant(fmt::format("CZI with subblocks along the dimension {:?}", letter));
    }
  }
  subblock.order = order_of(axes + "yx");
  return subblock;
}

void decode(std::int32_t compression, std::span<std::byte> stored, const PictureForm& form,
            std::span<std::byte> plain) {
  if (compression == jpeg_xr) {
    decode_jpeg_xr(stored, form, plain);
    return;
  }
  std::vector codecs{Codec::zstd};
  if (compression == zstd_with_header) {
    // Its length, and then perhaps a note that all low bytes come before all high ones.
    const std::string_view header = as_text(stored).substr(0, 3);
    if (!header.starts_with('\1') && (header.size() < 3 || !header.starts_with("\3\1")))
      refuse_variant("CZI with an unknown Zstandard header");
    if (header[0] == '\3' && (header[2] & 1) != 0) codecs.insert(codecs.begin(), Codec::shuffle);
    stored = stored.subspan(header[0]);
  }
  decode_chunk(codecs, stored, plain, Bytes(2));
}

}  // namespace

std::vector<CziSubblock> read_czi_directory(InputFile& file) {
  const auto position = file.get<std::int64_t>(directory_position_at);
  if (position == 0)
    throw Error(
        "it is a CZI without a directory, as when an acquisition broke off. Open it in ZEN and "
        "save it again");
  const Index count =
      Record(segment_start(file, position, "ZISRAWDIRECTORY", 4), std::endian::little)
          .get<std::uint32_t>(0);
  if (count > most_subblocks)
    throw Error("it has more than the limit of {} subblocks", most_subblocks);
  const std::string bytes =
      file.text(position + segment_header + 128,
                std::min(count * (entry_size + 13 * dimension_size) + 1024, file.size()));
  std::vector<CziSubblock> subblocks;
  std::string_view rest = bytes;
  for (Index i = 0; i < count; ++i) {
    const Record entry(rest, std::endian::little);
    if (entry.text(0, 2) != "DV") refuse_variant("CZI with a directory of an old kind");
    const Index dimensions = entry.get<std::uint32_t>(28);
    if (dimensions > most_dimensions) throw_damaged("too many dimensions");
    if (const auto subblock = parse_entry(entry, dimensions)) {
      if (subblock->position < 0 || subblock->position >= file.size())
        throw_damaged("a subblock past its end");
      subblocks.push_back(*subblock);
    }
    rest.remove_prefix(entry.text(0, entry_size + dimensions * dimension_size).size());
  }
  if (count == 0) throw Error("it is a CZI without images");
  if (subblocks.empty()) refuse_variant("CZI that holds only scaled images, as from PALM");
  return subblocks;
}

std::string read_czi_xml(InputFile& file) {
  const auto position = file.get<std::int64_t>(metadata_position_at);
  if (position == 0) return "";
  const Index size = Record(segment_start(file, position, "ZISRAWMETADATA", 4), std::endian::little)
                         .get<std::uint32_t>(0);
  return file.exact_text(position + segment_header + 256, std::min(size, largest_xml.count() + 1));
}

void check_czi_compression(const CziSubblock& subblock) {
  const std::int32_t code = subblock.compression;
  if (code == uncompressed || (code >= jpeg_xr && code <= zstd_with_header)) return;
  if (code == 1 || code == 2) refuse_variant(code == 1 ? "CZI in plain JPEG" : "CZI in LZW");
  refuse_variant(fmt::format("CZI with the compression {}", code));
}

Brick czi_brick(const std::shared_ptr<InputFile>& file, const CziSubblock& subblock,
                const Region& region) {
  const std::string start =
      segment_start(*file, subblock.position, "ZISRAWSUBBLOCK", 16 + entry_size);
  const Record header(start, std::endian::little);
  const Index entry = entry_size + dimension_size * header.get<std::uint32_t>(16 + 28);
  const Index data = subblock.position + segment_header + std::max<Index>(16 + entry, 256) +
                     header.get<std::uint32_t>(0);
  const auto length = header.get<std::int64_t>(8);
  if (length < 0 || length > file->size() - data) throw_damaged("a subblock past its end");

  const auto [code, dtype, samples] = subblock.type;
  const Index5& sides = subblock.region.size;
  const PictureForm form{shape_of(sides).count() / sides[axis_x], sides[axis_x], samples, dtype};
  Brick brick{region, dense_strides(sides, dtype, subblock.order)};
  if (samples > 1) {
    for (Index& stride : brick.strides) stride *= samples;
    brick.strides[axis_c] = -size_of(dtype).count();
    brick.offset = 2 * size_of(dtype).count();
  }
  if (subblock.compression == uncompressed) {
    if (length < form.size()) throw_damaged("a subblock with too few pixels");
    brick.file = file;
    brick.offset += data;
    return brick;
  }
  brick.decoded_size = form.size();
  brick.decode = [=, compression = subblock.compression](std::span<std::byte> plain,
                                                         Scratch& spare) {
    // The JPEG XR decoder reads ahead in whole packets.
    const auto stored = spare.bytes(length + (compression == jpeg_xr ? 8192 : 0));
    file->read(data, stored.first(length));
    std::ranges::fill(stored.subspan(length), std::byte{});
    decode(compression, stored, form, plain);
  };
  return brick;
}

}  // namespace voxmill::internal::io
