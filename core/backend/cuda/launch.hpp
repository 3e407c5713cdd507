#pragma once

#include "backend/device.hpp"
#include "backend/rule.hpp"
#include "kernels/stencil.hpp"

// The GPU's side of backend/loops.hpp, declared without CUDA's headers. loops.cuh defines it.

namespace voxmill::internal::backend::cuda {

template <class Rule>
void generate(Device& device, const TargetOf<Rule>& target, const Rule& rule);

template <class Rule>
typename Rule::Result reduce(Device& device, Extent extent, const Rule& rule);

template <class Rule>
void for_each(Device& device, Index count, const Rule& rule);

template <class Rule>
std::vector<Index> count_bins(Device& device, Extent extent, const Rule& rule, int bins,
                              Index* scratch);

template <class Rule>
void stencil(Device& device, const Targets<Rule::outputs>& targets, const Rule& rule);

// Two steps of a rule that reads the six neighbours in its `source`. double_stencil.cuh defines it.
template <class Rule>
void stencil_twice(Device& device, Field target, const Rule& rule);

}  // namespace voxmill::internal::backend::cuda
