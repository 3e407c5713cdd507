#pragma once

#include "kernels/boundary.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

inline constexpr int most_marched = 343;

// The argument of a kernel in which each thread slides a window along z.
struct March {
  ConstField source;
  Field target;
  Boundary boundary;
  // Of each thread.
  int steps;
  int* alarm;
  // For a sum, with x fastest.
  float weights[most_marched];
};

}  // namespace voxmill::internal::kernels
