#pragma once

#include "ops/deconvolution/blur.hpp"
#include "ops/team_tiles.hpp"

namespace voxmill::internal::ops {

// The estimate of a volume that is deconvolved in tiles. It waits on the host with the one before
// it, while windows of it are taken to the device.
class StoredEstimate {
 public:
  StoredEstimate(Device& device, Device& host, const Tiles& tiles, const Layout& window)
      : device_(device), host_(host), tiles_(tiles), image_corner_(window.image_corner) {
    for (int axis = 0; axis < 3; ++axis)
      extent_[axis] = tiles.volume[axis] + window.estimate[axis] - tiles.window()[axis];
  }

  Device& host() const { return host_; }
  Field latest() const { return latest_; }
  // Free for any use between iterations.
  Field spare();

  // It is `level` everywhere until it is first replaced.
  void start(float level, bool keeps_previous);
  // A window of the latest estimate, or of the one an iteration older.
  void recall(Index age, const Tile& tile, Field target) const;
  // Keeps the point that the next step sets out from, for the steps after it too.
  void keep_as_guide(float momentum);
  void recall_guide(const Tile& tile, Field target) const;
  // Within the window's estimate: the core, and what lies beyond it outside the image.
  Box own_part(const Tile& tile) const;
  void keep(const Tile& tile, ConstField window);
  TeamTiles team_tiles() const;
  // What was kept of all tiles becomes the latest.
  void replace();

 private:
  Device& device_;
  Device& host_;
  Tiles tiles_;
  Point image_corner_;
  Extent extent_;
  float level_ = 0;
  Index replacements_ = 0;
  bool keeps_previous_ = false;
  Buffer previous_;
  Buffer latest_;
  Buffer next_;
  Buffer guide_;
};

}  // namespace voxmill::internal::ops
