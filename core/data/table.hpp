#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/index.hpp"

namespace voxmill::internal::data {

// A number that is not defined is NaN. A list is a position, such as t, c, z, y, x.
using Cell = std::variant<Index, double, std::string, std::vector<Index>>;
// Each cell with the name of its column.
using Row = std::vector<std::pair<std::string, Cell>>;

// Rows that all have the same columns.
struct Table {
  std::vector<Row> rows;
};

// With this many significant digits, or by default all that it takes to read it back.
std::string to_string(const Cell& cell, int digits = 0);

}  // namespace voxmill::internal::data
