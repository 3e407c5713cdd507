#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "base/parallel.hpp"
#include "base/thread_limit.hpp"
#include "io/byte_source.hpp"
#include "io/calibration.hpp"
#include "io/format.hpp"
#include "io/formats/foreign.hpp"
#include "io/formats/list.hpp"
#include "io/names.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

// For each of t, c, z, y and x, the axis of the file that it comes from.
using AxisSources = std::array<std::size_t, 5>;

AxisSources axis_sources(const FileHeader& header, const ReadOptions& options) {
  const std::string& wanted = options.axes;
  // With a shape, the reader has followed the axes itself.
  if (wanted.empty() || !options.shape.empty()) return memory_order;
  const Index5 sides = sides_of(header.geometry.shape);
  const auto side = [&](char letter) { return sides[axis_letters.find(letter)]; };
  std::string stored = header.axes;
  if (stored.size() != wanted.size()) std::erase_if(stored, [&](char a) { return side(a) == 1; });
  if (stored.size() != wanted.size()) {
    std::vector<std::string> listed;
    for (const char axis : header.axes) listed.push_back(fmt::format("{}={}", axis, side(axis)));
    throw UsageError("--axes {} names {} axes, but it has {}: {}", wanted, wanted.size(),
                     listed.size(), fmt::join(listed, ", "));
  }
  // The axes that neither names have length 1, and pair up in order.
  const AxisOrder from = order_of(stored);
  const AxisOrder to = order_of(wanted);
  AxisSources sources{};
  for (std::size_t i = 0; i < sources.size(); ++i) sources[to[i]] = from[i];
  return sources;
}

Geometry relabelled(const Geometry& old, const AxisSources& sources) {
  if (sources == memory_order) return old;
  Geometry geometry = old;
  const Index5 old_sides = sides_of(old.shape);
  Index5 sides{};
  for (const std::size_t axis : memory_order) sides[axis] = old_sides[sources[axis]];
  geometry.shape = shape_of(sides);
  geometry.directions.emplace();
  for (int axis = 0; axis < 3; ++axis) {
    const int source = static_cast<int>(sources[axis_z + axis]) - static_cast<int>(axis_z);
    geometry.spacing[axis] = old.spacing[source >= 0 ? source : axis];
    if (old.directions) (*geometry.directions)[axis] = old.direction(source >= 0 ? source : axis);
    // A step that was given for what turns out to be time or channels describes nothing.
    if (source < 0 && old_sides[axis_z + axis] > 1 && sides[axis_z + axis] == 1) {
      geometry.spacing[axis].reset();
    }
  }
  if (!old.directions) geometry.directions.reset();
  if (sources[axis_t] != axis_t) geometry.seconds_per_time_point.reset();
  if (sources[axis_c] != axis_c) {
    geometry.forget_channels();
    geometry.vector_field = false;
  }
  return geometry;
}

FileHeader corrected(FileHeader header, const AxisSources& sources, const Input& input) {
  const ReadOptions& options = input.options;
  header.files = input.files;
  Geometry& geometry = header.geometry;
  geometry = relabelled(geometry, sources);
  if (!options.axes.empty()) header.axes = options.axes;
  const Traversal stored = header.traversal;
  for (const std::size_t axis : memory_order) {
    header.traversal.chunk[axis] = stored.chunk[sources[axis]];
    header.traversal.order[axis] = std::ranges::find(sources, stored.order[axis]) - sources.begin();
  }
  if (options.spacing) {
    geometry = with_spacing(geometry, *options.spacing, options.spacing_unit);
  }
  geometry.labels = geometry.labels || options.labels;
  drop_meaningless(geometry);
  return header;
}

// Applies the user's corrections to any format's reader, and names the file in its errors.
class CorrectedReader : public VolumeReader {
 public:
  CorrectedReader(std::unique_ptr<VolumeReader> stored, const AxisSources& sources,
                  const Input& input)
      : VolumeReader(corrected(stored->header(), sources, input)),
        stored_(std::move(stored)),
        sources_(sources),
        path_(input.path),
        memory_(input.options.memory) {}

  void read(const Block& target) override {
    if (target.dtype != header().dtype() ||
        overlap(target.region, Region::whole(header().geometry.shape)) != target.region) {
      throw std::logic_error("read of another type, or outside the volume");
    }
    if (target.region.count() == 0) return;
    Block as_stored = target;
    for (const std::size_t axis : memory_order) {
      as_stored.region.start[sources_[axis]] = target.region.start[axis];
      as_stored.region.size[sources_[axis]] = target.region.size[axis];
      as_stored.strides[sources_[axis]] = target.strides[axis];
    }
    with_threads_for(memory_, buffers_for(header().chunk_size()),
                     [&] { naming_errors("read", path_, [&] { stored_->read(as_stored); }); });
  }

 private:
  std::unique_ptr<VolumeReader> stored_;
  AxisSources sources_;
  fs::path path_;
  Bytes memory_;
};

