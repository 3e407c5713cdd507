#include "data/table.hpp"

#include <fmt/ranges.h>

namespace voxmill::internal::data {

std::string to_string(const Cell& cell, int digits) {
  if (const auto* list = std::get_if<std::vector<Index>>(&cell))
    return fmt::to_string(fmt::join(*list, " "));
  if (const auto* real = std::get_if<double>(&cell))
    return digits > 0 ? fmt::format("{:.{}g}", *real, digits) : fmt::to_string(*real);
  if (const auto* whole = std::get_if<Index>(&cell)) return fmt::to_string(*whole);
  return std::get<std::string>(cell);
}

}  // namespace voxmill::internal::data
