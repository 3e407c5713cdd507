#pragma once

#include "backend/cpu/loops.hpp"
#include "backend/cuda/launch.hpp"
#include "backend/device.hpp"
#include "base/error.hpp"
#include "build_options.hpp"

// The loops that operations are made of. Each runs a rule from core/kernels on either back end.
// For the GPU, a .cu file must name the rule once, with the macros of backend/cuda/loops.cuh.

namespace voxmill::internal::backend {

// target[p] = rule(p). Of the target, the rule may read only p. A rule with the member
// `raises_alarm` raises the device's where it gives NaN or infinity. With `in_quads`, all rows
// start on 16-byte boundaries, and a GPU thread takes four neighbours.
template <class Rule>
void generate(Device& device, const TargetOf<Rule>& target, const Rule& rule) {
#if VOXMILL_CUDA
  if (device.info().kind == DeviceKind::cuda) {
    cuda::generate(device, target, rule);
    return;
  }
#endif
  cpu::generate<raises_alarm<Rule>>(device, target, rule);
}

// Rule::add(rule(p), result) for every p. A new Rule::Result is empty, and `merge` joins two.
// The same device gives the same result every time. Waits for it. It raises the alarm likewise.
template <class Rule>
typename Rule::Result reduce(Device& device, Extent extent, const Rule& rule) {
#if VOXMILL_CUDA
  if (device.info().kind == DeviceKind::cuda) return cuda::reduce(device, extent, rule);
#endif
  return cpu::reduce(device, extent, rule);
}

// Calls rule(i) for every i below `count`, in any order. A call goes over about `rule.voxels()`.
template <class Rule>
void for_each([[maybe_unused]] Device& device, Index count, const Rule& rule) {
  if (count == 0) return;
#if VOXMILL_CUDA
  if (device.info().kind == DeviceKind::cuda) {
    cuda::for_each(device, count, rule);
    return;
  }
#endif
  cpu::for_each(count, rule);
}

// How often rule(p) is each number below `bins`. It may give -1, which is not counted. Waits for
// it. `scratch` has room for as many counts on the device.
template <class Rule>
std::vector<Index> count_bins([[maybe_unused]] Device& device, Extent extent, const Rule& rule,
                              int bins, [[maybe_unused]] Index* scratch) {
#if VOXMILL_CUDA
  if (device.info().kind == DeviceKind::cuda)
    return cuda::count_bins(device, extent, rule, bins, scratch);
#endif
  return cpu::count_bins(extent, rule, bins);
}

// The targets at p are rule(the Site of p), which reads none of them. All rows start on 16-byte
// boundaries. It raises the alarm. For a GPU, the rule says how many `blocks` should share a
// multiprocessor and what `batch` of planes should share loads.
template <class Rule>
void stencil(Device& device, const Targets<Rule::outputs>& targets, const Rule& rule) {
  const Extent extent = targets.at[0].extent;
  if (std::max({extent.z, extent.y, extent.x}) > 2'000'000'000)
    throw Error("this operation takes sides of at most 2e9 voxels. Crop the input first");
#if VOXMILL_CUDA
  if (device.info().kind == DeviceKind::cuda) {
    cuda::stencil(device, targets, rule);
    return;
  }
#endif
  cpu::stencil(device, targets, rule);
}

// target[p] = rule(the texture's sampler, p). It raises the alarm.
template <class Rule>
void sample(Device& device, const Texture<typename Rule::Texel>& texture,
            const TargetOf<Sampled<Rule>>& target, const Rule& rule) {
  generate(device, target, Sampled<Rule>{texture.sampler(), rule});
}

}  // namespace voxmill::internal::backend
