#pragma once

#include <functional>

#include "ops/deconvolution/problem.hpp"

namespace voxmill::internal::ops {

// A stack of which only small parts are looked at, wherever it lies.
struct Stack {
  Extent extent;
  // A box whose planes and rows lie `stride` apart.
  std::function<Psf(Box box, Index stride)> read;

  static Stack on(Device& device, ConstField field);
  static Stack of(ConstStridedView view);
  Psf operator[](const Box& box) const { return read(box, 1); }
};

// The part that holds the most signal, of a size that does not grow with the stack.
Box informative_part(const Stack& stack);
// Small boxes spread evenly over it, which have its darker parts too.
std::vector<Box> scattered_parts(Extent stack);

}  // namespace voxmill::internal::ops
