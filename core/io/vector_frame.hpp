#pragma once

#include "io/format.hpp"

namespace voxmill::internal::io {

// For a vector field whose stored components run along `frame`: gives its components along the
// world's axes, as everything else has them, and says so.
std::unique_ptr<VolumeReader> with_world_components(std::unique_ptr<VolumeReader> stored,
                                                    const std::array<WorldVector, 3>& frame,
                                                    const Input& input);

}  // namespace voxmill::internal::io
