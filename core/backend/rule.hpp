#pragma once

#include <type_traits>

#include "backend/texture.hpp"
#include "kernels/sampler.hpp"

namespace voxmill::internal::backend {

// Where the values of a rule go: a VectorField for Vector3, and otherwise a field of the value.
template <class Rule, class Value = std::invoke_result_t<Rule, Point>>
using TargetOf = std::conditional_t<std::is_same_v<Value, Vector3>, VectorField, FieldOf<Value>>;

template <class Rule>
constexpr bool raises_alarm = requires { Rule::raises_alarm; };

template <class Rule>
Index voxels_of(const Rule& rule) {
  if constexpr (requires { rule.voxels(); }) {
    return rule.voxels();
  } else {
    return 1;
  }
}

// How many planes a GPU thread evaluates before it stores any. A light rule needs several loads in
// flight to fill the bus; a heavy one says `static constexpr int batch = 1`.
template <class Rule>
constexpr int batch_of() {
  if constexpr (requires { Rule::batch; }) {
    return Rule::batch;
  } else {
    return 4;
  }
}

// A rule that takes a sampler, together with that.
template <class Rule>
struct Sampled {
  static constexpr bool raises_alarm = true;
  static constexpr int batch = batch_of<Rule>();

  TextureSampler<typename Rule::Texel> sampler;
  Rule rule;

  VOXMILL_SHARED auto operator()(Point p) const { return rule(sampler, p); }
};

}  // namespace voxmill::internal::backend
