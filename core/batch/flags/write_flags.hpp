#pragma once

#include "io/io.hpp"
#include "ops/declare/binder.hpp"

namespace voxmill::internal::io {

inline std::vector<std::string> choice_names(Compressor) { return {"none", "deflate", "zstd"}; }

}  // namespace voxmill::internal::io

namespace voxmill::internal::batch {

// The flag of every command that writes a file.
struct OverwriteFlag {
  bool overwrite = false;

  void parameters(auto& visit) {
    visit("overwrite", overwrite, "Replace an output that exists already");
  }
  WriteOptions options() const { return {.overwrite = overwrite}; }
};

struct StorageFlags : Storage {
  void parameters(auto& visit) {
    visit("compression", compressor, "For .ome.tif, .ome.zarr and .h5; all are lossless",
          otherwise("Blosc for Zarr, and else none"));
    visit("pyramid", pyramid, "Add lower resolutions to an .ome.tif, as an .ome.zarr always has");
    visit("zarr-version", zarr_version, "Version 3 gathers its chunks into a few large files",
          at_least(2).at_most(3));
  }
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
