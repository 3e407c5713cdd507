#pragma once

#include "data/geometry.hpp"
#include "io/formats/nd2/settings.hpp"

// What an ND2 file says of its frames.

namespace voxmill::internal::io {

// Frames are stored as nested loops took them.
struct Nd2Loop {
  // 't', 'z', or 's' for stage positions and whatever else makes a series.
  char axis = 's';
  Index count = 0;
  // In seconds or micrometres.
  std::optional<double> step{};

  struct Position {
    std::string name;
    WorldVector stage;
  };
  std::vector<Position> positions{};
};

// The outermost first.
std::vector<Nd2Loop> nd2_loops(const Nd2Setting& experiment);
// From the first frame's settings: the pixel size, the stage, the channels and the optics.
void describe_nd2_picture(const Nd2Setting& picture, Geometry& geometry);

}  // namespace voxmill::internal::io
