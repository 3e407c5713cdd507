#pragma once

#include <functional>
#include <optional>

#include "ops/operation.hpp"

namespace voxmill::internal::exec {

struct ProcessOptions {
  DType dtype = DType::float32;
  // Stands in for NaN and infinity in the input.
  std::optional<float> replace_nan;
  // Without it, NaN, infinity and overflow go unnoticed.
  bool check_finite = true;
  // Called after every step.
  std::function<void(const Item&, Runner&)> after_step;
};

// Where each time point and channel lies in the caller's memory.
using HostSource = std::function<ConstStridedView(Index t, Index c)>;
using HostTarget = std::function<StridedView(Index t, Index c)>;

// Runs an operation on every time point and channel, from and to any host layout. The target has
// the shape of the footprint's output and a type of its own; it may be the source.
void process(Device& device, const Operation& operation, const Geometry& geometry,
             const HostSource& source, const HostTarget& target, const ProcessOptions& options,
             Monitor& monitor);

Volume process(Device& device, const Operation& operation, const Volume& input,
               const ProcessOptions& options, Monitor& monitor);

// Takes a started runner to its end, calling `after_step` once each step is queued.
void run_to_end(Device& device, Runner& runner, Monitor& monitor,
                const std::function<void()>& after_step = {});

}  // namespace voxmill::internal::exec
