// OME-NGFF 0.4 on Zarr 2, which the most programs open.

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "io/calibration.hpp"
#include "io/format.hpp"
#include "io/npy.hpp"
#include "io/output_file.hpp"
#include "io/zarr/parts.hpp"
#include "volume/statistics.hpp"
#include "volume/visit_dtype.hpp"

namespace voxmill::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view markers = ".zgroup .zarray zarr.json";
constexpr Index smallest_level_side = 64;
constexpr Index chunk_voxels = Index{1} << 20;

struct Level {
  Shape shape;
  // Voxels of the full resolution to one of this level.
  Index5 factor{1, 1, 1, 1, 1};
};

// Each level halves the finest axes, so that voxels tend toward cubes.
std::vector<Level> pyramid_of(const Geometry& geometry) {
  std::vector<Level> levels{{geometry.shape}};
  while (true) {
    Index5 sides = sides_of(levels.back().shape);
    Index5 factor = levels.back().factor;
    if (std::max({sides[axis_z], sides[axis_y], sides[axis_x]}) <= smallest_level_side)
      return levels;
    PerAxis<double> size = geometry.voxel_size();
    for (int axis = 0; axis < 3; ++axis) {
      size[axis] = sides[axis_z + axis] > 1
                       ? std::log2(size[axis]) + std::log2(factor[axis_z + axis])
                       : INFINITY;
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (size[axis] > std::min({size.z, size.y, size.x}) + 0.75) continue;
      sides[axis_z + axis] = divide_up(sides[axis_z + axis], 2);
      factor[axis_z + axis] *= 2;
    }
    levels.push_back({shape_of(sides), factor});
  }
}

// Near to a cube, and at most 64 slices deep, so that a slice is quick to show.
Index5 chunk_for(const Shape& shape) {
  const Index5 sides = sides_of(shape);
  Index5 chunk{1, 1, 1, 1, 1};
  for (int round = 0; round < 20; ++round) {
    for (const std::size_t axis : {axis_x, axis_y, axis_z}) {
      if (shape_of(chunk).count() * 2 > chunk_voxels || (axis == axis_z && chunk[axis] >= 64))
        continue;
      chunk[axis] = std::min(chunk[axis] * 2, sides[axis]);
    }
  }
  return chunk;
}

Region enlarged(Region region, const Index5& ratio) {
  for (const std::size_t axis : memory_order) {
    region.start[axis] *= ratio[axis];
    region.size[axis] *= ratio[axis];
  }
  return region;
}

// One row of `target`, each voxel the mean of those of `source` that it covers.
template <class T>
void average_row(const ConstBlock& source, const Index5& ratio, const Block& target,
                 const Region& row) {
  using Sum = std::conditional_t<sizeof(T) == 8, long double, double>;
  const ConstBlock part = source.crop(overlap(enlarged(row, ratio), source.region));
  const Shape shape = shape_of(part.region.size);
  std::vector<Sum> sums(shape.x);
  for (Index line = 0; line < shape.z * shape.y; ++line) {
    const auto* values = reinterpret_cast<const T*>(
        part.data + line / shape.y * part.strides[axis_z] + line % shape.y * part.strides[axis_y]);
    for (Index x = 0; x < shape.x; ++x) sums[x] += static_cast<Sum>(values[x]);
  }
  auto* means = reinterpret_cast<T*>(target.at(row.start));
  for (Index x = 0; x < row.size[axis_x]; ++x) {
    const Index left = x * ratio[axis_x];
    const Index right = std::min(left + ratio[axis_x], shape.x) - 1;
    const Sum mean = (sums[left] + sums[right]) / static_cast<Sum>(2 * shape.z * shape.y);
    means[x] = static_cast<T>(std::is_integral_v<T> ? std::rint(mean) : mean);
  }
}

