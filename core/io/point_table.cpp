#include "io/point_table.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "io/byte_source.hpp"
#include "io/errors.hpp"
#include "io/format.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Bytes largest_table = mebibytes(512);

// Takes one row from the text. A separator or a line end within quotes is part of its cell.
std::vector<std::string> take_row(std::string_view& text, char separator) {
  std::vector<std::string> cells(1);
  for (bool is_quoted = false; !text.empty(); text.remove_prefix(1)) {
    const char letter = text.front();
    if (!is_quoted && (letter == '\n' || letter == '\r')) break;
    if (letter == '"') is_quoted = !is_quoted;
    if (letter == separator && !is_quoted) {
      cells.emplace_back();
    } else if (letter != '"') {
      cells.back() += letter;
    }
  }
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return cells;
}

// Each column of ours, with its place in the file. Empty if this row is not the header.
std::vector<std::pair<std::string, std::size_t>> columns_in(std::vector<std::string> header) {
  for (std::string& name : header) name = to_lower(trim(name));
  const auto has = [&](const std::string& name) { return std::ranges::count(header, name) > 0; };
  const std::string prefix = has("world_x") && has("world_y") ? "world_" : "";
  std::vector<std::pair<std::string, std::size_t>> columns;
  if (!has(prefix + "x") || !has(prefix + "y")) return columns;
  for (const std::string& name :
       {prefix + "z", prefix + "y", prefix + "x", std::string("time_point")}) {
    if (std::ranges::count(header, name) > 1)
      throw Error("it has two columns called {}. Rename one", name);
    if (has(name)) columns.emplace_back(name, std::ranges::find(header, name) - header.begin());
  }
  return columns;
}

Table points_below(std::string_view text, char separator, Index line,
                   const std::vector<std::pair<std::string, std::size_t>>& columns,
                   std::size_t width) {
  Table table;
  for (const auto& [name, place] : columns) table.columns.push_back({name, std::vector<double>()});
  while (!text.empty()) {
    std::vector<std::string> cells = take_row(text, separator);
    ++line;
    if (std::ranges::all_of(cells, [](const std::string& cell) { return trim(cell).empty(); }))
      continue;
    if (cells.size() > width && !trim(cells[width]).empty())
      throw Error(
          "row {} has more cells than the header. Put numbers with a decimal comma in quotes",
          line);
    cells.resize(width);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::string cell = cells[columns[i].second];
      std::ranges::replace(cell, ',', '.');
      const double value = parse_real(trim(cell)).value_or(NAN);
      if (!std::isfinite(value))
        throw Error("row {} has '{}' for {}, which is no number", line, cells[columns[i].second],
                    columns[i].first);
      std::get<std::vector<double>>(table.columns[i].cells).push_back(value);
    }
  }
  return table;
}

Table parse_points(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  // A title may stand above the header.
  for (Index line = 1; line <= 100 && !text.empty(); ++line) {
    for (const char separator : {',', ';', '\t'}) {
      std::string_view rest = text;
      const std::vector<std::string> header = take_row(rest, separator);
      if (const auto columns = columns_in(header); !columns.empty())
        return points_below(rest, separator, line, columns, header.size());
    }
    take_row(text, ',');
  }
  throw Error(
      "no header names the columns z, y and x, in voxels, or world_z, world_y and world_x. Save it "
      "as CSV in UTF-8, with those");
}

}  // namespace

Table read_point_table(const std::filesystem::path& path) {
  Table table;
  naming_errors("read", path, [&] {
    InputFile file(path);
    if (file.size() > largest_table.count())
      throw Error("a table of points may have {}", to_string(largest_table));
    table = parse_points(file.exact_text(0, file.size()));
  });
  return table;
}

}  // namespace voxmill::internal::io
