// Leica LIF: XML that describes a tree of images, then a block of plain voxels for each. Only the
// strides say in which order those lie.

#include <algorithm>
#include <map>

#include "io/binary.hpp"
#include "io/bricks.hpp"
#include "io/calibration.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/format.hpp"
#include "io/formats/foreign.hpp"
#include "io/formats/lif/settings.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Index most_series = 1'000'000;
constexpr Index most_channels = 65'536;
constexpr std::uint32_t block_mark = 0x70;
constexpr Index tile_dimension = 10;

struct Dimension {
  Xml element;
  Index id;
  Index size;
  Index stride;

  // Nothing for those that make series. Both kinds of wavelength sweep are channels.
  std::optional<std::size_t> axis() const {
    if (id == 5 || id == 9) return axis_c;
    if (id < 1 || id > 4) return std::nullopt;
    return std::array{axis_x, axis_y, axis_z, axis_t}.at(id - 1);
  }
  double step() const {
    return std::abs(element.real("Length").value_or(0)) /
           static_cast<double>(std::max<Index>(size - 1, 1));
  }
};

struct Image {
  Xml element;
  std::string name;
  std::vector<Dimension> dimensions{};
  Index series = 1;
  Index5 sides{1, 1, 1, 1, 1};

  Xml description() const { return element["Data/Image/ImageDescription"]; }

  void measure() {
    sides[axis_c] =
        std::max<Index>(std::ssize(description().all("Channels/ChannelDescription")), 1);
    for (const Xml& one : description().all("Dimensions/DimensionDescription")) {
      const Dimension dimension{one, one.count("DimID", 0), one.count("NumberOfElements", 1),
                                one.count("BytesInc", 0)};
      if (dimension.size == 1) continue;
      const auto axis = dimension.axis();
      // A dimension that comes twice makes series too.
      const bool is_new = axis && (*axis == axis_c || sides.at(*axis) == 1);
      Index& count = is_new ? sides.at(*axis) : series;
      count = checked_product({count, dimension.size});
      dimensions.push_back(dimension);
      if (axis && !is_new) dimensions.back().id = 0;
    }
    std::ranges::sort(dimensions, {}, &Dimension::stride);
    series = std::max<Index>(series, 1);
  }
};

std::vector<Image> images_in(const Xml& root) {
  std::vector<Image> images;
  for (const Xml& element : root.descendants("Element")) {
    if (element["Data/Image"] || element["Data/SingleMoleculeDetection"].text("IsImage") == "true")
      images.emplace_back(element, element.text("Name")).measure();
  }
  if (images.empty()) throw Error("it is a LIF without images");
  return images;
}

// Where its voxels start, and how many bytes they take.
std::pair<Index, Index> find_block(InputFile& file, Index position, bool is_wide,
                                   std::string_view name, const Monitor& monitor) {
  while (position < file.size() && file.get<std::uint32_t>(position) == block_mark) {
    monitor.throw_if_cancelled();
    const Index size =
        is_wide ? file.get<std::int64_t>(position + 9) : file.get<std::uint32_t>(position + 9);
    const Index name_at = position + (is_wide ? 22 : 18);
    const Index data = name_at + Index{2} * file.get<std::uint32_t>(name_at - 4);
    if (size < 0 || size > file.size() - data) break;
    if (from_utf16_bytes(file.exact_text(name_at, data - name_at)) == name) return {data, size};
    position = data + size;
  }
  throw_damaged("the voxels of this image are missing");
}

// In the order in which they lie, but colours as red, green, blue.
std::vector<Xml> channels_of(const Image& image) {
  std::vector<Xml> channels = image.description().all("Channels/ChannelDescription");
  if (channels.empty()) throw_damaged("an image without channels");
  const bool is_colour = channels.size() == 3 && channels[0].count("ChannelTag", 0) > 0;
  std::ranges::stable_sort(channels, {}, [&](const Xml& one) {
    return one.count(is_colour ? "ChannelTag" : "BytesInc", 0);
  });
  return channels;
}

DType type_of(const std::vector<Xml>& channels) {
  std::optional<DType> common;
  for (const Xml& channel : channels) {
    const auto bits =
        std::bit_ceil(std::clamp<std::uint64_t>(channel.count("Resolution", 8), 8, 128));
    const auto dtype = parse_dtype(
        fmt::format("{}{}", channel.count("DataType", 0) == 1 ? "float" : "uint", bits));
    if (!dtype || (common && common != dtype))
      refuse_variant("LIF whose channels have different or unknown types");
    common = dtype;
  }
  return common.value_or(DType::uint8);
}

// Where one series lies in its image's block.
struct Layout {
  Index5 strides{};
  std::vector<Index> channel_offsets;
  Index tile = 0;

