#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/encodings.hpp"
#include "io/payload.hpp"
#include "io/text_header.hpp"

namespace voxmill::internal::io {
namespace {

// MET_LONG has 32 bits on every platform.
constexpr std::array<std::pair<DType, std::string_view>, 12> element_types{
    {{DType::uint8, "MET_UCHAR"},
     {DType::int8, "MET_CHAR"},
     {DType::uint16, "MET_USHORT"},
     {DType::int16, "MET_SHORT"},
     {DType::uint32, "MET_UINT"},
     {DType::int32, "MET_INT"},
     {DType::uint64, "MET_ULONG_LONG"},
     {DType::int64, "MET_LONG_LONG"},
     {DType::float32, "MET_FLOAT"},
     {DType::float64, "MET_DOUBLE"},
     {DType::uint32, "MET_ULONG"},
     {DType::int32, "MET_LONG"}}};

struct Header {
  Fields fields;
  std::vector<std::string> listed_files;
  // Where attached voxels start.
  std::optional<Index> data_at;
};

Header read_header(InputFile& file) {
  Header header;
  LineReader lines(file);
  while (const auto line = lines.next()) {
    if (line->empty() || line->starts_with('#') || line->starts_with("//")) continue;
    if (is_file_list(header.fields.text("ElementDataFile"))) {
      header.listed_files.push_back(*line);
      continue;
    }
    const std::size_t equals = line->find_first_of("=:");
    if (equals == std::string::npos) {
      if (header.fields.has("ElementDataFile")) break;
      throw Error("its header has the line {:?}, which is not 'Name = value'", line->substr(0, 40));
    }
    const std::string_view name = trim(std::string_view(*line).substr(0, equals));
    if (to_lower(name) != "comment") header.fields.add(name, line->substr(equals + 1));
    if (to_lower(header.fields.text("ElementDataFile")) == "local") {
      header.data_at = lines.offset();
      break;
    }
  }
  return header;
}

// The first of several names for one field that the header uses.
std::string_view name_in_use(const Fields& fields, std::string_view names) {
  const auto all = words_of(names);
  const auto found = std::ranges::find_if(all, [&](auto name) { return fields.has(name); });
  return found == all.end() ? all.front() : *found;
}

bool flag(const Fields& fields, std::string_view name, bool otherwise) {
  if (!fields.has(name)) return otherwise;
  const std::string value = to_lower(fields.text(name));
  if (value == "true" || value == "t" || value == "1") return true;
  if (value != "false" && value != "f" && value != "0") fields.reject(name, "True or False");
  return false;
}

DType element_type(const Fields& fields) {
  const std::string name = to_lower(fields.required("ElementType"));
  for (const auto& [dtype, known] : element_types) {
    if (name == to_lower(known) || name == to_lower(known) + "_array") return dtype;
  }
  fields.reject("ElementType", "a type of number, such as MET_USHORT");
}

Geometry read_geometry(const Fields& fields) {
  fields.required("NDims");
  const Index rank = fields.integer("NDims", 0);
  if (rank < 1 || rank > 4) fields.reject("NDims", "1 to 4");
  std::vector<Index> sides = fields.sides("DimSize", rank);
  sides.resize(4, 1);
  Geometry geometry{shape_from(
      Index5{sides[3], fields.integer("ElementNumberOfChannels", 1), sides[2], sides[1], sides[0]},
      axis_letters)};
  const auto spacing = fields.reals(name_in_use(fields, "ElementSpacing ElementSize"), rank);
  const auto origin = fields.reals(name_in_use(fields, "Offset Position Origin"), rank);
  const auto matrix =
      fields.reals(name_in_use(fields, "TransformMatrix Rotation Orientation"), rank * rank);
  const Index spatial = std::min<Index>(rank, 3);
  PerAxis<std::optional<WorldVector>> directions;
  for (int i = 0; i < spatial; ++i) {
    if (!origin.empty()) geometry.origin[i] = origin[i];
    if (matrix.empty()) continue;
    // ITK takes a negative spacing for a reversed axis.
    WorldVector along{};
    std::copy_n(matrix.begin() + i * rank, spatial, along.begin());
    directions[2 - i] = scaled(along, !spacing.empty() && spacing[i] < 0 ? -1 : 1);
  }
  set_steps(geometry, directions);
  geometry.spacing = {};
  const std::string_view unit = fields.text("DistanceUnits");
  for (int i = 0; i < spatial && !spacing.empty(); ++i) {
    set_spacing(geometry, 2 - i, spacing[i], unit == "?" ? "" : unit);
  }
  if (spacing.size() == 4)
    geometry.seconds_per_time_point = to_seconds(spacing[3], fields.text("TimeUnits"));
  fields.describe_channels(geometry);
  return geometry;
}

bool recognises(const Input& input) {
  const std::string start = to_lower(input.start.substr(0, input.start.find('\0')));
  return start.find("ndims") != std::string::npos && start.find("dimsize") != std::string::npos;
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  const auto file = std::make_shared<InputFile>(input.path);
  const Header header = read_header(*file);
  const Fields& fields = header.fields;
  if (to_lower(fields.text("ObjectType", "Image")) != "image") fields.reject("ObjectType", "Image");
  const Geometry geometry = read_geometry(fields);
  const DType dtype = element_type(fields);
  const bool binary = flag(fields, "BinaryData", true);
  const bool compressed = flag(fields, "CompressedData", false);
  const bool big =
      flag(fields, name_in_use(fields, "BinaryDataByteOrderMSB ElementByteOrderMSB"), false);
  // -1 says that the voxels end with the file.
  const Index skipped = fields.integer("HeaderSize", 0);
  if (skipped < -1) fields.reject("HeaderSize", "a number of bytes, or -1");
  const Index start = skipped > 0 ? skipped : header.data_at.value_or(0);
  const Index compressed_size = header.data_at ? fields.integer("CompressedDataSize", 0) : 0;
  if (compressed && compressed_size > 0)
    skip_bytes(file, start)->expect(std::min(compressed_size, Index{1} << 60));

  const DataOpener open_data = [=](const std::shared_ptr<InputFile>& data,
                                   Index size) -> SourcePointer {
    if (compressed) return decompressed(data, start, Compression::deflate);
    if (!binary) return from_decimal_text(skip_bytes(data, start), dtype);
    return skip_bytes(data, skipped == -1 ? std::max(data->size() - size, start) : start);
  };
  const Index size = payload_size(geometry.shape, dtype);
  const SourcePointer source = header.data_at
                                   ? open_data(file, size)
                                   : open_data_files(input, fields.required("ElementDataFile"),
                                                     header.listed_files, size, open_data);
  return open_payload({.format = "metaimage", .geometry = geometry, .stored = dtype},
                      {source, "tzyxc", big && binary ? std::endian::big : std::endian::little},
                      input);
}

std::unique_ptr<VolumeWriter> create(const Output& output) {
  const Geometry& geometry = output.geometry;
  const std::size_t rank = geometry.shape.t > 1 ? 4 : 3;
  std::array<Index, 4> sides{1, 1, 1, geometry.shape.t};
  std::array<double, 4> spacing{1, 1, 1, geometry.seconds_per_time_point.value_or(1)};
  std::array<double, 4> origin{};
  std::vector<double> matrix(rank * rank);
  matrix.back() = 1;
  for (int i = 0; i < 3; ++i) {
    sides[i] = geometry.shape.extent()[2 - i];
    spacing[i] = geometry.spacing[2 - i].value_or(1);
    origin[i] = geometry.origin[i];
    std::ranges::copy(geometry.direction(2 - i), &matrix[i * rank]);
  }
  std::string header = fmt::format(
      "ObjectType = Image\nNDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\n"
      "CompressedData = False\nTransformMatrix = {}\nOffset = {}\n",
      rank, fmt::join(matrix, " "), fmt::join(std::span(origin).first(rank), " "));
  const bool timed = rank == 4 && geometry.seconds_per_time_point;
  if (timed || geometry.spacing != decltype(geometry.spacing){}) {
    header += fmt::format("ElementSpacing = {}\n", fmt::join(std::span(spacing).first(rank), " "));
  }
  if (!geometry.unit.empty()) header += fmt::format("DistanceUnits = {}\n", geometry.unit);
  if (timed) header += "TimeUnits = s\n";
  header += channel_lines(geometry, " = ");
  header += fmt::format("DimSize = {}\n", fmt::join(std::span(sides).first(rank), " "));
  if (geometry.shape.c > 1)
    header += fmt::format("ElementNumberOfChannels = {}\n", geometry.shape.c);
  const bool local = output.extension == ".mha";
  header += fmt::format(
      "ElementType = {}\nElementDataFile = {}\n",
      std::ranges::find(element_types, output.dtype, &std::pair<DType, std::string_view>::first)
          ->second,
      local ? "LOCAL" : data_file_for(output.path).filename().native());
  using enum PayloadWriter::Placement;
  return std::make_unique<PayloadWriter>(output, header, "tzyxc", local ? attached : detached);
}

constexpr Holds holds{.spacing = true,
                      .origin = true,
                      .orientation = true,
                      .channel_names = true,
                      .time_step = true,
                      .units = "um mm cm",
                      .needs_every_spacing = true,
                      .optics = true};

}  // namespace

extern constexpr InputFormat metaimage_input{"MetaImage", ".mha .mhd", recognises, open};
extern constexpr OutputFormat metaimage_output{"MetaImage", ".mha", holds, "float16", create};
extern constexpr OutputFormat mhd_output{"MetaImage", ".mhd",  holds,   "float16",
                                         create,      nullptr, nullptr, data_file_for};

}  // namespace voxmill::internal::io
