#include "io/formats/zarr/array.hpp"

#include "base/parallel.hpp"
#include "io/format.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

// Well below the usual limit on open files.
constexpr std::size_t most_open_shards = 128;

std::span<std::byte> bytes_in(const Block& dense) {
  return {dense.data, (size_of(dense.dtype) * dense.region.count()).as_size_t()};
}

}  // namespace

std::string ZarrArray::key_of(const Index5& position) const {
  const Index5& cell = layout_.sharding ? layout_.sharding->shard : layout_.chunk;
  std::string key = layout_.key_prefix;
  for (const char letter : layout_.axes) {
    const std::size_t axis = axis_letters.find(letter);
    key += fmt::format("{}{}", position[axis] / cell[axis], layout_.key_separator);
  }
  key.pop_back();
  return key;
}

std::shared_ptr<ZarrArray::Shard> ZarrArray::open_shard(const std::string& key) {
  std::unique_lock lock(shards_mutex_, std::defer_lock);
  if (layout_.sharding) lock.lock();
  if (const auto found = shards_.find(key); found != shards_.end()) return found->second;
  auto shard = std::make_shared<Shard>();
  // A link that leads nowhere is an error, where a chunk that was never written is not.
  if (!std::filesystem::exists(std::filesystem::symlink_status(folder_ / key))) return shard;
  shard->file = std::make_unique<InputFile>(folder_ / key);
  if (!layout_.sharding) return shard;

  const auto& sharding = *layout_.sharding;
  const Index chunks = shape_of(sharding.shard).count() / shape_of(layout_.chunk).count();
  std::vector<ZarrCodec> codecs;
  if (sharding.index_checksum) codecs.push_back(ZarrCodec::crc32c);
  const Index size = chunks * 16 + std::ssize(codecs) * 4;
  const Index rest = shard->file->expect(size);
  const std::string stored = shard->file->text(sharding.index_first ? 0 : rest, size);
  shard->index.resize(chunks * 2);
  const auto index = std::as_writable_bytes(std::span(shard->index));
  decode_chunk(codecs, std::as_bytes(std::span(stored)), index);
  if (sharding.index_byte_order != std::endian::native) swap_byte_order(index, Bytes(8));
  if (shards_.size() == most_open_shards) shards_.clear();
  return shards_[key] = shard;
}

std::optional<std::span<std::byte>> ZarrArray::fetch(const Region& chunk, Scratch& scratch) {
  const auto shard = open_shard(key_of(chunk.start));
  if (!shard->file) return std::nullopt;
  const auto file_size = static_cast<std::uint64_t>(shard->file->size());
  std::uint64_t offset = 0;
  std::uint64_t length = file_size;
  if (layout_.sharding) {
    Index number = 0;
    for (const char letter : layout_.axes) {
      const std::size_t axis = axis_letters.find(letter);
      const Index across = layout_.sharding->shard[axis] / layout_.chunk[axis];
      number = number * across + chunk.start[axis] / layout_.chunk[axis] % across;
    }
    offset = shard->index[number * 2];
    length = shard->index[number * 2 + 1];
    if (offset == UINT64_MAX && length == UINT64_MAX) return std::nullopt;
    if (offset > file_size || length > file_size - offset)
      throw Error("it is cut off: its index points past its end");
  }
  const auto stored = scratch.bytes(static_cast<Index>(length));
  shard->file->read(static_cast<Index>(offset), stored);
  return stored;
}

void ZarrArray::read_chunk(const Region& chunk, const Block& target, Buffers& buffers) {
  const auto stored = fetch(chunk, buffers.stored);
  if (!stored) {
    fill_overlap(std::as_bytes(std::span(layout_.fill)).data(), chunk, target);
    return;
  }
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
  parallel_for(chunks.count(), 1, [&](Index begin, Index end) {
    const auto buffers = buffers_.borrow();
    for (Index number = begin; number < end; ++number) {
      const Region chunk = chunks.whole_cell(number);
      naming_errors("read", folder_ / key_of(chunk.start),
                    [&] { read_chunk(chunk, target, *buffers); });
    }
  });
}

void ZarrArray::erase(const Region& region) {
  const Grid chunks(region, layout_.chunk);
  for (Index number = 0, count = chunks.count(); number < count; ++number)
    std::filesystem::remove(folder_ / key_of(chunks.whole_cell(number).start));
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
      write_staged_file(folder_ / key_of(chunk.start),
                        encode_chunk(bytes_in(block), size_of(layout_.dtype), buffers->stored));
    }
  });
}

}  // namespace voxmill::internal::io
