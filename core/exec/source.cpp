#include "exec/source.hpp"

#include <algorithm>

#include "base/queue.hpp"
#include "io/checksum.hpp"

namespace voxmill::internal::exec {
namespace {

Bytes size_in_memory(const Shape& shape, DType dtype) {
  return Bytes(checked_product({shape.count(), size_of(dtype).count()}));
}

void for_each_stack(const Region& region, const std::function<void(Index t, Index c)>& visit) {
  for (Index t = region.start[axis_t]; t < region.end(axis_t); ++t) {
    for (Index c = region.start[axis_c]; c < region.end(axis_c); ++c) visit(t, c);
  }
}

}  // namespace

Source::Source(Geometry geometry, DType dtype, View view)
    : geometry_(std::move(geometry)), dtype_(dtype), view_(std::move(view)) {}

Source::Source(Geometry geometry, const ConstBlock& memory)
    : geometry_(std::move(geometry)), dtype_(memory.dtype) {
  use(memory);
}

Source::Source(std::shared_ptr<const Volume> volume)
    : Source(volume->geometry(), block_of(*volume)) {
  volume_ = std::move(volume);
}

Source::Source(std::unique_ptr<VolumeReader> reader)
    : geometry_(reader->header().geometry),
      dtype_(reader->header().dtype()),
      reader_(std::move(reader)) {}

Source::Source(Geometry geometry, DType dtype, const StoreRoom& room)
    : geometry_(std::move(geometry)),
      dtype_(dtype),
      store_(std::make_unique<Store>(size_in_memory(geometry_.shape, dtype), room)) {
  use(stored());
}

void Source::use(const ConstBlock& memory) {
  view_ = [memory](Index t, Index c) { return memory.stack(t, c); };
}

Block Source::stored() const {
  return Block::dense(store_->data(), dtype_, Region::whole(geometry_.shape));
}

void Source::read(const Block& target) {
  if (in_memory()) {
    for_each_stack(target.region, [&](Index t, Index c) {
      copy_converting(view(t, c).crop(target.region.box()), target.stack(t, c));
    });
    return;
  }
  const std::scoped_lock lock(reading_);
  const Timed timed(seconds);
  reader_->read(target);
}

void Source::stream(Bytes memory, Monitor& monitor,
                    const std::function<void(const ConstBlock&)>& visit, Index part, Index parts) {
  const Grid pieces = pieces_of(Region::whole(geometry_.shape), traversal(),
                                std::clamp(memory, mebibytes(1), mebibytes(64)) / size_of(dtype_));
  Scratch scratch;
  for (Index number = part; number < pieces.count(); number += parts) {
    monitor.throw_if_cancelled();
    const Block block = scratch.block(dtype_, pieces[number]);
    read(block);
    visit(block);
  }
}

std::uint64_t Source::read_checksum(Bytes memory, Monitor& monitor, Index part, Index parts) {
  std::uint64_t sum = 0;
  stream(
      memory, monitor, [&](const ConstBlock& block) { sum += checksum_of(block, geometry_.shape); },
      part, parts);
  return sum;
}

std::vector<Statistics> Source::channel_statistics(Bytes memory, Monitor& monitor) {
  std::vector<Statistics> channels(geometry_.shape.c);
  stream(memory, monitor, [&](const ConstBlock& block) {
    for_each_stack(block.region,
                   [&](Index t, Index c) { channels[c].merge(statistics_of(block.stack(t, c))); });
  });
  return channels;
}

void Source::read_ahead(const StoreRoom& room, Monitor& monitor) {
  const Shape& shape = geometry_.shape;
  const Bytes chunk = reader_->header().chunk_size();
  // With so little memory, even one chunk must not be held while the steps run.
  const bool is_tight = chunk > room.most_in_memory * 2 && chunk > mebibytes(1);
  if (suits_items(traversal(), shape) && !is_tight &&
      shape.count() > room.most_in_memory / size_of(dtype_))
    return;
  store_ = std::make_unique<Store>(size_in_memory(shape, dtype_), room);
  for_each_piece(shape, dtype_, traversal(), "reading", monitor, [&](const Region& piece) {
    read(stored().crop(piece));
    note(stored().crop(piece));
  });
  use(stored());
  if (is_tight) reader_.reset();
}

void Source::free_store() {
  view_ = nullptr;
  store_.reset();
}

void Source::note(const ConstBlock& part) {
  if (!checksum) return;
  *checksum += checksum_of(part, geometry_.shape);
  noted += part.region.count();
}

}  // namespace voxmill::internal::exec
