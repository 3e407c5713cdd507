#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.hpp"

namespace voxmill::internal::data {

// Element types, by their NumPy names. In memory they always have the machine's byte order.
enum class DType {
  uint8,
  int8,
  uint16,
  int16,
  uint32,
  int32,
  uint64,
  int64,
  float16,
  float32,
  float64
};

std::string_view name_of(DType dtype);
Bytes size_of(DType dtype);
bool is_integer(DType dtype);
bool is_signed(DType dtype);
// Whether it has values that float32 lacks.
bool is_wide(DType dtype);
// The smallest type that holds every value of both; float64 where there is none.
DType common_type(DType a, DType b);

std::optional<DType> parse_dtype(std::string_view name);
std::vector<std::string> dtype_names();

}  // namespace voxmill::internal::data
