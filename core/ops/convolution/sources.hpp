#pragma once

#include <functional>

#include "backend/separable.hpp"
#include "data/volume.hpp"
#include "ops/declare/assignments.hpp"

// The ways to write a kernel as text. Each throws UsageError for a mistake in it.

namespace voxmill::internal::ops {

// A float32 kernel of weight(offset from the centre).
Volume sampled_kernel(Extent size, const std::function<double(Point)>& weight);
// The product of three lines, times factor(offset from the centre) if that is given.
Volume product_kernel(const SeparableKernel& lines,
                      const std::function<double(Point)>& factor = {});

std::vector<std::string> shape_names();
// "NAME:ARGUMENT:...". Lengths with a unit refer to the voxels of `input`.
Volume shape_kernel(std::string_view text, const Geometry& input);

// Why the text is not a formula in x, y, z and r; nothing if it is one.
std::optional<std::string> formula_mistake(const std::string& text);
// Without a size, it reaches as far as the formula takes to fade, along the axes that `input` has.
Volume formula_kernel(const std::string& text, const Assignments& set, std::optional<Extent> size,
                      Extent input);

}  // namespace voxmill::internal::ops
