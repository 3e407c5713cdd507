#pragma once

#include <thread>

#include "exec/buffer_pool.hpp"
#include "exec/schedule.hpp"

namespace voxmill::internal::exec {

struct ScheduledTask {
  Task task;
  std::vector<Action> actions;
};

// Hands out scheduled tasks, and the voxels that they fetch from sources. Where any of those is a
// file, a thread of its own reads ahead.
class Feed {
 public:
  using Next = std::function<std::optional<ScheduledTask>()>;

  // With `notes_input`, each tile's core of the program's input goes into that source's checksum.
  Feed(Nodes nodes, Next next, bool reads_files, bool notes_input, Bytes allowance);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  std::optional<ScheduledTask> next_task();
  // Hands over the pieces of a fetch, each with its place in the field. Fetches come in their
  // order.
  void deliver(const Task& task, const Action& fetch,
               const std::function<void(ConstStridedView, Point)>& receive);
  double seconds_waited() const { return waited_; }

 private:
  struct Piece {
    std::shared_ptr<Scratch> owner;
    ConstStridedView view;
    Point offset;
  };

  std::vector<WindowPart> parts(const Task& task, const Action& fetch) const;
  void read_ahead();
  void read(const Task& task, const Action& fetch);

  Nodes nodes_;
  Next next_;
  bool notes_input_;
  double waited_ = 0;
  BufferPool pool_;
  Queue<ScheduledTask> tasks_;
  Queue<Piece> pieces_;
  std::jthread thread_;
};

}  // namespace voxmill::internal::exec
