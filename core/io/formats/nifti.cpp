#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "io/binary.hpp"
#include "io/calibration.hpp"
#include "io/folder.hpp"
#include "io/payload.hpp"
#include "io/vector_frame.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

// Where the fields lie in each version. Version 2 also has wider numbers.
struct Version {
  std::int32_t size;
  std::size_t magic, datatype, dim, pixdim, vox_offset, scl_slope, xyzt_units, intent_code,
      intent_name, qform_code, quatern, srow;

  bool wide() const { return size == 540; }
};
constexpr Version version_1{348, 344, 70, 40, 76, 108, 112, 123, 68, 328, 252, 256, 280};
constexpr Version version_2{540, 4, 12, 16, 104, 168, 176, 500, 504, 508, 344, 352, 400};

struct TypeCode {
  std::int16_t code;
  DType dtype;
  Index samples = 1;
};
constexpr std::array<TypeCode, 12> type_codes{{{2, DType::uint8},
                                               {4, DType::int16},
                                               {8, DType::int32},
                                               {16, DType::float32},
                                               {64, DType::float64},
                                               {256, DType::int8},
                                               {512, DType::uint16},
                                               {768, DType::uint32},
                                               {1024, DType::int64},
                                               {1280, DType::uint64},
                                               {128, DType::uint8, 3},
                                               {2304, DType::uint8, 4}}};

constexpr std::array<std::string_view, 8> length_units{"", "m", "mm", "um"};
constexpr std::array<std::string_view, 8> time_units{"", "s", "ms", "us"};
constexpr int intent_label = 1002;
constexpr int intent_displacement = 1006;
constexpr int intent_vector = 1007;
// Other programs need the vector intent for any channels, so this name tells the two apart.
constexpr std::string_view plain_channels = "channels";

// Between NIfTI's right, anterior, superior and the geometry's left, posterior, superior.
WorldVector flipped(const WorldVector& v) { return {0.0 - v[0], 0.0 - v[1], v[2]}; }

class Header {
 public:
  static std::optional<Header> detect(std::string_view start) {
    if (start.size() < 4) return std::nullopt;
    for (const std::endian order : {std::endian::little, std::endian::big}) {
      const Record record(start, order);
      for (const Version& version : {version_1, version_2}) {
        if (record.get<std::int32_t>(0) == version.size) return Header{record, version};
      }
    }
    return std::nullopt;
  }

  double real(std::size_t offset, std::size_t index = 0) const {
    return at.wide() ? record.get<double>(offset, index)
                     : as_written(record.get<float>(offset, index));
  }
  int code(std::size_t offset, std::size_t index = 0) const {
    return at.wide() ? record.get<std::int32_t>(offset, index)
                     : record.get<std::int16_t>(offset, index);
  }
  Index dim(std::size_t index) const {
    return at.wide() ? record.get<std::int64_t>(at.dim, index)
                     : record.get<std::int16_t>(at.dim, index);
  }
  Index data_offset() const {
    if (at.wide()) return record.get<std::int64_t>(at.vox_offset);
    const auto offset = record.get<float>(at.vox_offset);
    return offset >= 0 && offset < 1e18 ? static_cast<Index>(offset) : -1;
  }
  int units() const {
    return at.wide() ? code(at.xyzt_units) : record.get<std::uint8_t>(at.xyzt_units);
  }
  bool single_file() const {
    return record.text(at.magic, 4) == (at.wide() ? "n+2\0"sv : "n+1\0"sv);
  }
  // Otherwise it is Analyze 7.5, from which NIfTI took its layout.
  bool nifti() const {
    return single_file() || record.text(at.magic, 4) == (at.wide() ? "ni2\0"sv : "ni1\0"sv);
  }

  Record record;
  Version at;
};

