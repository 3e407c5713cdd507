#include "exec/streams.hpp"

#include <algorithm>
#include <future>

#include "io/checksum.hpp"

namespace voxmill::internal::exec {
namespace {

Box box_of(const Region& region) {
  return {{region.start[axis_z], region.start[axis_y], region.start[axis_x]},
          shape_of(region.size).extent()};
}

}  // namespace

Task Tasks::operator[](Index number) const {
  const Index groups = shape.c / channels_together;
  const Index item = number / shares.count();
  return {number, item / groups, item % groups * channels_together, channels_together,
          shares[number % shares.count()]};
}

NextTask Tasks::in_order() const {
  return [all = *this, next = Index{0}]() mutable {
    return next < all.count() ? std::optional(all[next++]) : std::nullopt;
  };
}

Block Source::stored() const {
  const FileHeader& header = reader->header();
  return Block::dense(store->data(), header.dtype(), Region::whole(header.geometry.shape));
}

void Source::read_all(const StoreRoom& room, Monitor& monitor) {
  const Timed timed(seconds);
  const FileHeader& header = reader->header();
  const Shape& shape = header.geometry.shape;
  store = std::make_unique<Store>(
      Bytes(checked_product({shape.count(), size_of(header.dtype()).count()})), room);
  for_each_piece(shape, header.dtype(), header.traversal, "reading", monitor,
                 [&](const Region& piece) {
                   reader->read(stored().crop(piece));
                   if (checksum) *checksum += checksum_of(stored().crop(piece), shape);
                 });
}

Bytes BufferPool::size_each() const {
  return std::clamp(Bytes(allowance_.count() / 3), Bytes(1024), mebibytes(32));
}

Index BufferPool::voxels_each(DType dtype) const { return size_each() / size_of(dtype); }

std::shared_ptr<Scratch> BufferPool::take(Bytes ahead) {
  const Index most =
      std::max<Index>(std::min(ahead / size_each() + 3, allowance_ / size_each()), 2);
  const Index made = std::ssize(buffers_);
  Scratch* buffer =
      out_ == made && made < most ? &buffers_.emplace_back() : returned_.pop().value_or(nullptr);
  ++out_;
  return {buffer, [this](Scratch* done) {
            --out_;
            returned_.push(done);
          }};
}

Feed::Feed(Source& source, const Tiles& tiles, NextTask next, Bytes allowance)
    : source_(source), tiles_(tiles), next_(std::move(next)), pool_(allowance) {
  if (source.store) return;
  thread_ = std::jthread([this] {
    std::exception_ptr failure;
    try {
      read_ahead();
    } catch (...) {
      failure = std::current_exception();
    }
    tasks_.close(failure);
    pieces_.close(failure);
  });
}

Feed::~Feed() {
  tasks_.abandon();
  pieces_.abandon();
}

std::optional<Task> Feed::next_task() {
  const Timed timed(waited_);
  return source_.store ? next_() : tasks_.pop();
}

std::vector<WindowPart> Feed::parts(const Task& task, const Tile& tile) const {
  return parts_of({task.share.window.corner + tile.window.corner, tile.window.extent},
                  source_.reader->header().geometry.shape.extent());
}

void Feed::deliver(const Task& task, const Tile& tile, Index channel,
                   const std::function<void(ConstStridedView, Point)>& receive) {
  if (source_.store) {
    for (const auto& [box, offset] : parts(task, tile))
      receive(source_.stored().stack(task.time_point, channel).crop(box), offset);
    return;
  }
  for (Index left = tile.window.extent.count(); left > 0;) {
    const std::optional<Piece> piece = [&] {
      const Timed timed(waited_);
      return pieces_.pop();
    }();
    if (!piece) throw std::logic_error("the feed ended within a window");
    receive(piece->view, piece->offset);
    left -= piece->view.extent.count();
  }
}

void Feed::read_ahead() {
  // Other devices may be waiting for tasks, so only one is taken in advance.
  while (tasks_.wait_until_at_most(0)) {
    const std::optional<Task> task = next_();
    if (!task || !tasks_.push(*task)) return;
    for (Index number = 0; number < tiles_.count(); ++number) {
      for (Index c = 0; c < task->channels; ++c)
        read_window(*task, tiles_[number], task->first_channel + c);
    }
  }
}

void Feed::read_window(const Task& task, const Tile& tile, Index channel) {
  const FileHeader& header = source_.reader->header();
  const DType dtype = header.dtype();
  const Region core = Region::of(task.time_point, channel, tile.core);
  for (const auto& [box, offset] : parts(task, tile)) {
    const Grid grid = pieces_of(Region::of(task.time_point, channel, box), header.traversal,
                                pool_.voxels_each(dtype));
    for (Index number = 0; number < grid.count(); ++number) {
      const auto buffer = pool_.take(size_of(dtype) * tile.window.extent.count());
      const Timed timed(source_.seconds);
      const Block block = buffer->block(dtype, grid[number]);
      source_.reader->read(block);
      if (const Region own = overlap(block.region, core); source_.checksum && own.count() > 0)
        *source_.checksum += checksum_of(block.crop(own), header.geometry.shape);
      if (!pieces_.push({buffer, block.stack(task.time_point, channel),
                         offset + box_of(block.region).corner - box.corner}))
        throw Cancelled();
    }
  }
}

Drain::Drain(Bytes allowance)
    : pool_(allowance), thread_([this] {
        while (const auto work = work_.pop()) (*work)();
      }) {}

void Drain::send(Device& device, ConstField result, const Region& region,
                 const std::shared_ptr<Sink>& sink) {
  const Grid grid = pieces_of(region, sink->traversal, pool_.voxels_each(sink->dtype));
  for (Index number = 0; number < grid.count(); ++number) {
    if (sink->failed) std::rethrow_exception(sink->failure);
    const auto buffer = [&] {
      const Timed timed(waited_);
      return pool_.take(size_of(sink->dtype) * region.count());
    }();
    const Block block = buffer->block(sink->dtype, grid[number]);
    const Box box = box_of(block.region);
    sink->clipped += device.download(result.crop({box.corner - box_of(region).corner, box.extent}),
                                     block.stack(region.start[axis_t], region.start[axis_c]));
    then(sink, [buffer, block, &file = *sink] {
      file.writer->write(block);
      if (file.checksum) *file.checksum += checksum_of(block, file.shape);
    });
  }
}

void Drain::then(const std::shared_ptr<Sink>& sink, std::function<void()> work) {
  then([sink, attempt = std::move(work)] {
    if (sink->failed) return;
    try {
      const Timed timed(sink->seconds);
      attempt();
    } catch (...) {
      sink->failure = std::current_exception();
      sink->failed = true;
    }
  });
}

void Drain::wait() {
  const auto reached = std::make_shared<std::promise<void>>();
  std::future<void> future = reached->get_future();
  then([reached] { reached->set_value(); });
  future.wait();
}

}  // namespace voxmill::internal::exec
