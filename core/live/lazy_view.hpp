#pragma once

#include <deque>

#include "live/scene.hpp"
#include "live/streamed_steps.hpp"

namespace voxmill::internal::live {

// Where the user is looking.
struct Gaze {
  Geometry frame;
  Vec3 focus;
  std::map<int, Sight> sights;

  friend bool operator==(const Gaze&, const Gaze&) = default;
};

// Brings what is looked at of a lazy volume to the device, a piece at a time and the coarse pieces
// first, and keeps the latest there. An overview of the whole stands behind them.
class LazyView {
 public:
  struct Wish {
    Index time_point = 0;
    Gaze gaze;
    // Null, or else it must stay until the next wish.
    StreamedSteps* steps = nullptr;
  };

  // `memory` is what the device has free.
  LazyView(Device& device, LayerMaker& layers, const Document& document, Placing placing,
           Bytes memory)
      : device_(device),
        layers_(layers),
        document_(document),
        placing_(std::move(placing)),
        memory_(memory) {}

  void want(const Wish& wish);
  void forget_results();
  bool idle() const { return next_target() == nullptr; }
  // Brings one piece.
  void advance(Monitor& monitor);
  // Until the next wish.
  void give_up() { has_given_up_ = true; }
  // Puts in the best that it has.
  void show_in(Scene& scene) const;
  // Of the input, at their finest.
  std::vector<Patch> patches() const;

 private:
  static constexpr int whole = -1;

  struct Target {
    Shown source;
    int sight;
    std::vector<Patch> ladder;  // the finest first
  };
  struct Piece {
    Shown source;
    Index time_point;
    Patch patch;
    std::shared_ptr<const Layer> layer;
  };

  std::vector<Patch> ladder_for(const Bounds& bounds, Vec3 spacing, Index most_voxels,
                                Vec3 coarsest) const;
  void add_result_targets();
  // Null if it has none on this rung.
  const Piece* piece_on(const Target& target, std::size_t rung) const;
  // The finest that it has; past the last if it has none.
  std::size_t rung_of(const Target& target) const;
  const Target* next_target() const;
  void keep(Piece piece);

  Device& device_;
  LayerMaker& layers_;
  const Document& document_;
  Placing placing_;
  Bytes memory_;
  Wish wish_;
  std::vector<Target> targets_;
  std::deque<Piece> pieces_;  // the oldest first
  bool has_given_up_ = false;
};

// A box of about so many voxels around a position, as near to a cube in the world as `within`
// allows.
Box box_about(Vec3 centre, Index voxels, const Box& within, Vec3 voxel_size);

}  // namespace voxmill::internal::live
