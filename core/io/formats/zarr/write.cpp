// OME-NGFF 0.4 on Zarr 2, which the most programs open.

#include <algorithm>
#include <cmath>
#include <limits>

#include <set>
#include "base/parallel.hpp"
#include "data/statistics.hpp"
#include "data/visit_dtype.hpp"
#include "io/calibration.hpp"
#include "io/format.hpp"
#include "io/formats/zarr/metadata.hpp"
#include "io/formats/zarr/parts.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

// Only one array, or one image with its levels, is replaced. Labels, tables and other images are
// not.
void check_contents(const fs::path& folder) {
  std::set<fs::path> own{".zgroup", ".zarray", "zarr.json"};
  if (std::ranges::none_of(own, [&](const fs::path& name) { return fs::exists(folder / name); }))
    throw Error("what bears that name is not of this format, so it is kept; choose another name");
  own.insert({".zattrs", ".zmetadata", ".DS_Store"});
  const ZarrNode node(folder);
  const std::vector<Json> images = node.attributes["multiscales"].items();
  for (const Json& level : images.empty() ? images : images[0]["datasets"].items())
    own.insert(level["path"].text());
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const bool is_chunk = node.array && name.find_first_not_of("0123456789.c") == std::string::npos;
    if (!is_chunk && !own.contains(name)) {
      throw Error(
          "it also holds '{}', which replacing it would destroy. Move that away, or choose another "
          "name",
          name);
    }
  }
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

std::unique_ptr<ZarrArray> array_at(const fs::path& folder, const Shape& shape,
                                    std::string_view axes, DType dtype, Bytes memory) {
  return std::make_unique<ZarrArray>(
      folder, parse_zarr_layout(Json::parse(array_json(shape, axes, dtype, memory)), axes));
}

class ZarrWriter : public VolumeWriter {
 public:
  explicit ZarrWriter(const Output& output)
      : output_(output),
        folder_(output.path, output.options, check_contents),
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
    save(".zgroup", group_json());
    save(".zattrs", attributes_json(output_.geometry, axes_, levels_, ranges_));
    folder_.finish();
  }

 private:
  void save(const fs::path& name, std::string text) const {
    text += '\n';
    write_staged_file(folder_.staging() / name, std::as_bytes(std::span(text)));
  }

  std::unique_ptr<ZarrArray> create_level(std::size_t level) const {
    const Shape& shape = levels_[level].shape;
    const fs::path name = fmt::to_string(level);
    save(name / ".zarray", array_json(shape, axes_, output_.dtype, output_.options.memory));
    return array_at(folder_.staging() / name, shape, axes_, output_.dtype, output_.options.memory);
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
    const Index voxels =
        std::min(shape_of(traversal().chunk).count() * std::min(thread_count(), 16),
                 output_.options.memory / size_of(output_.dtype) / 9);
    const Grid pieces = pieces_of(Region::whole(levels_[level].shape), traversal(), voxels);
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
  check_folder_name(path, options, check_contents);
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
  return array_at(folder, shape, axes_in_use(axis_letters, shape), dtype, ample_memory);
}

void publish_parts(const fs::path& folder, const fs::path& path, Geometry geometry, DType dtype,
                   WriteOptions options, Monitor& monitor) {
  drop_meaningless(geometry);
  // Parts have the usual chunks, which every member and every rerun can agree on.
  options.memory = ample_memory;
  naming_errors("write", path, [&] {
    ZarrWriter writer({path, "", geometry, dtype, options, monitor});
    writer.adopt(folder);
    writer.finish();
  });
}

}  // namespace voxmill::internal::io
