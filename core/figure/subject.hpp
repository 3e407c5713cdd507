#pragma once

#include <map>

#include "render/contents.hpp"

// What a figure is of. `render` makes it from flags, and the viewer from its panes.

namespace voxmill::internal::figure {

// The layers at one time point and iteration.
struct Moment {
  Geometry frame;
  std::shared_ptr<const Layer> after;
  // Null unless it was asked for.
  std::shared_ptr<const Layer> before{};
  // What lies under or over both, or colours them.
  std::vector<std::shared_ptr<const Layer>> others{};
  std::vector<Points> points{};
  // Finer pieces of those layers, by the numbers of the panes that they are for.
  std::map<const Layer*, std::map<int, std::shared_ptr<const Layer>>> details{};
  Index time_point = 0;
  std::optional<Index> iteration{};
};

// Gives any moment, most quickly in rising order.
class Footage {
 public:
  virtual ~Footage() = default;

  // Without an iteration, the steps run to their end.
  virtual Moment at(Index time_point, std::optional<Index> iteration) = 0;
  // The first that has something to show, and the last. Throws UsageError if no step iterates.
  virtual std::pair<Index, Index> iterations(Index time_point) = 0;
};

// A view with its size before any scaling, and its place in a grid.
struct Pane {
  View view;
  double width = 1;
  double height = 1;
  Index row = 0;
  Index column = 0;
  int number = 0;
};

struct Orbit {
  double azimuth = 30;
  double elevation = 20;
  bool patient = false;

  Basis basis(const Geometry& frame, double turned = 0) const {
    return orbit_basis(frame, azimuth + turned, elevation, patient);
  }
};

struct Subject {
  struct Other {
    Looks looks;
    Blend blend{};
    std::string name{};
    std::optional<std::size_t> colouring{};  // among the others
  };

  std::vector<Pane> panes;
  Orbit orbit{};
  Vec3 position;  // that slices pass through
  // What they leave automatic is settled once, for all frames and panels.
  Looks after{};
  Looks before{};
  Blend blend{};
  std::optional<std::size_t> colouring{};
  std::vector<Other> others{};
  std::size_t others_below = 0;
  std::string name_before = "Before";
  std::string name_after = "After";

  // With a channel, the main layer shows only that.
  Contents contents(const Moment& moment, const Geometry& frame, bool is_before = false,
                    std::optional<std::size_t> channel = {}) const;
};

// Of the frame's lengths: "µm", "voxels", or "units" if it has a voxel size but no unit.
std::string length_unit_of(const Geometry& frame);

}  // namespace voxmill::internal::figure
