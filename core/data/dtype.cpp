#include "data/dtype.hpp"

#include <array>

#include "data/visit_dtype.hpp"

namespace voxmill::internal::data {
namespace {

constexpr std::array<std::string_view, 11> names{"uint8",   "int8",    "uint16", "int16",
                                                 "uint32",  "int32",   "uint64", "int64",
                                                 "float16", "float32", "float64"};

}  // namespace

std::string_view name_of(DType dtype) { return names.at(static_cast<std::size_t>(dtype)); }

Bytes size_of(DType dtype) {
  return visit_dtype(dtype, [](auto zero) { return bytes_of<decltype(zero)>; });
}

bool is_integer(DType dtype) { return !name_of(dtype).starts_with("float"); }

bool is_signed(DType dtype) { return !name_of(dtype).starts_with("uint"); }

bool is_wide(DType dtype) { return size_of(dtype) >= Bytes(4) && dtype != DType::float32; }

DType common_type(DType a, DType b) {
  const auto holds = [](DType outer, DType inner) {
    if (!is_integer(inner) && is_integer(outer)) return false;
    if (is_signed(inner) && !is_signed(outer)) return false;
    return outer == inner || size_of(outer) > size_of(inner);
  };
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const auto dtype = static_cast<DType>(i); holds(dtype, a) && holds(dtype, b)) return dtype;
  }
  return DType::float64;
}

std::optional<DType> parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names.at(i) == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::vector<std::string> dtype_names() { return {names.begin(), names.end()}; }

}  // namespace voxmill::internal::data
