#pragma once

#include "expression/pass.hpp"

// CUDA source for a pass. It is made of the pass's shape alone: even constants are arguments, so no
// text of the user's reaches it, and changing a number compiles nothing.

namespace voxmill::internal::expression {

// How the threads of a pass's kernel cover the volume.
struct Walking {
  static constexpr int threads = 256;

  int lanes;
  int planes;
  int threads_across;
  bool ragged;

  Walking(const Pass& pass, Extent extent);
  Index blocks(Extent extent) const;
};

// The same for two steps in one pass, as DoubleWalk takes them.
struct DoubleWalking {
  static constexpr int rows = 15;
  static constexpr int planes = 16;

  bool ragged;
  Bytes shared_memory;

  // The plan must allow it.
  DoubleWalking(const Plan& plan, Extent extent);
  static Index blocks(Extent extent);
};

// Defines the kernel, whose one argument is `packed`.
std::string kernel_source(const Stage& stage, const Walking& walking);
// That kernel has one for each step.
std::string kernel_source(const Plan& plan, const DoubleWalking& walking);
// Defines the link RuleLink, which is laid out as `packed`.
std::string link_source(const Stage& stage, std::size_t convolved,
                        std::optional<std::size_t> passed_on, bool stores_passed_on);
void pack(const PassCall& call, std::vector<std::byte>& packed);

}  // namespace voxmill::internal::expression