  Layout(const Image& image, const std::vector<Xml>& channels, Index series, Index room) {
    const auto use = [&](Index steps, Index stride) {
      room -= checked_product({steps, stride});
      if (room < 0) throw_damaged("an image with too few voxels");
      return steps * stride;
    };
    for (const Xml& channel : channels) channel_offsets.push_back(channel.count("BytesInc", 0));
    use(1, std::ranges::max(channel_offsets));
    for (const Dimension& dimension : image.dimensions) {
      const auto axis = dimension.axis();
      if (dimension.stride == 0) throw_damaged("a dimension without a stride");
      if (!axis) {
        if (dimension.id == tile_dimension) tile = series % dimension.size;
        const Index shift = use(series % dimension.size, dimension.stride);
        for (Index& offset : channel_offsets) offset += shift;
        series /= dimension.size;
        continue;
      }
      use(dimension.size - 1, dimension.stride);
      strides.at(*axis) = *axis == axis_c ? 0 : dimension.stride;
      if (*axis == axis_c) sweep(dimension);
    }
  }

  void sweep(const Dimension& dimension) {
    for (const Index offset : std::exchange(channel_offsets, {})) {
      for (Index i = 0; i < dimension.size; ++i)
        channel_offsets.push_back(offset + i * dimension.stride);
    }
  }
};

Geometry geometry_of(const Image& image, const std::vector<Xml>& channels, Index tile) {
  Geometry geometry{shape_from(image.sides, axis_letters)};
  geometry.unit = "um";
  for (const Dimension& dimension : image.dimensions) {
    const std::size_t axis = dimension.axis().value_or(axis_c);
    const std::string unit = dimension.element.text("Unit");
    if (axis == axis_t) geometry.seconds_per_time_point = to_seconds(dimension.step(), unit);
    if (axis >= axis_z && metres_per(unit))
      set_spacing(geometry, static_cast<int>(axis - axis_z), dimension.step(), unit);
  }
  const Xml data = image.element["Data/Image"];
  const std::vector<Xml> tiles = data.with("Attachment", "Name", "TileScanInfo").all("Tile");
  for (std::size_t i = 0; i < 3 && tile < std::ssize(tiles); ++i)
    geometry.origin.at(i) =
        convert_length(tiles[tile].real(std::string("Pos") + "XYZ"[i]).value_or(0), "m", "um");
  describe_lif_acquisition(data, channels, geometry);
  return geometry;
}

bool recognises(const Input& input) {
  using namespace std::string_view_literals;
  return input.start.size() > 16 && input.start.starts_with("p\0\0\0"sv) && input.start[8] == '*';
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (!recognises(input)) throw Error("it does not start as a LIF file does");
  const auto file = open_uncompressed(input.path);
  const Index xml_size = Index{2} * file->get<std::uint32_t>(9);
  if (Bytes(xml_size / 2) > largest_xml)
    throw Error("its XML is longer than the limit of {}", to_string(largest_xml));
  const std::string xml = from_utf16_bytes(file->exact_text(13, xml_size));
  if (xml.starts_with("LMS_Object_File")) refuse_variant("a Leica object file (LOF)");
  const Xml root = Xml::parse(xml, "XML");
  const std::vector<Image> images = images_in(root);
  std::vector<std::string> lines;
  for (const Image& image : images) {
    if (image.series > most_series - std::ssize(lines))
      throw Error("it has more than the limit of {} series", most_series);
    for (Index i = 0; i < image.series; ++i)
      lines.push_back(fmt::format("{} {:?}{}", to_string(shape_of(image.sides)),
                                  image.name.substr(0, 100),
                                  image.series > 1 ? fmt::format(", tile {}", i) : ""));
  }
  auto series = static_cast<Index>(choose_series(lines, "it holds several images", input.options));
  auto image = images.begin();
  while (series >= image->series) series -= image++->series;
  if (image->element["Data/SingleMoleculeDetection"])
    refuse_variant("a LIF image of photon arrival times (FLIM)");
  if (shape_from(image->sides, axis_letters).c > most_channels)
    throw Error("it has more than the limit of {} channels", most_channels);

  const std::vector<Xml> channels = channels_of(*image);
  const DType dtype = type_of(channels);
  const auto [data, size] =
      find_block(*file, 13 + xml_size, root.count("Version", 1) >= 2,
                 image->element["Memory"].text("MemoryBlockID"), input.monitor);
  const Layout layout(*image, channels, series, size - size_of(dtype).count());
  if (size_of(dtype) * shape_of(image->sides).count() > Bytes(size))
    throw_damaged("an image with too few voxels");
  FileHeader header{.format = "lif",
                    .geometry = geometry_of(*image, channels, layout.tile),
                    .stored = dtype,
                    .series = std::ssize(lines)};
  header.axes = axes_in_use(axis_letters, header.geometry.shape);
  return open_bricks(std::move(header), [=, sides = image->sides](const Region& region) {
    std::vector<Brick> bricks;
    for (Index c = region.start[axis_c]; c < region.end(axis_c); ++c) {
      Region channel{{0, c}, sides};
      channel.size[axis_c] = 1;
      bricks.push_back({channel, layout.strides, data + layout.channel_offsets.at(c), file});
    }
    return bricks;
  });
}

}  // namespace

extern constexpr InputFormat lif_input{"LIF", ".lif", recognises, open};

}  // namespace voxmill::internal::io
