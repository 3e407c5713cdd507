#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "data/dtype.hpp"

namespace voxmill::internal::io {

// NumPy's codes for types, such as "<u2", which Zarr 2 uses too. Booleans read as uint8.
struct NumpyType {
  DType dtype;
  std::endian byte_order;
};
NumpyType parse_numpy_type(std::string_view code);
std::string numpy_code(DType dtype);

}  // namespace voxmill::internal::io
