#pragma once

#include "data/value.hpp"
#include "io/io.hpp"

// Tables, transforms and meshes as files.

namespace voxmill::internal::io {

// Whether it has a format of volumes, as a transform may.
bool is_volume_file(const std::filesystem::path& path, ValueKind kind);
// For any kind but a volume, the usual one first: ".csv .json".
std::string_view extensions_of(ValueKind kind);
std::string usual_extension(ValueKind kind);
// ".csv or .json"
std::string extensions_in_words(ValueKind kind);
// Throws UsageError unless the name has one of those, or for a transform that of a volume.
void check_value_name(const std::filesystem::path& path, ValueKind kind);
// What the file of any but a volume holds.
std::string text_for(const std::filesystem::path& path, const Value& value);
void write_value(const std::filesystem::path& path, const Value& value, const WriteOptions& options,
                 Monitor& monitor);

// As text that a spreadsheet leaves alone.
std::string csv_field(const Cell& cell);
// One header row, then the rows, with what RFC 4180 quotes in quotes.
std::string csv_text(const Table& table);
// A list of objects, or one object.
std::string table_json(const Table& table);
std::string row_json(const Row& row);

// From ITK's text, or from a displacement field.
Transform read_transform(const std::filesystem::path& path, Monitor& monitor);

}  // namespace voxmill::internal::io
