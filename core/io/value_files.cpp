#include "io/value_files.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "io/byte_source.hpp"
#include "io/format.hpp"
#include "io/json_output.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Bytes largest_transform = mebibytes(1);

std::string csv_field(const Cell& cell) {
  std::string text = to_string(cell);
  if (!std::holds_alternative<std::string>(cell)) return text;
  // A spreadsheet would take it for a formula.
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

JsonValue json_of(const Row& row) {
  JsonValue object;
  for (const auto& [name, cell] : row)
    object[name] = std::visit([](const auto& value) { return JsonValue(value); }, cell);
  return object;
}

std::vector<double> numbers_in(std::string_view text, std::string_view key, std::size_t count) {
  std::vector<double> numbers;
  for (const std::string_view word : words_of(text))
    numbers.push_back(parse_real(word).value_or(NAN));
  if (numbers.size() != count ||
      !std::ranges::all_of(numbers, [](double v) { return std::isfinite(v); }))
    throw Error("its {} must be {} numbers", key, count);
  return numbers;
}

Transform parse_itk(std::string_view text) {
  std::map<std::string, std::string_view> fields;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (line.starts_with('#') || colon == std::string_view::npos) continue;
    if (!fields.emplace(to_lower(trim(line.substr(0, colon))), trim(line.substr(colon + 1))).second)
      throw Error("it holds several transforms. Combine them into one affine transform first");
  }
  const std::string type = to_lower(fields["transform"]);
  if (type.empty()) throw Error("it is not a transform in ITK's text format. Save it as .tfm");
  if (!type.ends_with("_3_3") ||
      (!type.starts_with("affinetransform_") && !type.starts_with("matrixoffsettransformbase_"))) {
    throw Error("it holds a {:?}. Convert that to an AffineTransform in 3D first",
                fields["transform"].substr(0, 60));
  }
  const std::vector<double> values = numbers_in(fields["parameters"], "Parameters", 12);
  const std::vector<double> centre = numbers_in(fields["fixedparameters"], "FixedParameters", 3);
  Transform map;
  for (std::size_t i = 0; i < 9; ++i) map.rows.at(i / 3).at(i % 3) = values[i];
  const WorldVector turned = map({centre[0], centre[1], centre[2]});
  for (std::size_t i = 0; i < 3; ++i) map.offset.at(i) = values[9 + i] + centre[i] - turned.at(i);
  return map;
}

}  // namespace

void check_value_name(const std::filesystem::path& path, ValueKind kind) {
  const std::string_view extensions = kind == ValueKind::table ? ".csv .json" : ".tfm";
  if (kind == ValueKind::volume || !matching_extension(path, extensions).empty()) return;
  throw UsageError("'{}' is to hold a {}, so it must end in {}", path.native(), name_of(kind),
                   fmt::join(words_of(extensions), " or "));
}

std::string text_for(const std::filesystem::path& path, const Value& value) {
  const auto* table = std::get_if<Table>(&value);
  if (table == nullptr) return itk_text(std::get<Transform>(value));
  return matching_extension(path, ".json").empty() ? csv_text(*table) : table_json(*table) + "\n";
}

void write_value(const std::filesystem::path& path, const Value& value,
                 const WriteOptions& options) {
  check_value_name(path, static_cast<ValueKind>(value.index()));
  write_text(path, text_for(path, value), options);
}

std::string csv_text(const Table& table) {
  std::string text;
  const auto add_line = [&](const Row& row, const auto& part) {
    for (const auto& entry : row)
      text += csv_field(part(entry)) + (&entry == &row.back() ? "\n" : ",");
  };
  for (const Row& row : table.rows) {
    if (text.empty()) add_line(row, [](const auto& entry) { return entry.first; });
    add_line(row, [](const auto& entry) { return entry.second; });
  }
  return text;
}

std::string table_json(const Table& table) {
  JsonValue rows = JsonValue::array();
  for (const Row& row : table.rows) rows.push_back(json_of(row));
  return json_text(rows);
}

std::string row_json(const Row& row) { return json_text(json_of(row)); }

std::string itk_text(const Transform& transform) {
  const auto& [a, b, c] = transform.rows;
  return fmt::format(
      "#Insight Transform File V1.0\n#Transform 0\nTransform: AffineTransform_double_3_3\n"
      "Parameters: {} {} {} {}\nFixedParameters: 0 0 0\n",
      fmt::join(a, " "), fmt::join(b, " "), fmt::join(c, " "), fmt::join(transform.offset, " "));
}

Transform read_transform(const std::filesystem::path& path) {
  Transform transform;
  naming_errors("read", path, [&] {
    InputFile file(path);
    if (file.size() > largest_transform.count())
      throw Error("it is too large for an affine transform, at over {}",
                  to_string(largest_transform));
    transform = parse_itk(file.text(0, file.size()));
  });
  return transform;
}

}  // namespace voxmill::internal::io
