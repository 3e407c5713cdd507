#pragma once

#include <cstdint>

#include "data/dtype.hpp"

namespace voxmill::internal::data {

// Calls visitor(T{}) with the C++ type of `dtype`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type
    case DType::uint8:
      return visitor(std::uint8_t{});
    case DType::int8:
      return visitor(std::int8_t{});
    case DType::uint16:
      return visitor(std::uint16_t{});
    case DType::int16:
      return visitor(std::int16_t{});
    case DType::uint32:
      return visitor(std::uint32_t{});
    case DType::int32:
      return visitor(std::int32_t{});
    case DType::uint64:
      return visitor(std::uint64_t{});
    case DType::int64:
      return visitor(std::int64_t{});
    case DType::float16:
      return visitor(_Float16{});
    case DType::float32:
      return visitor(float{});
    case DType::float64:
      break;
      // NOLINTEND(bugprone-branch-clone)
  }
  return visitor(double{});
}

}  // namespace voxmill::internal::data
