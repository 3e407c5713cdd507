#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ops/declare/parameter.hpp"

namespace voxmill::internal::cli {

// What a step had before it, on the host.
struct StepInputs {
  const Volume& input;
  const Volume& previous;  // the iterate before the step; the input, for the first step
};

struct Workload {
  std::string name;
  Shape shape;
  std::string operation;  // empty for the plain copy that shows the memory's speed
  Arguments arguments;
  // One voxel after one step, worked out directly in float64.
  std::function<double(const StepInputs&, Index channel, Point)> expected;
  // What is checked, if not the last step at two corners and two inner voxels.
  std::optional<Index> checked_step{};
  std::vector<Point> probes{};
  // Of the random input.
  float scale = 1;
  // Stands for any file that the arguments name.
  std::shared_ptr<const Volume> file{};
};

// The yardstick workloads, with every side divided by `shrink`.
std::vector<Workload> workloads(Index shrink);

// Convolutions at seeded random shapes, and last the prime 251 cubed beside 256 cubed.
std::vector<Workload> odd_shapes(Index count, Index shrink);

// Uniform in [0.1, 1.1) times the scale, and the same every time.
Volume random_volume(const Shape& shape, float scale = 1);

}  // namespace voxmill::internal::cli
