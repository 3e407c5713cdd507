#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/index.hpp"

namespace voxmill::internal::data {

// A number that is not defined is NaN. A list is a position, such as t, c, z, y, x.
using Cell = std::variant<Index, double, std::string, std::vector<Index>>;
// Each cell with the name of its column.
using Row = std::vector<std::pair<std::string, Cell>>;

struct Column {
  std::string name;
  std::variant<std::vector<Index>, std::vector<double>, std::vector<std::string>,
               std::vector<std::vector<Index>>>
      cells;

  static Column filled(std::string name, const Cell& cell, std::size_t count);
  std::size_t size() const;
  Cell operator[](std::size_t row) const;
  // NaN unless it holds numbers.
  double number(std::size_t row) const;

  friend bool operator==(const Column&, const Column&) = default;
};

// Columns of one length. It keeps them even with no rows.
struct Table {
  enum class Kind {
    plain,
    places,  // each row lies where its columns world_z, world_y and world_x say
    curves,  // the columns after `frequency` are functions of it
  };

  std::vector<Column> columns;
  Kind kind = Kind::plain;

  static Table of(const Row& row);
  std::size_t size() const { return columns.empty() ? 0 : columns[0].size(); }
  Row row(std::size_t number) const;
  // Null if there is none.
  const Column* find(std::string_view name) const;

  // Both take the same columns as it has, if it has any.
  void add(const Row& row) { append(of(row)); }
  void append(const Table& more);
  // Puts the same cells before every row.
  void prefix(const Row& cells);

  friend bool operator==(const Table&, const Table&) = default;
};

// With this many significant digits, or by default all that it takes to read it back.
std::string to_string(const Cell& cell, int digits = 0);

}  // namespace voxmill::internal::data
