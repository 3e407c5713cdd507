#include "data/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace voxmill::internal::data {

Column Column::filled(std::string name, const Cell& cell, std::size_t count) {
  Column column{std::move(name), {}};
  std::visit([&]<class T>(const T& value) { column.cells = std::vector<T>(count, value); }, cell);
  return column;
}

std::size_t Column::size() const {
  return std::visit([](const auto& all) { return all.size(); }, cells);
}

Cell Column::operator[](std::size_t row) const {
  return std::visit([row](const auto& all) { return Cell(all.at(row)); }, cells);
}

double Column::number(std::size_t row) const {
  if (const auto* reals = std::get_if<std::vector<double>>(&cells)) return reals->at(row);
  const auto* wholes = std::get_if<std::vector<Index>>(&cells);
  return wholes != nullptr ? static_cast<double>(wholes->at(row)) : NAN;
}

Table Table::of(const Row& row) {
  Table table;
  for (const auto& [name, cell] : row) table.columns.push_back(Column::filled(name, cell, 1));
  return table;
}

Row Table::row(std::size_t number) const {
  Row cells;
  for (const Column& column : columns) cells.emplace_back(column.name, column[number]);
  return cells;
}

const Column* Table::find(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

void Table::append(const Table& more) {
  if (columns.empty()) {
    *this = more;
    return;
  }
  for (std::size_t i = 0; i < more.columns.size(); ++i) {
    std::visit(
        [&]<class Cells>(Cells& own) {
          const auto& theirs = std::get<Cells>(more.columns[i].cells);
          own.insert(own.end(), theirs.begin(), theirs.end());
        },
        columns.at(i).cells);
  }
}

void Table::prefix(const Row& cells) {
  if (columns.empty()) return;
  for (const auto& [name, cell] : std::views::reverse(cells))
    columns.insert(columns.begin(), Column::filled(name, cell, size()));
}

std::string to_string(const Cell& cell, int digits) {
  if (const auto* list = std::get_if<std::vector<Index>>(&cell))
    return fmt::to_string(fmt::join(*list, " "));
  if (const auto* real = std::get_if<double>(&cell))
    return digits > 0 ? fmt::format("{:.{}g}", *real, digits) : fmt::to_string(*real);
  if (const auto* whole = std::get_if<Index>(&cell)) return fmt::to_string(*whole);
  return std::get<std::string>(cell);
}

}  // namespace voxmill::internal::data
