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

template <class Rule>
using TextureOf = Texture<typename Rule::Texel>;

template <class Rule>
using SampleTargetOf =
    TargetOf<Rule, std::invoke_result_t<Rule, SoftwareSampler<typename Rule::Texel>, Point>>;

}  // namespace voxmill::internal::backend
