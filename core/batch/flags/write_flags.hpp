#pragma once

#include "io/io.hpp"
#include "ops/declare/binder.hpp"

namespace voxmill::internal::batch {

// The flag of every command that writes a file.
struct OverwriteFlag {
  bool overwrite = false;

  void parameters(auto& visit) {
    visit("overwrite", overwrite, "Replace an output that exists already");
  }
  WriteOptions options() const { return {.overwrite = overwrite}; }
};

struct ReplaceNanFlag {
  std::optional<double> replace_nan;

  void parameters(auto& visit) {
    visit("replace-nan", replace_nan, "Read NaN and infinity in the input as this value");
  }
};

struct DTypeFlag {
  std::optional<DType> dtype;

  void parameters(auto& visit) {
    visit("dtype", dtype, "The type to write; integers are rounded and clipped",
          otherwise("float32, or the input's where a step only moves labels"));
  }
};

}  // namespace voxmill::internal::batch
