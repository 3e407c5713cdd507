#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "base/thread_limit.hpp"
#include "io/calibration.hpp"
#include "io/commit/commit.hpp"
#include "io/commit/spared.hpp"
#include "io/format.hpp"
#include "io/formats/list.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

bool listed(std::string_view word, std::string_view list) {
  const auto words = words_of(list);
  return std::ranges::find(words, word) != words.end();
}

const OutputFormat& format_for(const fs::path& path) {
  std::vector<std::string_view> known;
  for (const OutputFormat* format : output_formats()) {
    if (!matching_extension(path, format->extensions).empty()) return *format;
    known.push_back(words_of(format->extensions).front());
  }
  throw UsageError("its extension names no format that can be written; use one of {}",
                   fmt::join(known, " "));
}

// The type itself, or a wider one of the format's that keeps every value.
DType stored_type(const OutputFormat& format, DType dtype) {
  if (!listed(name_of(dtype), format.missing_types)) return dtype;
  if (dtype == DType::float16) return DType::float32;
  if (dtype == DType::uint8) return DType::uint16;
  throw Error("{} has no {} type. Choose another with --dtype, such as float32, or write .nrrd",
              format.name, name_of(dtype));
}

void check_storage(const OutputFormat& format, const Storage& storage) {
  if (storage.compressor.value_or(Compressor::none) != Compressor::none &&
      !format.holds.compression)
    throw UsageError("--compression is for .ome.tif, .ome.zarr and .h5, and not for {}",
                     format.name);
  if (storage.pyramid && !format.holds.pyramid)
    throw UsageError("--pyramid is for .ome.tif and .ome.zarr, and not for {}", format.name);
  if (storage.zarr_version != Storage{}.zarr_version && !listed(".zarr", format.extensions))
    throw UsageError("--zarr-version is for .ome.zarr, and not for {}", format.name);
  if (storage.compressor == Compressor::zstd && listed(".h5", format.extensions))
    throw UsageError("few programs read HDF5 in Zstandard; use --compression deflate");
}

const OutputFormat& check_name(const fs::path& path, const WriteOptions& options) {
  const OutputFormat& format = format_for(path);
  check_storage(format, options.storage);
  (format.check_name ? format.check_name : check_file_name)(path, options);
  if (format.data_file) check_writable(format.data_file(path), options);
  return format;
}

// Lengths go into the nearest unit that the format has. What it has no place for is reported.
Geometry fit_geometry(const OutputFormat& format, Geometry geometry, const fs::path& path,
                      Monitor& monitor) {
  drop_meaningless(geometry);
  const Holds& holds = format.holds;
  std::vector<std::string> lost;
  if (!holds.spacing && geometry.spacing != decltype(geometry.spacing){}) {
    lost.emplace_back("voxel size");
  }
  if (!holds.units.empty() && !geometry.unit.empty() && !listed(geometry.unit, holds.units)) {
    const auto units = words_of(holds.units);
    std::string_view nearest;
    if (const auto metres = metres_per(geometry.unit)) {
      nearest = units.front();
      for (const std::string_view unit : units) {
        if (metres_per(unit) <= metres) nearest = unit;
      }
    } else {
      lost.push_back(fmt::format("unit '{}'", geometry.unit));
    }
    geometry = in_unit(geometry, nearest);
  }
  if (!holds.origin && geometry.origin != WorldVector{}) lost.emplace_back("origin");
  if (!holds.orientation && geometry.directions &&
      (!holds.descending_z || geometry.directions != with_descending_z))
    lost.emplace_back("orientation");
  if (!holds.optics && geometry.acquisition.has_optics()) lost.emplace_back("optics");
  if (!holds.channel_names && !geometry.channel_names.empty()) lost.emplace_back("channel names");
  if (!holds.time_step && geometry.seconds_per_time_point && geometry.shape.t > 1) {
    lost.emplace_back("time step");
  }
  if (!lost.empty())
    warn_of_loss(path, format.name, fmt::to_string(fmt::join(lost, ", ")), monitor);
  if (holds.needs_every_spacing) warn_of_unknown_spacing(geometry, path, format.name, monitor);
  return geometry;
}

// Converts types for any format's writer, and names the file in its errors.
class CheckedWriter : public VolumeWriter {
 public:
  CheckedWriter(std::unique_ptr<VolumeWriter> stored, Output output, DType wanted, bool publishes)
      : stored_(std::move(stored)),
        output_(std::move(output)),
        wanted_(wanted),
        publishes_(publishes) {}

  Traversal traversal() const override { return stored_->traversal(); }

  void write(const ConstBlock& source) override {
    if (overlap(source.region, Region::whole(output_.geometry.shape)) != source.region) {
      throw std::logic_error("write outside the volume");
    }
    if (source.region.count() == 0) return;
    const ConstBlock block = as(output_.dtype, as(wanted_, source, rounded_), widened_);
    call([&] { stored_->write(block); });
    written_ += source.region.count();
  }

  void finish() override {
    if (written_ != output_.geometry.shape.count()) throw std::logic_error("voxels left unwritten");
    output_.monitor.throw_if_cancelled();
    call([&] { stored_->finish(); });
    if (publishes_) output_.options.commit->publish();
    warn_if_clipped(clipped_, wanted_, output_.monitor);
  }

 private:
  void call(const std::function<void()>& work) const {
    const Traversal walk = traversal();
    // Gzip gathers several parts for each thread.
    const Bytes chunk =
        walk.sequential ? mebibytes(4) : size_of(output_.dtype) * shape_of(walk.chunk).count();
    with_threads_for(output_.options.memory, buffers_for(chunk),
                     [&] { naming_errors("write", output_.path, work); });
  }

