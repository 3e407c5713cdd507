#pragma once

#include <functional>

#include "backend/device.hpp"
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

  static Tiles whole(Extent volume) { return {volume, volume, {}}; }
  Extent counts() const;
  Index count() const { return counts().count(); }
  Extent window() const;
  Tile operator[](Index number) const;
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
  // Like `start`, but keeps what was measured. After any steps, the caller then fills `state`.
  void resume(const Item& item, Index steps_done) {
    move_to(item, steps_done);
    set_out();
  }

 private:
  void begin(Monitor& monitor) final {
    measure(own_device_, item().field(), monitor);
    set_out();
  }
  virtual void set_out() {}

  Device& own_device_;
};

// A runner for items of that many fields on `host`, from one for a window on `device`. Each of its
// steps takes every tile through `stride` steps, and the tiles exchange their halos in between.
std::unique_ptr<Runner> exchanging(Device& device, Device& host, const Tiles& tiles, Index stride,
                                   std::size_t fields, std::unique_ptr<Runner> resumable);

}  // namespace voxmill::internal::ops
