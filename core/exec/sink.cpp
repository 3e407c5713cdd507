#include "exec/sink.hpp"

#include <future>

#include "backend/field_tools.hpp"
#include "io/checksum.hpp"

namespace voxmill::internal::exec {

void ArraySink::put(Device& holder, ConstField result, const Region& region) {
  const StridedView view =
      array_.block.stack(region.start[axis_t], region.start[axis_c]).crop(region.box());
  const std::optional<Field> field = as_field<float>(view);
  if (field && field->data == result.data) return;
  if (!array_.gpu) {
    clipped += holder.download(result, view);
  } else if (!field) {
    const Index count = holder.scatter(result, view);
    clipped += count;
    // The GPU counts NaN as clipped, and the host's conversion refuses it.
    if (count > 0 && is_integer(dtype) && count_not_finite(holder, result) > 0)
      holder.download(result, Volume({Shape::of(result.extent)}, dtype).view());
  } else {
    holder.copy(result, *field);
  }
}

Drain::Drain(Bytes allowance)
    : pool_(allowance), thread_([this] {
        while (const auto work = work_.pop()) (*work)();
      }) {}

void Drain::wait() {
  const auto reached = std::make_shared<std::promise<void>>();
  std::future<void> future = reached->get_future();
  then([reached] { reached->set_value(); });
  future.wait();
}

void FileSink::put(Device& holder, ConstField result, const Region& region) {
  send(region, [&](const Block& block) {
    const Box box = block.region.box();
    return holder.download(result.crop({box.corner - region.box().corner, box.extent}),
                           block.stack(region.start[axis_t], region.start[axis_c]));
  });
}

void FileSink::put(const ConstBlock& block) {
  send(block.region, [&](const Block& piece) { return convert_overlap(block, piece); });
}

void FileSink::send(const Region& region, const std::function<Index(const Block&)>& fill) {
  const Grid grid = pieces_of(region, traversal_, drain_.pool_.voxels_each(dtype));
  for (Index number = 0; number < grid.count(); ++number) {
    throw_if_failed();
    const auto buffer = [&] {
      const Timed timed(drain_.waited_);
      return drain_.pool_.take(size_of(dtype) * region.count());
    }();
    const Block block = buffer->block(dtype, grid[number]);
    clipped += fill(block);
    then([this, buffer, block] {
      writer->write(block);
      if (checksum) *checksum += checksum_of(block, shape_);
    });
  }
}

void FileSink::then(std::function<void()> work) {
  drain_.then([self = shared_from_this(), attempt = std::move(work)] {
    if (self->failed_) return;
    try {
      const Timed timed(self->seconds);
      attempt();
    } catch (...) {
      self->failure_ = std::current_exception();
      self->failed_ = true;
    }
  });
}

void FileSink::throw_if_failed() const {
  if (failed_) std::rethrow_exception(failure_);
}

}  // namespace voxmill::internal::exec
