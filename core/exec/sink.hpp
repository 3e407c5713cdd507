#pragma once

#include <thread>

#include "backend/device.hpp"
#include "exec/array.hpp"
#include "exec/buffer_pool.hpp"
#include "io/writer.hpp"

namespace voxmill::internal::exec {

// Where a volume goes as it is computed.
class Sink {
 public:
  explicit Sink(DType of_type) : dtype(of_type) {}
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  // Both take a part of one channel, and are done with it when they return.
  virtual void put(Device& holder, ConstField result, const Region& region) = 0;
  virtual void put(const ConstBlock& block) = 0;
  // Null for a file.
  virtual const Array* array() const { return nullptr; }
  virtual Traversal traversal() const { return {}; }

  DType dtype;
  Index clipped = 0;
  // Runners may write into its array while they still read their inputs.
  bool lends = false;
};

class ArraySink final : public Sink {
 public:
  explicit ArraySink(const Array& target) : Sink(target.block.dtype), array_(target) {}

  void put(Device& holder, ConstField result, const Region& region) override;
  // Not for an array on a GPU.
  void put(const ConstBlock& block) override { clipped += convert_overlap(block, array_.block); }
  const Array* array() const override { return &array_; }

 private:
  Array array_;
};

// Stands for a file that a plan is to suit, or that someone else writes.
class Unwritten final : public Sink {
 public:
  explicit Unwritten(DType of_type, const Traversal& walk = {}) : Sink(of_type), traversal_(walk) {}
  void put(Device&, ConstField, const Region&) override {}
  void put(const ConstBlock&) override {}
  Traversal traversal() const override { return traversal_; }

 private:
  Traversal traversal_;
};

// Writes results on a thread of its own while the next are computed. It finishes its work before it
// is destroyed.
class Drain {
 public:
  explicit Drain(Bytes allowance);
  Drain(const Drain&) = delete;
  Drain& operator=(const Drain&) = delete;
  ~Drain() { work_.close(); }

  // Runs after all that was queued, on the Drain's thread. It must not throw.
  void then(std::function<void()> work) { work_.push(std::move(work)); }
  void wait();
  double seconds_waited() const { return waited_; }

 private:
  friend class FileSink;

  double waited_ = 0;
  BufferPool pool_;
  Queue<std::function<void()>> work_;
  std::jthread thread_;
};

// A file that is being written. Only the Drain's thread uses the writer, checksum and seconds.
// NOLINTNEXTLINE(misc-multiple-inheritance): the second only lets queued work keep it alive
class FileSink final : public Sink, public std::enable_shared_from_this<FileSink> {
 public:
  FileSink(std::unique_ptr<VolumeWriter> file, const Shape& shape, DType of_type, Drain& drain)
      : Sink(of_type),
        writer(std::move(file)),
        traversal_(writer->traversal()),
        shape_(shape),
        drain_(drain) {}

  // Both throw if an earlier write failed.
  void put(Device& holder, ConstField result, const Region& region) override;
  void put(const ConstBlock& block) override;
  Traversal traversal() const override { return traversal_; }

  // Queues work that is skipped if the file has failed, and may fail it.
  void then(std::function<void()> work);
  void throw_if_failed() const;

  std::unique_ptr<VolumeWriter> writer;
  std::optional<std::uint64_t> checksum;
  double seconds = 0;

 private:
  void send(const Region& region, const std::function<Index(const Block&)>& fill);

  Traversal traversal_;
  Shape shape_;
  Drain& drain_;
  // Set once, before `failed_`.
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;
};

}  // namespace voxmill::internal::exec