  ConstBlock as(DType dtype, const ConstBlock& source, Scratch& scratch) {
    if (source.dtype == dtype) return source;
    const Block block = scratch.block(dtype, source.region);
    clipped_ += convert_overlap(source, block);
    return block;
  }

  std::unique_ptr<VolumeWriter> stored_;
  Output output_;
  DType wanted_;
  bool publishes_;
  Scratch rounded_;
  Scratch widened_;
  Index written_ = 0;
  Index clipped_ = 0;
};

// A walk in which the reader and the writer each handle a chunk about once.
Traversal joint_traversal(const FileHeader& header, Traversal walk) {
  const Traversal& stored = header.traversal;
  const Index5 sides = sides_of(header.geometry.shape);
  const Traversal written = walk;
  for (const std::size_t axis : memory_order) {
    walk.chunk[axis] = std::min(round_up(stored.chunk[axis], walk.chunk[axis]), sides[axis]);
  }
  if (!stored.sequential && !written.sequential) return walk;

  // One compressed stream takes only slabs, which are whole along all but their slowest axis. The
  // thickest that is of use and of bearable size is chosen.
  if (!written.sequential) walk.order = stored.order;
  Index5 slab = sides;
  for (const std::size_t axis : walk.order) {
    slab[axis] = walk.chunk[axis];
    const Bytes size = size_of(header.dtype()) * shape_of(slab).count();
    if (slab[axis] > 1 && size <= mebibytes(1024)) break;
    slab[axis] = 1;
  }
  walk.chunk = slab;
  return walk;
}

}  // namespace

void check_output(const fs::path& path, const WriteOptions& options) {
  naming_errors("write", path, [&] { check_name(path, options); });
}

void check_output(const fs::path& path, const WriteOptions& options, const Geometry& geometry,
                  DType dtype) {
  naming_errors("write", path, [&] {
    const OutputFormat& format = check_name(path, options);
    stored_type(format, dtype);
    shape_from(sides_of(geometry.shape), axis_letters);
    if (format.check_shape) format.check_shape(geometry.shape);
  });
}

void claim_volume(const fs::path& path, const WriteOptions& options) {
  const OutputFormat* format = nullptr;
  naming_errors("write", path, [&] { format = &format_for(path); });
  claim_output(path, options);
  if (format->data_file) claim_output(format->data_file(path), options);
}

bool can_hold(const fs::path& path, DType dtype) {
  bool listed_as_missing = false;
  naming_errors("write", path, [&] {
    listed_as_missing = listed(name_of(dtype), format_for(path).missing_types);
  });
  return !listed_as_missing || dtype == DType::float16 || dtype == DType::uint8;
}

std::unique_ptr<VolumeWriter> create_volume(const fs::path& path, const Geometry& geometry,
                                            DType dtype, const WriteOptions& options,
                                            Monitor& monitor) {
  check_output(path, options, geometry, dtype);
  const OutputFormat& format = format_for(path);
  Output output{path,
                matching_extension(path, format.extensions),
                fit_geometry(format, geometry, path, monitor),
                stored_type(format, dtype),
                options,
                monitor};
  if (output.dtype != dtype) {
    monitor.notice(fmt::format("{} has no {} type, so '{}' holds the same values as {}",
                               format.name, name_of(dtype), path.native(), name_of(output.dtype)));
  }
  if (!options.commit) output.options.commit = std::make_shared<Commit>();
  claim_volume(path, output.options);
  std::unique_ptr<VolumeWriter> stored;
  naming_errors("write", path, [&] { stored = format.create(output); });
  return std::make_unique<CheckedWriter>(std::move(stored), output, dtype, !options.commit);
}

void write_volume(const fs::path& path, const Volume& volume, const WriteOptions& options,
                  Monitor& monitor) {
  write_block(path, block_of(volume), volume.geometry(), volume.dtype(), options, monitor);
}

void write_block(const fs::path& path, const ConstBlock& voxels, const Geometry& geometry,
                 DType dtype, const WriteOptions& options, Monitor& monitor) {
  const auto writer = create_volume(path, geometry, dtype, options, monitor);
  for_each_piece(geometry.shape, dtype, writer->traversal(), "writing", monitor,
                 [&](const Region& piece) { writer->write(voxels.crop(piece)); });
  writer->finish();
}

void convert_volume(VolumeReader& reader, const fs::path& path, const Conversion& conversion,
                    const WriteOptions& options, Monitor& monitor) {
  const FileHeader& header = reader.header();
  const DType dtype = conversion.dtype.value_or(header.dtype());
  const auto spared = std::make_shared<Spared>(options.spared);
  spared->add_input(header, path);
  WriteOptions sparing = options;
  sparing.spared = spared;
  const auto writer = create_volume(path, header.geometry, dtype, sparing, monitor);
  const bool screened =
      !is_integer(header.dtype()) && (conversion.replace_nan || is_integer(dtype));
  Scratch scratch;
  for_each_piece(header.geometry.shape, header.dtype(),
                 joint_traversal(header, writer->traversal()), "converting", monitor,
                 [&](const Region& piece) {
                   const Block block = scratch.block(header.dtype(), piece);
                   reader.read(block);
                   if (screened) screen_not_finite(block, conversion.replace_nan, dtype);
                   writer->write(block);
                 });
  writer->finish();
}

}  // namespace voxmill::internal::io
