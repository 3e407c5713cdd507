#pragma once

#include <functional>

#include "support/on_device.hpp"

// The table of cases that runs on every device. Each operation adds its rows in a file of its own.

namespace voxmill::internal::testing {

struct Case {
  std::string name;
  std::string operation;
  Arguments arguments;
  Grids input;  // one per channel
  std::function<Grids(const Grids& input)> expected;
  Geometry geometry{};
  double tolerance = 1e-5;  // relative L2
};

// Registers each case as Conformance.OPERATION_NAME/DEVICE. Use it to initialise a constant.
bool add_cases(std::vector<Case> (*make)()) noexcept;

// For an operation that treats each channel alone.
std::function<Grids(const Grids&)> per_channel(std::function<Grid(const Grid&)> expected);

// Unequal, odd, prime and length-1 sides, and rows on both sides of a SIMD vector and a GPU tile.
const std::vector<reference::Int3>& awkward_sizes();
// "5x7x11"
std::string label(reference::Int3 size);

}  // namespace voxmill::internal::testing
