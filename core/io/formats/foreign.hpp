#pragma once

#include "io/format.hpp"

// What is recognised, but not read.

namespace voxmill::internal::io {

// Throws if the input is of such a format.
void refuse_foreign_format(const Input& input);
// For a variant of a microscope's format: "it is WHAT, which Voxmill does not read", and a way out.
[[noreturn]] void refuse_variant(std::string_view what);

}  // namespace voxmill::internal::io
