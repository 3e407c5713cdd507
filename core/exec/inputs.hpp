#pragma once

#include "exec/source.hpp"
#include "ops/operation.hpp"

namespace voxmill::internal::exec {

// For a step that studies these. The first brings the other images of its file, if it has any.
std::shared_ptr<Inputs> inputs_from(std::vector<std::shared_ptr<Source>> sources,
                                    std::optional<float> replace_nan);

}  // namespace voxmill::internal::exec
