#pragma once

#include "io/format.hpp"

namespace voxmill::internal::io {

// In the order in which they are tried.
std::span<const InputFormat* const> input_formats();
std::span<const OutputFormat* const> output_formats();

}  // namespace voxmill::internal::io
