#pragma once

#include <optional>
#include <vector>

#include "backend/buffer.hpp"
#include "data/value.hpp"

namespace voxmill::internal::ops {

// What is processed at once: a box of one channel of one time point, or of the three of a vector
// field, and what goes with it of any further inputs. The fields are laid out like whole buffers
// unless the footprint allows otherwise, and stay as they are until the next item starts.
struct Item {
  Channels channels;
  Index time_point = 0;
  Index first_channel = 0;
  // Where the result is wanted, if that is known. A runner that writes it there saves a copy.
  std::vector<Field> targets;
  // The whole of the first input.
  const Geometry* geometry = nullptr;
  // Where each field starts in its input, and the result in the output.
  std::vector<Point> corners;
  Point origin;
  // The part of the result that is this tile's own. The rest is halo.
  Box core;
  // The footprint's, as the fields hold values.
  float fill = 0;
  // That of the footprint's `label_input`, if it comes in words.
  std::optional<DType> label_type;
  // A further input has other voxels than it had for the item before.
  bool others_changed = false;
  // Without it, NaN and infinity may go unnoticed.
  bool checks_finite = true;
  // A user steers it, so it should not wait for a compiler, nor lose its state to a failed step.
  bool is_steered = false;

  // For a message: " (time point 2, channel 0)", or nothing if the input has no other.
  std::string place() const {
    if (geometry->shape.t * geometry->shape.c == 1) return "";
    return fmt::format(" (time point {}, channel {})", time_point, first_channel);
  }
  ConstField field() const { return channels.at(0); }
  ConstVectorField vector(std::size_t first = 0) const {
    return {channels.at(first), channels.at(first + 1), channels.at(first + 2)};
  }
};

// Two cuts through a volume that help to judge a result: one plane, and one row of every plane.
struct Exhibit {
  std::string name;
  std::shared_ptr<const Volume> plane;
  std::shared_ptr<const Volume> side;
};

// An operation with its buffers and plans on a device, advanced step by step. It can be started
// any number of times, and nothing carries over from one item to the next.
class Runner {
 public:
  explicit Runner(Index step_limit = 1) : step_limit_(step_limit) {}
  virtual ~Runner() = default;

  void start(const Item& item, Monitor& monitor) {
    move_to(item, 0);
    begin(monitor);
  }
  // Queues one step on the device. Allocates nothing.
  void step(Monitor& monitor) {
    advance(monitor);
    ++steps_done_;
  }
  // Makes the latest iterate the last of this item.
  void stop() { stopped_ = true; }
  bool finished() const {
    return stopped_ || steps_done_ >= step_limit_ || (steps_done_ > 0 && converged());
  }
  Index steps_done() const { return steps_done_; }
  Index step_limit() const { return step_limit_; }

  // The latest iterate, after at least one step. Valid until the next step or start.
  virtual Channels result() = 0;
  // Its tables and transforms, in the order of its outputs, once every tile of an item has passed.
  virtual std::vector<Value> take_values() { return {}; }
  // Lines that sum those up, after them.
  virtual std::vector<std::string> take_report() { return {}; }
  // How far the latest iterate is from explaining the data, for the runners that measure it.
  virtual std::optional<double> misfit() const { return std::nullopt; }
  // What the latest step has found, by name, for the runners that plot their own numbers.
  virtual Row plotted() { return {}; }
  // The parameters that were left to it, as it set them for this item.
  virtual Row chosen() const { return {}; }
  // What its result is being fitted to, on the same grid, for showing beneath it.
  virtual Channels backdrop() const { return {}; }
  // Once it has finished. After this it can only be started again, or asked for its result.
  virtual std::vector<Exhibit> exhibits() { return {}; }

  // Whether NaN or infinity in its input or result raises the device's alarm, which saves looking.
  virtual bool raises_alarm() const { return false; }

 protected:
  const Item& item() const { return item_; }
  // Where the step under way may leave a channel: the item's target if it is the last, or `own`.
  Field target_or(Field own, std::size_t channel = 0) const {
    return item_.targets.empty() || steps_done_ + 1 < step_limit_ ? own : item_.targets.at(channel);
  }
  void move_to(const Item& item, Index steps_done) {
    item_ = item;
    steps_done_ = steps_done;
    stopped_ = false;
  }

 private:
  virtual void begin(Monitor&) {}
  virtual void advance(Monitor& monitor) = 0;
  virtual bool converged() const { return false; }

  Item item_;
  Index step_limit_;
  Index steps_done_ = 0;
  bool stopped_ = false;
};

}  // namespace voxmill::internal::ops
