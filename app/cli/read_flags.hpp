#pragma once

#include "io/io.hpp"
#include "ops/declare/binder.hpp"

namespace voxmill::internal {

// The flags of every command that reads a volume.
struct ReadFlags {
  void parameters(auto&) {}
  ReadOptions options() const;
};

}  // namespace voxmill::internal
