#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "io/codecs/chunk_codecs.hpp"
#include "io/formats/zarr/store.hpp"
#include "io/json.hpp"
#include "io/pool.hpp"
#include "io/reader.hpp"

namespace voxmill::internal::io {

// A group or an array, of either version of Zarr or of N5.
struct ZarrNode {
  ZarrNode(StorePointer in_store, std::string at);

  ZarrNode child(const std::string& name) const;
  // Of something within it.
  std::string key_of(const std::string& name) const {
    return key.empty() ? name : key + "/" + name;
  }

  StorePointer store;
  std::string key;
  bool exists = false;
  bool is_n5 = false;
  // Null for a group.
  Json array;
  Json attributes;
  // What Voxmill has added.
  Json note;
};

// How an array lies in its store.
struct ZarrLayout {
  // A letter for each of the array's axes, slowest first.
  std::string axes{};
  Shape shape{};
  DType dtype = DType::uint8;
  std::endian byte_order = std::endian::little;
  // One value, for the chunks that are not stored.
  std::string fill{};
  Index5 chunk{};
  AxisOrder order_in_chunk = memory_order;
  std::vector<Codec> codecs{};
  std::string key_prefix{};
  // Without one it is a dot, or else a slash as in early OME-Zarr.
  std::optional<char> key_separator{};
  // Keys list the fastest axis first, and each chunk starts with its own sides.
  bool is_n5 = false;

  // Several chunks in one file, with a table of where they lie.
  struct Sharding {
    Index5 shard{};
    bool index_first = false;
    bool index_checksum = false;
    std::endian index_byte_order = std::endian::little;
  };
  std::optional<Sharding> sharding{};

  // Of the file that holds a voxel.
  std::string key_of(const Index5& position, char separator_otherwise = '.') const;
  Index chunks_in_shard() const;
  Index number_in_shard(const Index5& position) const;
};

// From the contents of .zarray, zarr.json or attributes.json, and a letter for each axis.
ZarrLayout parse_zarr_layout(const Json& metadata, std::string_view axes);

class ZarrArray {
 public:
  ZarrArray(StorePointer store, std::string key, ZarrLayout layout)
      : store_(std::move(store)),
        prefix_(key.empty() ? "" : std::move(key) + "/"),
        layout_(std::move(layout)) {}

  const ZarrLayout& layout() const { return layout_; }
  // Both use all cores.
  void read(const Block& target);
  // Only into a staged folder, for a layout without shards and with Blosc.
  void write(const ConstBlock& source);
  // Removes the chunks that meet `region`, such as those that a killed writer left.
  void erase(const Region& region);

 private:
  // An offset and a length for each chunk; empty if the shard is absent.
  using ShardIndex = std::shared_ptr<const std::vector<std::uint64_t>>;
  struct Buffers {
    Scratch stored;
    Scratch plain;
  };

  std::string key_of(const Region& chunk) const;
  ZarrStore::Request index_request(const std::string& key) const;
  ShardIndex index_of(const std::string& key);
  std::optional<ZarrStore::Request> request_for(const Region& chunk);
  void announce(const Grid& chunks, Index begin, Index end);
  std::optional<std::span<std::byte>> fetch(const Region& chunk, Scratch& scratch);
  void read_chunk(Region chunk, const Block& target, Buffers& buffers);

  StorePointer store_;
  std::string prefix_;
  ZarrLayout layout_;
  // What the chunks so far have shown it to be.
  std::atomic<char> separator_ = 0;
  Pool<Buffers> buffers_;
  std::mutex indices_mutex_;
  std::map<std::string, ShardIndex> indices_;
};

// The header gets the array's shape, type, axes and chunks.
std::unique_ptr<VolumeReader> open_zarr_array(const ZarrNode& node, std::string_view axes,
                                              FileHeader header);

}  // namespace voxmill::internal::io