const InputFormat& format_of(const Input& input) {
  // These are TIFF or HDF5 files that would open, as a preview or with the wrong values.
  if (!input.options.raw_dtype && !matching_extension(input.path, ".vsi .eer .mnc").empty())
    refuse_foreign_format(input);
  for (const InputFormat* format : input_formats()) {
    if (format->recognises(input)) return *format;
  }
  refuse_foreign_format(input);

  std::vector<std::string_view> names;
  for (const InputFormat* format : input_formats()) {
    if (!matching_extension(input.path, format->extensions).empty()) return *format;
    if (!format->extensions.empty()) names.push_back(format->name);
  }
  throw Error("its format is not one of {}. For bare voxels, give --shape and --raw-dtype",
              fmt::join(names, ", "));
}

void check_axes(std::string_view axes) {
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axis_letters.find(axes[i]) == std::string_view::npos || axes.find(axes[i]) != i) {
      throw UsageError("--axes takes distinct letters of t, c, z, y and x, such as zcyx, not '{}'",
                       axes);
    }
  }
}

// A flag that was given and had no effect would leave the user believing that it had.
void check_options_applied(const FileHeader& header, const ReadOptions& options) {
  if (options.level >= header.levels) {
    throw UsageError("it has no --pyramid-level {}; its last is {}", options.level,
                     header.levels - 1);
  }
  if (options.series.value_or(0) >= header.series) {
    throw UsageError("it holds one image only; leave out --series");
  }
  if (!options.raw_dtype && (options.raw_offset || options.raw_byte_order != std::endian::little)) {
    throw UsageError(
        "its header says how the voxels are stored. To ignore it, add --shape and --raw-dtype");
  }
  if (options.shape.empty()) return;
  const std::string axes = options.axes.empty() ? default_axes(options.shape.size()) : options.axes;
  if (shape_from(options.shape, axes) != header.geometry.shape) {
    throw UsageError(
        "its header gives the shape {}. Leave out --shape, or add --raw-dtype to ignore the header",
        to_string(header.geometry.shape));
  }
}

}  // namespace

std::unique_ptr<VolumeReader> open_volume(const fs::path& path, const ReadOptions& options,
                                          Monitor& monitor) {
  check_axes(options.axes);
  if (options.shape.size() > axis_letters.size() ||
      (!options.shape.empty() && !options.axes.empty() &&
       options.shape.size() != options.axes.size())) {
    throw UsageError("--shape takes up to 5 sides, and one for each letter of --axes");
  }
  std::unique_ptr<VolumeReader> reader;
  naming_errors("read", path, [&] {
    std::vector<fs::path> files{path};
    Input input{path, options, monitor, files, !is_url(path) && fs::is_directory(path)};
    if (!input.is_folder && !options.raw_dtype && !is_url(path)) input.start = first_bytes(path);
    auto stored = format_of(input).open(input);
    const AxisSources sources = axis_sources(stored->header(), options);
    reader = std::make_unique<CorrectedReader>(std::move(stored), sources, input);
    check_options_applied(reader->header(), options);
  });
  return reader;
}

Index count_series(const fs::path& path, const ReadOptions& options) {
  try {
    Monitor silent;
    return open_volume(path, options, silent)->header().series;
  } catch (const SeveralSeries& choice) {
    return static_cast<Index>(choice.count);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    return 1;
  }
}

void for_each_piece(const Shape& shape, DType dtype, const Traversal& traversal,
                    std::string_view stage, Monitor& monitor,
                    const std::function<void(const Region&)>& work) {
  // Even large chunks come several to a piece, so that several cores can decode them.
  const Index element = size_of(dtype).count();
  const Index chunk = overlap({{}, traversal.chunk}, Region::whole(shape)).count();
  const Index per_core = 4 * std::clamp(chunk, mebibytes(1).count() / element, Index{1} << 32);
  const Index voxels = std::clamp(per_core * thread_count(), mebibytes(32).count() / element,
                                  mebibytes(512).count() / element);
  const bool is_large = shape.count() > mebibytes(4).count() / element;
  const Index most = is_large ? available_host_memory().count() / 8 / element : voxels;
  const Grid pieces = pieces_of(Region::whole(shape), traversal, std::min(voxels, most));
  const Index count = pieces.count();
  for (Index piece = 0; piece < count; ++piece) {
    monitor.throw_if_cancelled();
    work(pieces[piece]);
    monitor.progress(stage, static_cast<double>(piece + 1) / static_cast<double>(count));
  }
}

void stream_volume(VolumeReader& reader, Monitor& monitor,
                   const std::function<void(const ConstBlock&)>& visit) {
  const FileHeader& header = reader.header();
  Scratch scratch;
  for_each_piece(header.geometry.shape, header.dtype(), header.traversal, "reading", monitor,
                 [&](const Region& piece) {
                   const Block block = scratch.block(header.dtype(), piece);
                   reader.read(block);
                   visit(block);
                 });
}

Volume read_whole(VolumeReader& reader, Monitor& monitor) {
  const FileHeader& header = reader.header();
  std::unique_ptr<Volume> volume;
  naming_errors("read", header.files.at(0),
                [&] { volume = std::make_unique<Volume>(header.geometry, header.dtype()); });
  for_each_piece(volume->shape(), header.dtype(), header.traversal, "reading", monitor,
                 [&](const Region& piece) { reader.read(block_of(*volume).crop(piece)); });
  return std::move(*volume);
}

Volume read_volume(const fs::path& path, const ReadOptions& options, Monitor& monitor) {
  return read_whole(*open_volume(path, options, monitor), monitor);
}

}  // namespace voxmill::internal::io
