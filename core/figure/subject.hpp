#pragma once

#include "render/contents.hpp"

// What a figure is of. `render` makes it from flags, and the viewer from its panes.

namespace voxmill::internal::figure {

// The layers at one time point and iteration.
struct Moment {
  Geometry frame;
  std::shared_ptr<const Layer> after;
  // Null unless it was asked for.
  std::shared_ptr<const Layer> before{};
  // What lies over both, or colours them.
  std::vector<std::shared_ptr<const Layer>> others{};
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
  std::vector<Pane> panes;
  Orbit orbit{};
  Vec3 position;  // that slices pass through
  // What they leave automatic is settled once, for all frames and panels.
  Looks after{};
  Looks before{};
  std::vector<Looks> others{};
  std::string name_before = "Before";
  std::string name_after = "After";
};

// Of the frame's lengths: "µm", "voxels", or "units" if it has a voxel size but no unit.
std::string length_unit_of(const Geometry& frame);

}  // namespace voxmill::internal::figure