template <class Values>
std::string list_for(std::string_view axes, const Values& values) {
  std::vector<std::string> items;
  for (const char letter : axes) items.push_back(fmt::to_string(values[axis_letters.find(letter)]));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string axes_json(const Geometry& geometry, std::string_view axes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> long_names{
      {{"nm", "nanometer"},
       {"um", "micrometer"},
       {"mm", "millimeter"},
       {"cm", "centimeter"},
       {"m", "meter"}}};
  std::string_view length_unit = geometry.unit;
  for (const auto& [brief, full] : long_names)
    length_unit = length_unit == brief ? full : length_unit;
  std::vector<std::string> items;
  for (const char letter : axes) {
    std::string_view type = letter == 't' ? "time" : "channel";
    std::string_view unit = letter == 't' && geometry.seconds_per_time_point ? "second" : "";
    if (letter >= 'x') {
      type = "space";
      if (geometry.spacing['z' - letter]) unit = length_unit;
    }
    items.push_back(fmt::format(R"({{"name": "{}", "type": "{}"{}}})", letter, type,
                                unit.empty() ? "" : ", \"unit\": " + json_quoted(unit)));
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string datasets_json(const Geometry& geometry, std::string_view axes,
                          const std::vector<Level>& levels) {
  std::vector<std::string> items;
  for (const Level& level : levels) {
    std::array<double, 5> scale{geometry.seconds_per_time_point.value_or(1), 1};
    std::array<double, 5> shift{};
    for (int axis = 0; axis < 3; ++axis) {
      const double spacing = geometry.spacing[axis].value_or(1);
      scale[axis_z + axis] = spacing * static_cast<double>(level.factor[axis_z + axis]);
      shift[axis_z + axis] = geometry.origin[2 - axis] + (scale[axis_z + axis] - spacing) / 2;
    }
    items.push_back(fmt::format(
        R"({{"path": "{}", "coordinateTransformations": [)"
        R"({{"type": "scale", "scale": {}}}, {{"type": "translation", "translation": {}}}]}})",
        items.size(), list_for(axes, scale), list_for(axes, shift)));
  }
  return fmt::format("[\n  {}]", fmt::join(items, ",\n  "));
}

std::string omero_json(const std::vector<std::string>& names,
                       const std::vector<Statistics>& ranges) {
  constexpr std::array colours{"00FF00", "FF00FF", "00FFFF", "FFFF00", "FF0000", "0000FF"};
  std::vector<std::string> items;
  for (std::size_t c = 0; c < names.size(); ++c) {
    const bool known = ranges[c].finite > 0;
    items.push_back(fmt::format(
        R"({{"label": {0}, "color": "{1}", "active": true, )"
        R"("window": {{"min": {2}, "max": {3}, "start": {2}, "end": {3}}}}})",
        json_quoted(names[c]), names.size() == 1 ? "FFFFFF" : colours[c % colours.size()],
        known ? ranges[c].min : 0, known ? ranges[c].max : 1));
  }
  return names.empty()
             ? ""
             : fmt::format(",\n \"omero\": {{\"channels\": [\n  {}]}}", fmt::join(items, ",\n  "));
}

std::string array_json(const Shape& shape, std::string_view axes, DType dtype) {
  return fmt::format(
      R"({{"zarr_format": 2, "shape": {}, "chunks": {}, "dtype": "{}", "compressor": {}, )"
      R"("fill_value": 0, "order": "C", "filters": null, "dimension_separator": "/"}})",
      list_for(axes, sides_of(shape)), list_for(axes, chunk_for(shape)), numpy_code(dtype),
      blosc_settings);
}

std::unique_ptr<ZarrArray> array_at(const fs::path& folder, const Shape& shape,
                                    std::string_view axes, DType dtype) {
  return std::make_unique<ZarrArray>(
      folder, parse_zarr_layout(Json::parse(array_json(shape, axes, dtype)), axes));
}

class ZarrWriter : public VolumeWriter {
 public:
  explicit ZarrWriter(const Output& output)
      : output_(output),
        folder_(output.path, output.options, markers),
        axes_(axes_in_use(axis_letters, output.geometry.shape)),
        levels_(pyramid_of(output.geometry)),
        ranges_(output.geometry.channel_names.size()),
        array_(create_level(0)) {}

  Traversal traversal() const override { return {.chunk = array_->layout().chunk}; }

  void write(const ConstBlock& source) override {
    array_->write(source);
    note_range(source);
  }

  // Stands for writing every voxel.
  void adopt(const fs::path& parts) {
    const fs::path level = folder_.staging() / "0";
    fs::remove_all(level);
    fs::rename(parts, level);
    fs::remove_all(level / parts_notes);
    array_ = create_level(0);
    if (ranges_.empty()) return;
    Scratch scratch;
    for_each_piece(levels_[0].shape, output_.dtype, traversal(), "reading", output_.monitor,
                   [&](const Region& piece) {
                     const Block block = scratch.block(output_.dtype, piece);
                     array_->read(block);
                     note_range(block);
                   });
  }

  void finish() override {
    for (std::size_t level = 1; level < levels_.size(); ++level) add_level(level);
    save(".zgroup", R"({"zarr_format": 2})");
    save(
        ".zattrs",
        fmt::format(
            "{{\"multiscales\": [{{\"version\": \"0.4\", \"name\": \"image\", \"type\": \"mean\",\n"
            " \"axes\": {},\n \"datasets\": {}}}]{}}}",
            axes_json(output_.geometry, axes_), datasets_json(output_.geometry, axes_, levels_),
            omero_json(output_.geometry.channel_names, ranges_)));
    folder_.publish();
  }

 private:
  void save(const fs::path& name, std::string text) const {
    text += '\n';
    write_staged_file(folder_.staging() / name, std::as_bytes(std::span(text)));
  }

  std::unique_ptr<ZarrArray> create_level(std::size_t level) const {
    const Shape& shape = levels_[level].shape;
    const fs::path name = fmt::to_string(level);
    save(name / ".zarray", array_json(shape, axes_, output_.dtype));
    return array_at(folder_.staging() / name, shape, axes_, output_.dtype);
  }

  void note_range(const ConstBlock& source) {
    const Region& region = source.region;
    for (Index t = region.start[axis_t]; t < region.end(axis_t) && !ranges_.empty(); ++t) {
      for (Index c = region.start[axis_c]; c < region.end(axis_c); ++c)
        ranges_[c].merge(statistics_of(source.stack(t, c)));
    }
  }

  // Reads the level before it back, a few chunks at a time.
  void add_level(std::size_t level) {
    const std::unique_ptr<ZarrArray> finer = std::exchange(array_, create_level(level));
    Index5 ratio{};
    for (const std::size_t axis : memory_order)
      ratio[axis] = levels_[level].factor[axis] / levels_[level - 1].factor[axis];
    const auto average =
        visit_dtype(output_.dtype, [](auto zero) { return &average_row<decltype(zero)>; });
    const Grid pieces = pieces_of(Region::whole(levels_[level].shape), traversal(),
                                  chunk_voxels * std::min(thread_count(), 16));
    Scratch fine;
    Scratch coarse;
    for (Index number = 0, count = pieces.count(); number < count; ++number) {
      output_.monitor.throw_if_cancelled();
      const Block target = coarse.block(output_.dtype, pieces[number]);
      const Block source = fine.block(output_.dtype, overlap(enlarged(target.region, ratio),
                                                             Region::whole(finer->layout().shape)));
      finer->read(source);
      const Index width = target.region.size[axis_x];
      const Grid rows(target.region, {1, 1, 1, 1, width}, memory_order, target.region.start);
      parallel_for(rows.count(), grain_for(width), [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row) average(source, ratio, target, rows[row]);
      });
      array_->write(target);
      output_.monitor.progress(fmt::format("level {}", level),
                               static_cast<double>(number + 1) / static_cast<double>(count));
    }
  }

  Output output_;
  OutputFolder folder_;
  std::string axes_;
  std::vector<Level> levels_;
  std::vector<Statistics> ranges_;
  // The level that is being written.
  std::unique_ptr<ZarrArray> array_;
};

std::unique_ptr<VolumeWriter> create(const Output& output) {
  return std::make_unique<ZarrWriter>(output);
}

void check_name(const fs::path& path, const WriteOptions& options) {
  check_folder_name(path, options, markers);
}

}  // namespace

extern constexpr OutputFormat zarr_output{
    "OME-Zarr",
    ".ome.zarr .zarr",
    {.spacing = true, .origin = true, .channel_names = true, .time_step = true},
    "",
    create,
    nullptr,
    check_name};

bool names_zarr(const fs::path& path) {
  return !matching_extension(path, zarr_output.extensions).empty();
}

std::unique_ptr<ZarrArray> open_parts(const fs::path& folder, const Shape& shape, DType dtype) {
  return array_at(folder, shape, axes_in_use(axis_letters, shape), dtype);
}

void publish_parts(const fs::path& folder, const fs::path& path, Geometry geometry, DType dtype,
                   const WriteOptions& options, Monitor& monitor) {
  drop_meaningless(geometry);
  naming_errors("write", path, [&] {
    ZarrWriter writer({path, "", geometry, dtype, options, monitor});
    writer.adopt(folder);
    writer.finish();
  });
}

}  // namespace voxmill::internal
