#include <algorithm>
#include <cmath>
#include <numbers>

#include "data/statistics.hpp"
#include "io/binary.hpp"
#include "io/calibration.hpp"
#include "io/encodings.hpp"
#include "io/payload.hpp"

namespace voxmill::internal::io {
namespace {

// Where MRC2014's fields lie.
namespace at {
constexpr std::size_t sides = 0, mode = 12, starts = 16, sampling = 28, cell_lengths = 40,
                      cell_angles = 52, axis_map = 64, range = 76, space_group = 88,
                      extended_size = 92, version = 108, imod_stamp = 152, imod_flags = 156,
                      origin = 196, stamp = 208, machine = 212, deviation = 216, end = 1024;
}  // namespace at

constexpr std::int32_t imod_stamp = 1146047817;
constexpr std::int32_t volume_stack_group = 401;
constexpr std::int32_t mode_rgb = 16;
constexpr std::int32_t mode_half_bytes = 101;
constexpr std::array<std::pair<std::int32_t, DType>, 7> modes{{{0, DType::int8},
                                                               {1, DType::int16},
                                                               {2, DType::float32},
                                                               {6, DType::uint16},
                                                               {12, DType::float16},
                                                               {mode_rgb, DType::uint8},
                                                               {mode_half_bytes, DType::uint8}}};
constexpr double degree = std::numbers::pi / 180;

// For columns, rows and sections, the edge of the cell along which they run.
using AxisMap = std::array<std::size_t, 3>;

// The cell's edges in the world: a along x, and b in the xy plane.
std::array<WorldVector, 3> cell_edges(const std::array<double, 3>& angles) {
  const auto cosine = [](double angle) { return angle == 90 ? 0 : std::cos(angle * degree); };
  const double sine = std::sin(angles[2] * degree);
  const double x = cosine(angles[1]);
  const double y = (cosine(angles[0]) - x * cosine(angles[2])) / sine;
  const double z = std::sqrt(1 - x * x - y * y);
  // Many files leave the angles at 0.
  if (!std::isnormal(z)) return {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  return {{{1, 0, 0}, {cosine(angles[2]), sine, 0}, {x, y, z}}};
}

// The machine stamp is often wrong or absent. Only one order makes these fields small.
std::endian byte_order_of(std::string_view start) {
  const auto weight = [&](std::endian order) {
    const Record header(start, order);
    std::uint64_t sum = header.get<std::uint32_t>(at::mode);
    for (std::size_t i = 0; i < 3; ++i) {
      sum += header.get<std::uint32_t>(at::sides, i);
      sum += header.get<std::uint32_t>(at::axis_map, i);
    }
    return sum;
  };
  return weight(std::endian::big) < weight(std::endian::little) ? std::endian::big
                                                                : std::endian::little;
}

AxisMap read_axis_map(const Record& header) {
  constexpr AxisMap usual{0, 1, 2};
  AxisMap map{};
  for (const std::size_t i : usual) map[i] = header.get<std::uint32_t>(at::axis_map, i);
  if (map == AxisMap{}) return usual;
  if (!std::ranges::is_permutation(map, AxisMap{1, 2, 3})) {
    throw Error("its MRC header maps the axes to {}, {} and {}, where 1, 2 and 3 belong", map[0],
                map[1], map[2]);
  }
  for (std::size_t& edge : map) --edge;
  return map;
}

Geometry read_geometry(const Record& header, Index channels, const Input& input) {
  const auto word = [&](std::size_t offset, std::size_t i = 0) -> Index {
    return header.get<std::int32_t>(offset, i);
  };
  const auto real = [&](std::size_t offset, std::size_t i) {
    return as_written(header.get<float>(offset, i));
  };
  const Index sections = word(at::sides, 2);
  const Index group = word(at::space_group);
  // Many programs write volumes with the group of a stack of images, but then sample all of z.
  const bool is_images =
      group == 0 && sections > 1 &&
      (word(at::sampling, 2) == 1 || !matching_extension(input.path, ".mrcs").empty());
  Index depth = group >= volume_stack_group && group <= 630 ? word(at::sampling, 2) : sections;
  if (is_images) depth = 1;
  if (is_images && input.options.axes.empty())
    input.monitor.notice(
        fmt::format("'{}' is a stack of separate images, so they are read as time points; --axes "
                    "zyx takes them for slices",
                    input.path.native()));
  if (depth != sections && (depth < 1 || sections % depth != 0)) {
    throw Error("its {} sections do not divide into volumes of {}", sections, depth);
  }
  Geometry geometry{shape_from(Index5{depth == sections ? 1 : sections / depth, channels, depth,
                                      word(at::sides, 1), word(at::sides)},
                               axis_letters)};
  geometry.unit = "angstrom";
  geometry.directions.emplace();
  const AxisMap map = read_axis_map(header);
  const auto edges =
      cell_edges({real(at::cell_angles, 0), real(at::cell_angles, 1), real(at::cell_angles, 2)});
  for (int axis = 0; axis < 3; ++axis) {
    const std::size_t edge = map[2 - axis];
    (*geometry.directions)[axis] = edges[edge];
    if (word(at::sampling, edge) > 0 && real(at::cell_lengths, edge) > 0) {
      geometry.spacing[axis] = to_digits(
          real(at::cell_lengths, edge) / static_cast<double>(word(at::sampling, edge)), 7);
    }
  }
  // Microscopists give an origin, and crystallographers the index of the first voxel.
  const WorldVector origin{real(at::origin, 0), real(at::origin, 1), real(at::origin, 2)};
  const auto start = [&](std::size_t i) { return static_cast<double>(word(at::starts, i)); };
  geometry.origin =
      origin != WorldVector{} ? origin : geometry.world_position({start(2), start(1), start(0)});
  return geometry;
}

bool recognises(const Input& input) {
  return input.start.size() >= at::machine && input.start.compare(at::stamp, 3, "MAP") == 0 &&
         input.start.find('\0') < at::starts;
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  const Record header(input.start, byte_order_of(input.start));
  header.text(0, at::end);
  const auto mode = header.get<std::int32_t>(at::mode);
  const auto* known = std::ranges::find(modes, mode, &std::pair<std::int32_t, DType>::first);
  if (mode == 3 || mode == 4)
    throw Error("it holds complex numbers (MRC mode {}); save their amplitudes", mode);
  if (known == modes.end()) throw Error("it is not an MRC file, or has the unknown mode {}", mode);
  const bool imod_unsigned = mode == 0 && header.get<std::int32_t>(at::imod_stamp) == imod_stamp &&
                             (header.get<std::int32_t>(at::imod_flags) & 1) == 0;
  const Geometry geometry = read_geometry(header, mode == mode_rgb ? 3 : 1, input);
  const auto extended = header.get<std::int32_t>(at::extended_size);
  if (extended < 0) throw Error("its extended header has a negative size");
  SourcePointer source = skip_bytes(open_contents(input.path), Index{at::end} + extended);
  if (mode == mode_half_bytes) source = from_half_bytes(source, geometry.shape.x);
  return open_payload({.format = "mrc",
                       .geometry = geometry,
                       .stored = imod_unsigned ? DType::uint8 : known->second},
                      {source, "tzyxc", header.order()}, input);
}

struct Cell {
  AxisMap map{0, 1, 2};
  std::array<double, 3> angles{90, 90, 90};
};

// The cell whose edges have the geometry's directions, if there is one.
std::optional<Cell> cell_for(const Geometry& geometry) {
  Cell cell;
  do {
    std::array<WorldVector, 3> wanted{};
    for (int axis = 0; axis < 3; ++axis) wanted[cell.map[2 - axis]] = geometry.direction(axis);
    for (std::size_t i = 0; i < 3; ++i) {
      cell.angles[i] = std::acos(dot(wanted[(i + 1) % 3], wanted[(i + 2) % 3])) / degree;
    }
    const auto agree = [](const WorldVector& a, const WorldVector& b) {
      return dot(a, b) > 1 - 1e-10;
    };
    if (std::ranges::equal(cell_edges(cell.angles), wanted, agree)) return cell;
  } while (std::ranges::next_permutation(cell.map).found);
  return std::nullopt;
}

std::string encode_header(const Output& output) {
  const Geometry& geometry = output.geometry;
  const auto fitting = cell_for(geometry);
  if (!fitting) warn_of_loss(output.path, "MRC", "orientation", output.monitor);
  if (geometry.unit.empty() && geometry.spacing != decltype(geometry.spacing){}) {
    output.monitor.warning(fmt::format(
        "the voxel size has no unit, and in '{}' it counts as angstroms; --spacing sets one",
        output.path.native()));
  }
  const Cell cell = fitting.value_or(Cell{});
  std::string bytes(at::end, '\0');
  for (int axis = 0; axis < 3; ++axis) {
    const std::size_t i = 2 - axis;
    const Index side = geometry.shape.extent()[axis];
    // In a stack, the sampling along c has to be the depth of one volume.
    const Index sampling = geometry.shape.t > 1 && cell.map[i] == 2 ? geometry.shape.z : side;
    put<std::int32_t>(bytes, at::sides, axis == 0 ? side * geometry.shape.t : side, i);
    put<std::int32_t>(bytes, at::axis_map, cell.map[i] + 1, i);
    put<std::int32_t>(bytes, at::sampling, sampling, cell.map[i]);
    put<float>(bytes, at::cell_lengths,
               geometry.spacing[axis].value_or(0) * static_cast<double>(sampling), cell.map[i]);
    put<float>(bytes, at::cell_angles, cell.angles[i], i);
    put<float>(bytes, at::origin, geometry.origin[i], i);
  }
  put<std::int32_t>(
      bytes, at::mode,
      std::ranges::find(modes, output.dtype, &std::pair<std::int32_t, DType>::second)->first);
  const std::int32_t stack_group =
      geometry.shape.z > 1 || cell.map[2] != 2 ? volume_stack_group : 0;
  put<std::int32_t>(bytes, at::space_group, geometry.shape.t > 1 ? stack_group : 1);
  put<std::int32_t>(bytes, at::version, 20141);
  bytes.replace(at::stamp, 4, "MAP ");
  constexpr std::uint32_t little_endian = 0x4444;
  put<std::uint32_t>(bytes, at::machine, little_endian);
  return bytes;
}

// Viewers set their contours by the header's statistics, which are known only at the end.
class MrcWriter : public PayloadWriter {
 public:
  explicit MrcWriter(const Output& output) : PayloadWriter(output, encode_header(output), "tzyx") {}

  void write(const ConstBlock& source) override {
    PayloadWriter::write(source);
    const Grid parts = pieces_of(source.region, {}, Index{1} << 15);
    for (Index number = 0, count = parts.count(); number < count; ++number) {
      const Block values = scratch_.block(DType::float32, parts[number]);
      copy_overlap(source, values);
      add({reinterpret_cast<const float*>(values.data),
           static_cast<std::size_t>(values.region.count())});
    }
  }

  void finish() override {
    const auto count = static_cast<double>(std::max<Index>(offsets_.finite, 1));
    const double mean = offsets_.sum / count;
    std::string range;
    for (const double value : {offsets_.min, offsets_.max, mean}) {
      append<float>(range, offsets_.finite > 0 ? reference_ + value : 0);
    }
    file().write(at::range, std::as_bytes(std::span(range)));
    const std::array deviation{
        static_cast<float>(std::sqrt(std::max(squares_ / count - mean * mean, 0.0)))};
    file().write(at::deviation, std::as_bytes(std::span(deviation)));
    PayloadWriter::finish();
  }

 private:
  void add(std::span<const float> values) {
    Statistics offsets = offsets_;
    double squares = 0;
    for (const float value : values) {
      if (!std::isfinite(value)) continue;
      if (offsets.finite++ == 0) reference_ = value;
      const double offset = value - reference_;
      offsets.min = std::min(offsets.min, offset);
      offsets.max = std::max(offsets.max, offset);
      offsets.sum += offset;
      squares += offset * offset;
    }
    offsets_ = offsets;
    squares_ += squares;
  }

  Scratch scratch_;
  // Sums of offsets from one of the values keep the variance precise.
  double reference_ = 0;
  Statistics offsets_;
  double squares_ = 0;
};

std::unique_ptr<VolumeWriter> create(const Output& output) {
  return std::make_unique<MrcWriter>(output);
}

void check_shape(const Shape& shape) {
  if (shape.c > 1) {
    throw Error("MRC has no channels, and the volume has {}; write .ome.tif, .nrrd or .ome.zarr",
                shape.c);
  }
  if (std::max({shape.t * shape.z, shape.y, shape.x}) > INT32_MAX) {
    throw Error("{} is past MRC's limit of {} voxels a side", to_string(shape), INT32_MAX);
  }
}

}  // namespace

extern constexpr InputFormat mrc_input{"MRC", ".mrc .mrcs .map .ccp4 .rec .st .ali .mrc.gz .map.gz",
                                       recognises, open};
// Programs disagree on whether mode 0 is signed, so uint8 is widened.
extern constexpr OutputFormat mrc_output{
    "MRC",
    ".mrc .map .ccp4 .rec .mrcs",
    {.spacing = true, .origin = true, .orientation = true, .units = "angstrom"},
    "uint8 uint32 int32 uint64 int64 float64",
    create,
    check_shape};

}  // namespace voxmill::internal::io
