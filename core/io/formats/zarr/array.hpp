#pragma once

#include <map>
#include <mutex>

#include "io/byte_source.hpp"
#include "io/formats/zarr/codec.hpp"
#include "io/json.hpp"
#include "io/pool.hpp"

namespace voxmill::internal::io {

// Null if the file is not there. Throws if it is not JSON.
Json read_json(const std::filesystem::path& path);

// A group or an array, of either version.
struct ZarrNode {
  explicit ZarrNode(std::filesystem::path path);

  std::filesystem::path folder;
  // Null for a group.
  Json array;
  Json attributes;
};

// How an array of either Zarr version lies in its folder.
struct ZarrLayout {
  // A letter for each of the array's axes.
  std::string axes{};
  Shape shape{};
  DType dtype = DType::uint8;
  std::endian byte_order = std::endian::little;
  // One value, for the chunks that are not stored.
  std::string fill{};
  Index5 chunk{};
  AxisOrder order_in_chunk = memory_order;
  std::vector<ZarrCodec> codecs{};
  std::string key_prefix{};
  char key_separator = '/';

  // Several chunks in one file, with a table of where they lie.
  struct Sharding {
    Index5 shard{};
    bool index_first = false;
    bool index_checksum = false;
    std::endian index_byte_order = std::endian::little;
  };
  std::optional<Sharding> sharding{};
};

// From the contents of .zarray or zarr.json, and a letter for each axis.
ZarrLayout parse_zarr_layout(const Json& metadata, std::string_view axes);

class ZarrArray {
 public:
  ZarrArray(std::filesystem::path folder, ZarrLayout layout)
      : folder_(std::move(folder)), layout_(std::move(layout)) {}

  const ZarrLayout& layout() const { return layout_; }
  // Both use all cores.
  void read(const Block& target);
  // Only into a staged folder, for a layout without shards and with Blosc.
  void write(const ConstBlock& source);
  // Removes the chunks that meet `region`, such as those that a killed writer left.
  void erase(const Region& region);

 private:
  struct Shard {
    std::unique_ptr<InputFile> file;
    // An offset and a length for each chunk.
    std::vector<std::uint64_t> index;
  };
  struct Buffers {
    Scratch stored;
    Scratch plain;
  };

  std::string key_of(const Index5& position) const;
  std::shared_ptr<Shard> open_shard(const std::string& key);
  std::optional<std::span<std::byte>> fetch(const Region& chunk, Scratch& scratch);
  void read_chunk(const Region& chunk, const Block& target, Buffers& buffers);

  std::filesystem::path folder_;
  ZarrLayout layout_;
  Pool<Buffers> buffers_;
  std::mutex shards_mutex_;
  std::map<std::string, std::shared_ptr<Shard>> shards_;
};

}  // namespace voxmill::internal::io
