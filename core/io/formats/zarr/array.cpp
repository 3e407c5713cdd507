#include "io/formats/zarr/array.hpp"

#include <set>

#include "base/parallel.hpp"
#include "io/binary.hpp"
#include "io/format.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Bytes most_in_indices = mebibytes(64);
// What a server is asked for ahead.
constexpr Bytes most_ahead = mebibytes(128);

// Takes the header off, and gives the chunk the sides that it states, which are less at an edge.
void take_n5_header(std::span<std::byte>& stored, std::string_view axes, Region& chunk) {
  const Record header(as_text(stored), std::endian::big);
  if (header.get<std::uint16_t>(0) != 0)
    throw Error(
        "it is an N5 block of variable length, such as a label multiset. Export it as a plain "
        "array");
  if (header.get<std::uint16_t>(2) != axes.size())
    throw_damaged("a block with other axes than its array");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Index& side = chunk.size.at(axis_letters.find(axes[axes.size() - 1 - i]));
    const Index stated = header.get<std::uint32_t>(4, i);
    if (stated < 1 || stated > side) throw_damaged("a block that is larger than its array says");
    side = stated;
  }
  stored = stored.subspan(4 + 4 * axes.size());
}

class ZarrReader : public VolumeReader {
 public:
  ZarrReader(FileHeader header, const ZarrNode& node, const ZarrLayout& layout)
      : VolumeReader(std::move(header)), array_(node.store, node.key, layout) {}

  void read(const Block& target) override { array_.read(target); }

 private:
  ZarrArray array_;
};

}  // namespace

std::string ZarrArray::key_of(const Region& chunk) const {
  return prefix_ + layout_.key_of(chunk.start, separator_ == '/' ? '/' : '.');
}

ZarrStore::Request ZarrArray::index_request(const std::string& key) const {
  const auto sharding = layout_.sharding.value_or(ZarrLayout::Sharding{});
  const Index size = layout_.chunks_in_shard() * 16 + (sharding.index_checksum ? 4 : 0);
  return {key, sharding.index_first ? 0 : -size, size};
}

ZarrArray::ShardIndex ZarrArray::index_of(const std::string& key) {
  const std::scoped_lock lock(indices_mutex_);
  if (const auto found = indices_.find(key); found != indices_.end()) return found->second;
  const auto sharding = layout_.sharding.value_or(ZarrLayout::Sharding{});
  const ZarrStore::Request request = index_request(key);
  const auto index = std::make_shared<std::vector<std::uint64_t>>();
  Scratch scratch;
  if (const auto stored = store_->fetch(request, scratch)) {
    index->resize(layout_.chunks_in_shard() * 2);
    const auto bytes = std::as_writable_bytes(std::span(*index));
    decode_chunk(std::vector(sharding.index_checksum ? 1 : 0, Codec::crc32c), *stored, bytes);
    if (sharding.index_byte_order != std::endian::native) swap_byte_order(bytes, Bytes(8));
  }
  if (Bytes(request.length + 256) * std::ssize(indices_) > most_in_indices) indices_.clear();
  return indices_[key] = index;
}

// Nothing if a shard's index says that it is not stored.
std::optional<ZarrStore::Request> ZarrArray::request_for(const Region& chunk) {
  const std::string key = key_of(chunk);
  const Index most = (size_of(layout_.dtype) * 2 * chunk.count() + mebibytes(1)).count();
  if (!layout_.sharding) return ZarrStore::Request{key, std::nullopt, most};
  const ShardIndex index = index_of(key);
  if (index->empty()) return std::nullopt;
  const std::uint64_t offset = (*index)[layout_.number_in_shard(chunk.start) * 2];
  const std::uint64_t length = (*index)[layout_.number_in_shard(chunk.start) * 2 + 1];
  if (offset == UINT64_MAX && length == UINT64_MAX) return std::nullopt;
  if (offset > INT64_MAX / 2 || length == 0 || std::cmp_greater(length, most))
    throw Error("it is cut off: its index points past its end");
  return ZarrStore::Request{key, offset, static_cast<Index>(length)};
}

