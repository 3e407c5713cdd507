#pragma once

#include "backend/device.hpp"
#include "data/volume.hpp"

namespace voxmill::internal::live {

// A simulated fluorescence stack of vesicles, filaments and beads. It is the same every time.
struct Specimen {
  Volume truth;
  Volume psf;
  Volume blurred;  // with photon noise
};

Specimen make_specimen(Device& device, Monitor& monitor);

}  // namespace voxmill::internal::live