void apply_sform(const Header& header, Geometry& geometry, const Input& input) {
  const auto column = [&](std::size_t i) {
    const std::size_t rows = header.at.srow;
    return flipped({header.real(rows, i), header.real(rows, 4 + i), header.real(rows, 8 + i)});
  };
  const auto pixdim = geometry.spacing;
  set_steps(geometry, {column(2), column(1), column(0)});
  geometry.origin = column(3);
  bool disagree = false;
  for (int axis = 0; axis < 3; ++axis) {
    const double stated = pixdim[axis].value_or(0);
    if (std::abs(geometry.spacing[axis].value_or(0) - stated) <= 1e-4 * stated) {
      geometry.spacing[axis] = stated;
    } else if (geometry.shape.extent()[axis] > 1) {
      disagree = true;
    }
  }
  if (disagree) {
    input.monitor.warning(
        fmt::format("pixdim and the sform of '{}' give different voxel sizes. The sform's is used; "
                    "--spacing sets another",
                    input.path.native()));
  }
}

void apply_qform(const Header& header, Geometry& geometry) {
  const auto field = [&](std::size_t i) { return header.real(header.at.quatern, i); };
  WorldVector vector{field(0), field(1), field(2)};
  const double rest = 1 - dot(vector, vector);
  // A half turn leaves only rounding error for the real part.
  const double a = rest > (header.at.wide() ? 1e-14 : 1e-7) ? std::sqrt(rest) : 0;
  if (a == 0) vector = scaled(vector, 1 / length_of(vector));
  const auto [b, c, d] = vector;
  const WorldVector x{1 - 2 * (c * c + d * d), 2 * (b * c + a * d), 2 * (b * d - a * c)};
  const WorldVector y{2 * (b * c - a * d), 1 - 2 * (b * b + d * d), 2 * (c * d + a * b)};
  const double handedness = header.real(header.at.pixdim) < 0 ? -1 : 1;
  geometry.directions = {flipped(scaled(cross(x, y), handedness)), flipped(y), flipped(x)};
  geometry.origin = flipped({field(3), field(4), field(5)});
}

Geometry read_geometry(const Header& header, Index samples, const Input& input) {
  const Index rank = header.dim(0);
  if (rank < 1 || rank > 7)
    throw Error("its NIfTI header gives {} axes, where 1 to 7 are possible", rank);
  const auto side = [&](Index i) { return i <= rank ? header.dim(i) : 1; };
  const Index components =
      std::min({side(5), side(6), side(7)}) < 1 ? 0 : checked_product({side(5), side(6), side(7)});
  if (samples > 1 && components > 1)
    throw Error("it has both colours and components; save one of them");
  Geometry geometry{
      shape_from(Index5{side(4), components * samples, side(3), side(2), side(1)}, axis_letters)};
  for (int axis = 0; axis < 3; ++axis) {
    if (3 - axis <= rank)
      geometry.spacing[axis] = std::abs(header.real(header.at.pixdim, 3 - axis));
  }
  if (!header.nifti()) return geometry;
  geometry.unit = length_units.at(header.units() & 7);
  if (geometry.shape.t > 1) {
    geometry.seconds_per_time_point =
        to_seconds(header.real(header.at.pixdim, 4), time_units.at(header.units() >> 3 & 7));
  }
  const int intent = header.code(header.at.intent_code);
  geometry.labels = intent == intent_label;
  geometry.vector_field =
      (intent == intent_displacement || intent == intent_vector) &&
      !header.record.text(header.at.intent_name, 16).starts_with(plain_channels);
  if (header.code(header.at.qform_code, 1) > 0) {
    apply_sform(header, geometry, input);
  } else if (header.code(header.at.qform_code) > 0) {
    apply_qform(header, geometry);
  }
  return geometry;
}

// The other half of a .hdr and .img pair, either of which may be gzipped.
fs::path partner(const Input& input, std::string_view extension) {
  fs::path path = input.path;
  if (to_lower(path.extension().native()) == ".gz") path.replace_extension();
  const std::string name = path.filename().replace_extension(extension);
  return file_beside(input, fs::exists(path.parent_path() / name) ||
                                    !fs::exists(path.parent_path() / (name + ".gz"))
                                ? name
                                : name + ".gz");
}