void ZarrArray::announce(const Grid& chunks, Index begin, Index end) {
  std::vector<ZarrStore::Request> requests;
  for (Index number = begin; number < end && layout_.sharding; ++number) {
    if (const std::string key = key_of(chunks.whole_cell(number)); !indices_.contains(key))
      requests.push_back(index_request(key));
  }
  store_->expect(std::exchange(requests, {}));
  for (Index number = begin; number < end; ++number) {
    if (const auto request = request_for(chunks.whole_cell(number))) requests.push_back(*request);
  }
  store_->expect(requests);
}

std::optional<std::span<std::byte>> ZarrArray::fetch(const Region& chunk, Scratch& scratch) {
  auto request = request_for(chunk);
  if (!request) return std::nullopt;
  auto stored = store_->fetch(*request, scratch);
  if (layout_.key_separator || layout_.axes.size() == 1) return stored;
  const std::string nested = prefix_ + layout_.key_of(chunk.start, '/');
  if (!stored && request->key != nested && separator_ != '.') {
    request->key = nested;
    stored = store_->fetch(*request, scratch);
  }
  if (stored) separator_ = request->key == nested ? '/' : '.';
  return stored;
}

void ZarrArray::read_chunk(Region chunk, const Block& target, Buffers& buffers) {
  auto stored = fetch(chunk, buffers.stored);
  const Region wanted = overlap(chunk, target.region);
  if (stored && layout_.is_n5) take_n5_header(*stored, layout_.axes, chunk);
  if (!stored || overlap(chunk, wanted) != wanted)
    fill_overlap(std::as_bytes(std::span(layout_.fill)).data(), wanted, target);
  if (!stored) return;
  const bool direct = target.holds_densely(chunk, layout_.order_in_chunk);
  const Block block = direct ? target.crop(chunk)
                             : buffers.plain.block(layout_.dtype, chunk, layout_.order_in_chunk);
  decode_chunk(layout_.codecs, *stored, bytes_in(block));
  if (layout_.byte_order != std::endian::native)
    swap_byte_order(bytes_in(block), size_of(layout_.dtype));
  if (!direct) copy_overlap(block, target);
}

void ZarrArray::read(const Block& target) {
  const Grid chunks(target.region, layout_.chunk);
  const Index count = chunks.count();
  const Index batch =
      store_->is_remote()
          ? std::clamp<Index>(
                most_ahead / (size_of(layout_.dtype) * shape_of(layout_.chunk).count()), 1, 256)
          : count;
  for (Index first = 0; first < count; first += batch) {
    if (store_->is_remote()) announce(chunks, first, std::min(first + batch, count));
    parallel_for(std::min(batch, count - first), 1, [&](Index begin, Index end) {
      const auto buffers = buffers_.borrow();
      for (Index number = first + begin; number < first + end; ++number) {
        const Region chunk = chunks.whole_cell(number);
        naming_errors("read", store_->path_of(key_of(chunk)),
                      [&] { read_chunk(chunk, target, *buffers); });
      }
    });
  }
}

void ZarrArray::erase(const Region& region) {
  const Grid chunks(region, layout_.chunk);
  for (Index number = 0, count = chunks.count(); number < count; ++number)
    std::filesystem::remove(store_->path_of(key_of(chunks.whole_cell(number))));
}

void ZarrArray::write(const ConstBlock& source) {
  const Grid chunks(source.region, layout_.chunk);
  parallel_for(chunks.count(), 1, [&](Index begin, Index end) {
    const auto buffers = buffers_.borrow();
    for (Index number = begin; number < end; ++number) {
      const Region chunk = chunks.whole_cell(number);
      const Block block = buffers->plain.block(layout_.dtype, chunk);
      // What the source does not cover is what was written before, or the fill value.
      if (chunks[number] != chunk) read_chunk(chunk, block, *buffers);
      copy_overlap(source, block);
      write_staged_file(
          store_->path_of(key_of(chunk)),
          encode_chunk(Codec::blosc, bytes_in(block), size_of(layout_.dtype), buffers->stored));
    }
  });
}

std::unique_ptr<VolumeReader> open_zarr_array(const ZarrNode& node, std::string_view axes,
                                              FileHeader header) {
  const ZarrLayout layout = parse_zarr_layout(node.array, axes);
  header.geometry.shape = layout.shape;
  header.stored = layout.dtype;
  header.axes = layout.axes;
  header.traversal = {.chunk = layout.chunk};
  return std::make_unique<ZarrReader>(std::move(header), node, layout);
}

}  // namespace voxmill::internal::io
