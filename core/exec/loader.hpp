#pragma once

#include "io/io.hpp"
#include "ops/declare/parameter.hpp"

namespace voxmill::internal::exec {

// Reads the files that parameters name. The monitor must outlive it.
inline VolumeLoader file_loader(Monitor& monitor) {
  return [&monitor](const std::string& path) {
    return std::make_shared<const Volume>(read_volume(path, {}, monitor));
  };
}

}  // namespace voxmill::internal::exec
