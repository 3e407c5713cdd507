#pragma once

#include <functional>

#include "backend/device.hpp"
#include "base/team.hpp"
#include "ops/runner.hpp"

// Volumes that a device can hold only a part of.

namespace voxmill::internal::ops {

// An operation is run on the window, and is right within the core.
struct Tile {
  Box core;
  // Passes an edge of the volume only where that wraps round.
  Box window;

  Box core_in_window() const;
};

// Cores that cover a volume. All windows have one extent, so that one runner serves them all, and
// one that meets an edge ends there, so that the operation's own boundary rule applies.
struct Tiles {
  Extent volume;
  Extent core;
  Extent halo;
  bool wraps = false;
  // If it is set, its members each take some of the tiles.
  Team* team = nullptr;

  static Tiles whole(Extent volume) { return {volume, volume, {}}; }
  Extent counts() const;
  Index count() const { return counts().count(); }
  Extent window() const;
  Tile operator[](Index number) const;
  // Of the one whose core holds this voxel.
  Index number_at(Point voxel) const;
};

// The part of a periodic volume that lies at `offset` in a window.
struct WindowPart {
  Box source;
  Point offset;
};
std::vector<WindowPart> parts_of(const Box& window, Extent volume);

// Between a device and a field in host memory. The window has the extent of `target`.
void upload_window(Device& device, ConstField volume, Point corner, Field target);
void download_box(Device& device, ConstField source, Field volume, Point corner);

// A runner whose steps each read only nearby voxels, and which can take up a run halfway.
class ResumableRunner : public Runner {
 public:
  ResumableRunner(Device& device, Index step_limit) : Runner(step_limit), own_device_(device) {}

  // Settles whatever depends on the whole of the input, which lies on `holder`.
  virtual void measure(Device& /*holder*/, ConstField /*whole*/, Monitor&) {}
  // All that one step hands to the next, beginning with the result.
  virtual std::vector<Field> state() = 0;
  // What the fields of the state are called, so that another runner can take them over. Those
  // of a vector end in .x, .y and .z.
  virtual std::vector<std::string> state_names();
  // Whether it has a state, and a result, before its first step.
  virtual bool starts_with_state() const { return false; }
  // For an item that is steered: whether a step would not wait for a compiler, and why the latest
  // was not taken.
  virtual bool ready() const { return true; }
  virtual std::string failure() const { return ""; }
  // What its tiles have added up for its tables, for the runners of a team to pool.
  virtual std::vector<double> take_tallies() { return {}; }
  virtual void add_tallies(std::span<const double> /*tallies*/) {}

  // After `start`: goes on from what the caller then writes into `state`.
  void skip_to(Index steps_done) { move_to(item(), steps_done); }
  // Like `start`, but keeps what was measured. After any steps, the caller then fills `state`.
  void resume(const Item& item, Index steps_done, Monitor& monitor) {
    move_to(item, steps_done);
    set_out(monitor);
  }

 private:
  void begin(Monitor& monitor) final {
    if (!item().channels.empty()) measure(own_device_, item().field(), monitor);
    set_out(monitor);
  }
  virtual void set_out(Monitor&) {}

  Device& own_device_;
};

// The state names of a runner whose state is one vector field.
inline std::vector<std::string> vector_state_names() {
  return {"Vectors.x", "Vectors.y", "Vectors.z"};
}

// A runner for items of that many fields on `host`, from one for a window on `device`. Each of its
// steps takes every tile through `stride` steps, and the tiles exchange their halos in between.
std::unique_ptr<Runner> exchanging(Device& device, Device& host, const Tiles& tiles, Index stride,
                                   std::size_t fields, std::unique_ptr<Runner> resumable);

}  // namespace voxmill::internal::ops
