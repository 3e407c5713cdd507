#include "exec/feed.hpp"

#include "exec/graph.hpp"

namespace voxmill::internal::exec {

Feed::Feed(Nodes nodes, Next next, bool reads_files, bool notes_input, Bytes allowance)
    : nodes_(nodes), next_(std::move(next)), notes_input_(notes_input), pool_(allowance) {
  if (!reads_files) return;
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

std::optional<ScheduledTask> Feed::next_task() {
  const Timed timed(waited_);
  return thread_.joinable() ? tasks_.pop() : next_();
}

std::vector<WindowPart> Feed::parts(const Task& task, const Action& fetch) const {
  Box box = fetch.part.box;
  if (fetch.from == Graph::input) box.corner = box.corner + task.share.window.corner;
  return parts_of(box, nodes_[fetch.from].source->geometry().shape.extent());
}

void Feed::deliver(const Task& task, const Action& fetch,
                   const std::function<void(ConstStridedView, Point)>& receive) {
  if (const Source& source = *nodes_[fetch.from].source; source.in_memory()) {
    for (const auto& [box, offset] : parts(task, fetch))
      receive(source.view(fetch.part.time_point, fetch.part.channel).crop(box), offset);
    return;
  }
  for (Index left = fetch.part.box.extent.count(); left > 0;) {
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
    const std::optional<ScheduledTask> next = next_();
    if (!next || !tasks_.push(*next)) return;
    for (const Action& action : next->actions) {
      const auto& source = nodes_[action.from].source;
      if (action.kind == Action::Kind::fetch && source && !source->in_memory())
        read(next->task, action);
    }
  }
}

void Feed::read(const Task& task, const Action& fetch) {
  Source& source = *nodes_[fetch.from].source;
  const auto& [t, c, window] = fetch.part;
  const DType dtype = source.dtype();
  for (const auto& [box, offset] : parts(task, fetch)) {
    const Grid grid =
        pieces_of(Region::of(t, c, box), source.traversal(), pool_.voxels_each(dtype));
    for (Index number = 0; number < grid.count(); ++number) {
      const auto buffer = pool_.take(size_of(dtype) * window.extent.count());
      const Block block = buffer->block(dtype, grid[number]);
      source.read(block);
      const Region own = overlap(block.region, Region::of(t, c, fetch.core));
      if (notes_input_ && fetch.from == Graph::input && own.count() > 0)
        source.note(block.crop(own));
      if (!pieces_.push(
              {buffer, block.stack(t, c), offset + block.region.box().corner - box.corner}))
        throw Cancelled();
    }
  }
}

}  // namespace voxmill::internal::exec
