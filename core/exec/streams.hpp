#pragma once

#include <atomic>
#include <thread>

#include "io/writer.hpp"
#include "ops/tiles.hpp"
#include "base/queue.hpp"
#include "exec/store.hpp"

// The threads that keep a device fed from one file and drained into another.

namespace voxmill::internal::exec {

// What can be computed with no regard to the rest of a file.
struct Task {
  Index number = 0;
  Index time_point = 0;
  Index first_channel = 0;
  Index channels = 1;
  // The window is what is read, and the core what is written. Mostly both are the whole volume.
  Tile share;
};

using NextTask = std::function<std::optional<Task>()>;

// Those of one file, numbered.
struct Tasks {
  Shape shape;
  Index channels_together = 1;
  Tiles shares = Tiles::whole(shape.extent());

  Index count() const { return shape.t * (shape.c / channels_together) * shares.count(); }
  Task operator[](Index number) const;
  NextTask in_order() const;
};

struct Source {
  std::unique_ptr<VolumeReader> reader;
  // All of the voxels, if they were read ahead.
  std::unique_ptr<Store> store;
  // If it is set, the voxels are added to it as they are read.
  std::optional<std::uint64_t> checksum;
  double seconds = 0;

  void read_all(const StoreRoom& room, Monitor& monitor);
  Block stored() const;
};

// Buffers that go back when their last owner lets go. It must outlive them.
class BufferPool {
 public:
  // `allowance` bounds them all together.
  explicit BufferPool(Bytes allowance) : allowance_(allowance) {}

  Index voxels_each(DType dtype) const;
  // Waits while so many are out that they hold `ahead` and two more.
  std::shared_ptr<Scratch> take(Bytes ahead);

 private:
  Bytes size_each() const;

  Bytes allowance_;
  Queue<Scratch*> returned_;
  std::deque<Scratch> buffers_;
  std::atomic<Index> out_ = 0;
};

// Reads ahead the window of every tile of every channel of every task, in that order.
class Feed {
 public:
  Feed(Source& source, const Tiles& tiles, NextTask next, Bytes allowance);
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed();

  std::optional<Task> next_task();
  // Hands over the parts of the next window, each with its place in it.
  void deliver(const Task& task, const Tile& tile, Index channel,
               const std::function<void(ConstStridedView, Point)>& receive);
  double seconds_waited() const { return waited_; }

 private:
  struct Piece {
    std::shared_ptr<Scratch> owner;
    ConstStridedView view;
    Point offset;
  };

  std::vector<WindowPart> parts(const Task& task, const Tile& tile) const;
  void read_ahead();
  void read_window(const Task& task, const Tile& tile, Index channel);

  Source& source_;
  Tiles tiles_;
  NextTask next_;
  double waited_ = 0;
  BufferPool pool_;
  Queue<Task> tasks_;
  Queue<Piece> pieces_;
  std::jthread thread_;
};

// A file that is being written. Only the Drain's thread uses the writer, checksum and seconds.
struct Sink {
  std::unique_ptr<VolumeWriter> writer;
  Traversal traversal;
  Shape shape;
  DType dtype = DType::float32;
  std::optional<std::uint64_t> checksum;
  double seconds = 0;
  Index clipped = 0;
  // Set once, before `failed`.
  std::exception_ptr failure;
  std::atomic<bool> failed = false;

  Extent chunk() const { return shape_of(traversal.chunk).extent(); }
};

// Writes results while the next are computed. It finishes its work before it is destroyed.
class Drain {
 public:
  explicit Drain(Bytes allowance);
  Drain(const Drain&) = delete;
  Drain& operator=(const Drain&) = delete;
  ~Drain() { work_.close(); }

  // Returns once `result` has left the device. Throws if an earlier write to the sink failed.
  void send(Device& device, ConstField result, const Region& region,
            const std::shared_ptr<Sink>& sink);
  // Runs after all that was sent, on the Drain's thread. It must not throw.
  void then(std::function<void()> work) { work_.push(std::move(work)); }
  // The same for work on a sink, which is skipped if that has failed, and may fail it.
  void then(const std::shared_ptr<Sink>& sink, std::function<void()> work);
  void wait();
  double seconds_waited() const { return waited_; }

 private:
  double waited_ = 0;
  BufferPool pool_;
  Queue<std::function<void()>> work_;
  std::jthread thread_;
};

}  // namespace voxmill::internal::exec
