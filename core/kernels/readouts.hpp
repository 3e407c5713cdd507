#pragma once

#include "kernels/field.hpp"

// What a viewer derives from the fields that it shows.

namespace voxmill::internal::kernels {

struct Magnitude {
  ConstField x;
  ConstField y;
  ConstField z;

  VOXMILL_SHARED float operator()(Point p) const { return hypotf(hypotf(x[p], y[p]), z[p]); }
};

}  // namespace voxmill::internal::kernels