bool recognises(const Input& input) {
  const auto header = Header::detect(input.start);
  return header && std::ssize(input.start) >= header->at.size && header->nifti();
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  const bool is_image =
      !recognises(input) && !matching_extension(input.path, ".img .img.gz").empty();
  const std::string start = is_image ? first_bytes(partner(input, ".hdr")) : input.start;
  const auto header = Header::detect(start);
  if (!header) throw Error("it does not start as a NIfTI file does");
  header->record.text(0, header->at.size);
  const bool attached = header->single_file();
  if (!header->nifti() && !matching_extension(input.path, ".nii .nii.gz").empty()) {
    throw Error("its header lacks NIfTI's magic text");
  }
  const auto code = header->record.get<std::int16_t>(header->at.datatype);
  const auto* type = std::ranges::find(type_codes, code, &TypeCode::code);
  if (type == type_codes.end()) {
    throw Error("its NIfTI datatype {} is not an integer, real or RGB type; save it as one", code);
  }
  const Geometry geometry = read_geometry(*header, type->samples, input);
  Index offset = header->data_offset();
  // Some writers leave the offset at 0.
  if (attached && offset == 0) offset = header->at.size + 4;
  if (attached && offset < header->at.size)
    throw Error("its header puts the data within the header");
  Payload payload{
      skip_bytes(open_contents(attached || is_image ? input.path : partner(input, ".img")), offset),
      type->samples > 1 ? "tzyxc" : "ctzyx", header->record.order()};
  const auto scaling = [&](std::size_t i) -> double {
    const std::size_t at = header->at.scl_slope;
    return header->at.wide() ? header->record.get<double>(at, i) : header->record.get<float>(at, i);
  };
  if (type->samples == 1 && std::isfinite(scaling(0)) && scaling(0) != 0) {
    payload.rescale = {scaling(0), std::isfinite(scaling(1)) ? scaling(1) : 0};
  }
  auto reader = open_payload({.format = "nifti", .geometry = geometry, .stored = type->dtype},
                             std::move(payload), input);
  // As in ITK, other vectors are taken to be left, posterior and superior already.
  if (!header->nifti() || header->code(header->at.intent_code) != intent_displacement)
    return reader;
  return with_world_components(std::move(reader),
                               {flipped({1, 0, 0}), flipped({0, 1, 0}), {0, 0, 1}}, input);
}

// The b, c and d of the rotation that takes the world's axes to x, y and their cross product.
WorldVector quaternion_of(const WorldVector& x, const WorldVector& y) {
  const WorldVector z = cross(x, y);
  // Row i is four times component i times the quaternion. The longest is the most precise.
  const std::array<std::array<double, 4>, 4> rows{{
      {1 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]},
      {y[2] - z[1], 1 + x[0] - y[1] - z[2], y[0] + x[1], z[0] + x[2]},
      {z[0] - x[2], y[0] + x[1], 1 - x[0] + y[1] - z[2], z[1] + y[2]},
      {x[1] - y[0], z[0] + x[2], z[1] + y[2], 1 - x[0] - y[1] + z[2]},
  }};
  std::size_t best = 0;
  for (std::size_t i = 1; i < 4; ++i) best = rows[i][i] > rows[best][best] ? i : best;
  const auto& row = rows[best];
  return scaled({row[1], row[2], row[3]}, (row[0] < 0 ? -0.5 : 0.5) / std::sqrt(row[best]));
}

