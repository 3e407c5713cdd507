#include "io/value_files.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/byte_source.hpp"
#include "io/format.hpp"
#include "io/formats/list.hpp"
#include "io/itk_transform.hpp"
#include "io/json_output.hpp"
#include "io/mesh_files.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Bytes largest_transform = mebibytes(256);

JsonValue json_of(const Row& row) {
  JsonValue object;
  for (const auto& [name, cell] : row)
    object[name] = std::visit([](const auto& value) { return JsonValue(value); }, cell);
  return object;
}

// By its name, since a text may start with anything.
bool names_volume(const std::filesystem::path& path, const auto& formats) {
  return std::ranges::any_of(formats, [&](const auto* format) {
    return !matching_extension(path, format->extensions).empty();
  });
}

}  // namespace

bool is_volume_file(const std::filesystem::path& path, ValueKind kind) {
  return kind == ValueKind::volume ||
         (kind == ValueKind::transform && names_volume(path, output_formats()));
}

std::string_view extensions_of(ValueKind kind) {
  return std::array{"", ".csv .json", ".tfm", ".ply .stl .glb .gltf"}.at(
      static_cast<std::size_t>(kind));
}

std::string usual_extension(ValueKind kind) {
  return std::string(words_of(extensions_of(kind)).at(0));
}

std::string extensions_in_words(ValueKind kind) {
  const std::vector<std::string_view> all = words_of(extensions_of(kind));
  std::string words(all.at(0));
  for (std::size_t i = 1; i < all.size(); ++i)
    words += fmt::format("{}{}", i + 1 < all.size() ? ", " : " or ", all[i]);
  return words;
}

void check_value_name(const std::filesystem::path& path, ValueKind kind) {
  if (is_volume_file(path, kind) || !matching_extension(path, extensions_of(kind)).empty()) return;
  throw UsageError(
      "'{}' is to hold a {}, so it must end in {}{}", path.native(), name_of(kind),
      extensions_in_words(kind),
      kind == ValueKind::transform ? ", or for a displacement field in .nrrd or the like" : "");
}

std::string text_for(const std::filesystem::path& path, const Value& value) {
  if (const auto* mesh = std::get_if<std::shared_ptr<const Mesh>>(&value))
    return encode_mesh(path, **mesh);
  const auto* table = std::get_if<Table>(&value);
  if (table == nullptr) return itk_text(std::get<Transform>(value));
  return matching_extension(path, ".json").empty() ? csv_text(*table) : table_json(*table) + "\n";
}

void write_value(const std::filesystem::path& path, const Value& value, const WriteOptions& options,
                 Monitor& monitor) {
  const auto kind = static_cast<ValueKind>(value.index());
  check_value_name(path, kind);
  if (!is_volume_file(path, kind)) {
    write_text(path, text_for(path, value), options);
    return;
  }
  // ITK takes a field as a transform only in float64.
  const DType dtype = can_hold(path, DType::float64) ? DType::float64 : DType::float32;
  write_volume(path, std::get<Transform>(value).displacements(dtype), options, monitor);
}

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

std::string csv_text(const Table& table) {
  std::string text;
  const auto add_line = [&](const auto& cell_of) {
    for (const Column& column : table.columns)
      text += csv_field(cell_of(column)) + (&column == &table.columns.back() ? "\n" : ",");
  };
  add_line([](const Column& column) { return column.name; });
  for (std::size_t row = 0; row < table.size(); ++row)
    add_line([row](const Column& column) { return column[row]; });
  return text;
}

std::string table_json(const Table& table) {
  JsonValue rows = JsonValue::array();
  for (std::size_t row = 0; row < table.size(); ++row) rows.push_back(json_of(table.row(row)));
  return json_text(rows);
}

std::string row_json(const Row& row) { return json_text(json_of(row)); }

Transform read_transform(const std::filesystem::path& path, Monitor& monitor) {
  Transform transform;
  if (names_volume(path, input_formats())) {
    const Volume field = read_volume(path, {}, monitor);
    naming_errors("use", path, [&] { transform = Transform::of_displacements(field); });
    return transform;
  }
  naming_errors("read", path, [&] {
    InputFile file(path);
    if (file.size() > largest_transform.count()) {
      throw Error("a transform in text may have {}. Save it as a displacement field",
                  to_string(largest_transform));
    }
    transform = parse_itk(file.text(0, file.size()));
  });
  return transform;
}

}  // namespace voxmill::internal::io
