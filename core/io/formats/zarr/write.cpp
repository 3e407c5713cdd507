// OME-NGFF 0.4 on Zarr 2, which the most programs open, or 0.5 on Zarr 3 with shards.

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "data/statistics.hpp"
#include "io/binary.hpp"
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
  const ZarrNode node(open_store(folder), "");
  const std::vector<Json> images = node.attributes["multiscales"].items();
  for (const Json& level : images.empty() ? images : images[0]["datasets"].items())
    own.insert(level["path"].text());
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    const bool is_chunk = node.array && name.find_first_not_of("0123456789.c") == std::string::npos;
    if (!is_chunk && !own.contains(name))
      throw Error(
          "it also holds '{}', which replacing it would destroy. Move that away, or choose another "
          "name",
          name);
  }
}

// Files to which chunks are added in any order, and which end in an index.
class Shards {
 public:
  void add(const fs::path& path, const ZarrLayout& layout, const Index5& position,
           std::span<const std::byte> chunk) {
    std::unique_lock lock(mutex_);
    Shard& shard = shards_[path];
    if (shard.index.empty()) {
      fs::create_directories(path.parent_path());
      shard.index.resize(16 * layout.chunks_in_shard(), '\xFF');
    }
    const Index offset = std::exchange(shard.size, shard.size + std::ssize(chunk));
    put<std::uint64_t>(shard.index, 16 * layout.number_in_shard(position), offset);
    put<std::uint64_t>(shard.index, 16 * layout.number_in_shard(position), chunk.size(), 1);
    lock.unlock();
    Descriptor(path, O_CREAT | O_WRONLY).write(offset, chunk);
  }

  void finish() {
    for (auto& [path, shard] : shards_) {
      append<std::uint32_t>(shard.index, crc32c(std::as_bytes(std::span(shard.index))));
      Descriptor(path, O_WRONLY).write(shard.size, std::as_bytes(std::span(shard.index)));
    }
  }

 private:
  struct Shard {
    std::string index;
    Index size = 0;
  };

  std::mutex mutex_;
  std::map<fs::path, Shard> shards_;
};

class ZarrWriter : public VolumeWriter {
 public:
  explicit ZarrWriter(const Output& output)
      : output_(output),
        folder_(output.path, output.options, check_contents),
        ranges_(output.geometry.channel_names.empty() ? output.geometry.acquisition.channels.size()
                                                      : output.geometry.channel_names.size()),
        pyramid_(pyramid_of(output.geometry, output.dtype, output.options.memory), output.dtype,
                 output.geometry.labels, folder_.staging(),
                 std::bind_front(&ZarrWriter::store, this)) {
    for (const Level& level : pyramid_.levels())
      layouts_.push_back(
          parse_zarr_layout(Json::parse(array_of(level)), axes_in_use(axis_letters, level.shape)));
  }

  Traversal traversal() const override { return {.chunk = layouts_[0].chunk}; }

  void write(const ConstBlock& source) override {
    pyramid_.write(source);
    const Region& region = source.region;
    for (Index t = region.start[axis_t]; t < region.end(axis_t) && !ranges_.empty(); ++t) {
      for (Index c = region.start[axis_c]; c < region.end(axis_c); ++c)
        ranges_[c].merge(statistics_of(source.stack(t, c)));
    }
  }

  // Stands for writing every voxel.
  void adopt(const fs::path& parts) {
    const fs::path level = folder_.staging() / "0";
    fs::rename(parts, level);
    fs::remove_all(level / parts_notes);
    has_first_level_ = true;
    ZarrArray array(open_store(level), "", layouts_[0]);
    Scratch scratch;
    for_each_piece(layouts_[0].shape, output_.dtype, traversal(), "reducing", output_.monitor,
                   [&](const Region& piece) {
                     const Block block = scratch.block(output_.dtype, piece);
                     array.read(block);
                     write(block);
                   });
  }

  void finish() override {
    shards_.finish();
    const Index version = output_.options.storage.zarr_version;
    for (std::size_t level = 0; level < layouts_.size(); ++level)
      save(fs::path(fmt::to_string(level)) / (version == 2 ? ".zarray" : "zarr.json"),
           array_of(pyramid_.levels()[level]));
    for (const auto& [name, text] :
         group_files(output_.geometry, pyramid_.levels(), ranges_, version))
      save(name, text);
    folder_.finish();
  }

 private:
  std::string array_of(const Level& level) const {
    return array_json(level, output_.dtype, output_.options.storage);
  }

  void save(const fs::path& name, std::string text) const {
    text += '\n';
    write_staged_file(folder_.staging() / name, std::as_bytes(std::span(text)));
  }

  void store(std::size_t level, const Block& chunk, Scratch& spare) {
    if (level == 0 && has_first_level_) return;
    const ZarrLayout& layout = layouts_[level];
    std::span<const std::byte> bytes = bytes_in(chunk);
    for (const Codec codec : layout.codecs)
      bytes = encode_chunk(codec, bytes, size_of(chunk.dtype), spare);
    const fs::path path =
        folder_.staging() / fmt::to_string(level) / layout.key_of(chunk.region.start);
    layout.sharding ? shards_.add(path, layout, chunk.region.start, bytes)
                    : write_staged_file(path, bytes);
  }

  Output output_;
  OutputFolder folder_;
  // Of the channels, if anything is said of them.
  std::vector<Statistics> ranges_;
  ChunkedPyramid pyramid_;
  std::vector<ZarrLayout> layouts_;
  Shards shards_;
  bool has_first_level_ = false;
};

std::unique_ptr<VolumeWriter> create(const Output& output) {
  return std::make_unique<ZarrWriter>(output);
}

void check_name(const fs::path& path, const WriteOptions& options) {
  check_folder_name(path, options, check_contents);
}

}  // namespace

extern constexpr OutputFormat zarr_output{"OME-Zarr",
                                          ".ome.zarr .zarr",
                                          {.spacing = true,
                                           .origin = true,
                                           .channel_names = true,
                                           .time_step = true,
                                           .optics = true,
                                           .compression = true,
                                           .pyramid = true},
                                          "",
                                          create,
                                          nullptr,
                                          check_name};

bool names_zarr(const fs::path& path) {
  return !matching_extension(path, zarr_output.extensions).empty();
}

std::unique_ptr<ZarrArray> open_parts(const fs::path& folder, const Shape& shape, DType dtype) {
  const Level level{.shape = shape, .chunk = chunk_for(shape, dtype, ample_memory)};
  return std::make_unique<ZarrArray>(open_store(folder), "",
                                     parse_zarr_layout(Json::parse(array_json(level, dtype, {})),
                                                       axes_in_use(axis_letters, shape)));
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