template <class Side, class Code, class Real>
std::string encode_header(const Version& at, const Geometry& geometry, DType dtype) {
  const Shape& shape = geometry.shape;
  std::string bytes(at.size + 4, '\0');
  put<std::int32_t>(bytes, 0, at.size);
  const std::string_view magic = at.wide() ? "n+2\0\r\n\x1a\n"sv : "n+1\0"sv;
  bytes.replace(at.magic, magic.size(), magic);
  put<std::int16_t>(bytes, at.datatype,
                    std::ranges::find(type_codes, dtype, &TypeCode::dtype)->code);
  put<std::int16_t>(bytes, at.datatype, size_of(dtype).count() * 8, 1);
  put<std::conditional_t<sizeof(Side) == 8, Side, Real>>(bytes, at.vox_offset, bytes.size());
  put<Real>(bytes, at.scl_slope, 1);
  const auto unit = std::ranges::find(length_units, geometry.unit) - length_units.begin();
  put<std::uint8_t>(bytes, at.xyzt_units, unit + (geometry.seconds_per_time_point ? 8 : 0));
  if (geometry.labels) put<Code>(bytes, at.intent_code, intent_label);
  if (shape.c > 1) {
    put<Code>(bytes, at.intent_code, intent_vector);
    if (!geometry.vector_field)
      bytes.replace(at.intent_name, plain_channels.size(), plain_channels);
  }

  const WorldVector x = flipped(geometry.direction(2));
  const WorldVector y = flipped(geometry.direction(1));
  const WorldVector z = flipped(geometry.direction(0));
  const Index rank = std::max(shape.c > 1 ? 5 : 3, shape.t > 1 ? 4 : 3);
  const std::array<Index, 8> dim{rank, shape.x, shape.y, shape.z, shape.t, shape.c, 1, 1};
  const std::array<double, 8> pixdim{dot(cross(x, y), z) < 0 ? -1.0 : 1.0,
                                     geometry.spacing.x.value_or(1),
                                     geometry.spacing.y.value_or(1),
                                     geometry.spacing.z.value_or(1),
                                     geometry.seconds_per_time_point.value_or(1),
                                     1,
                                     1,
                                     1};
  for (std::size_t i = 0; i < dim.size(); ++i) {
    put<Side>(bytes, at.dim, dim[i], i);
    put<Real>(bytes, at.pixdim, pixdim[i], i);
  }

  // A quaternion cannot express the shear of a tilted gantry.
  const bool rigid =
      std::max({std::abs(dot(x, y)), std::abs(dot(y, z)), std::abs(dot(z, x))}) < 1e-4;
  constexpr int scanner_coordinates = 1;
  put<Code>(bytes, at.qform_code, rigid ? scanner_coordinates : 0);
  put<Code>(bytes, at.qform_code, scanner_coordinates, 1);
  const WorldVector origin = flipped(geometry.origin);
  const WorldVector quaternion = rigid ? quaternion_of(x, y) : WorldVector{};
  for (std::size_t i = 0; i < 3; ++i) {
    put<Real>(bytes, at.quatern, quaternion[i], i);
    put<Real>(bytes, at.quatern, origin[i], 3 + i);
    const std::array row{x[i] * pixdim[1], y[i] * pixdim[2], z[i] * pixdim[3], origin[i]};
    for (std::size_t j = 0; j < 4; ++j) put<Real>(bytes, at.srow, row[j], 4 * i + j);
  }
  return bytes;
}

std::unique_ptr<VolumeWriter> create(const Output& output) {
  const bool wide = std::ranges::max(sides_of(output.geometry.shape)) > INT16_MAX;
  const std::string header = wide ? encode_header<std::int64_t, std::int32_t, double>(
                                        version_2, output.geometry, output.dtype)
                                  : encode_header<std::int16_t, std::int16_t, float>(
                                        version_1, output.geometry, output.dtype);
  using enum PayloadWriter::Placement;
  return std::make_unique<PayloadWriter>(output, header, "ctzyx",
                                         output.extension == ".nii" ? attached : gzipped);
}

}  // namespace

extern constexpr InputFormat nifti_input{"NIfTI", ".nii .nii.gz .hdr .img .hdr.gz .img.gz",
                                         recognises, open};
extern constexpr OutputFormat nifti_output{"NIfTI",
                                           ".nii .nii.gz",
                                           {.spacing = true,
                                            .origin = true,
                                            .orientation = true,
                                            .time_step = true,
                                            .units = "um mm m",
                                            .needs_every_spacing = true},
                                           "float16",
                                           create};

}  // namespace voxmill::internal::io
