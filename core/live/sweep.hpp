#pragma once

#include "live/stack.hpp"
#include "render/paint.hpp"

namespace voxmill::internal::live {

// Pictures of what the steps give with one of them changed in several ways.
struct Sweep {
  Steps variants;
  Geometry frame;
  View view;
  Looks looks;
};

struct SweepPicture {
  Thumbnail thumbnail;
  // The range of the first channel that is shown, or why there is no picture.
  std::string note;
};

// Throws only Cancelled.
SweepPicture picture_of(Device& device, Stack& stack, const Sweep& sweep, std::size_t variant);

}  // namespace voxmill::internal::live
