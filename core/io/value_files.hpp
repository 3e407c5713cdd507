#pragma once

#include "data/value.hpp"
#include "io/io.hpp"

// Tables and transforms as files.

namespace voxmill::internal::io {

// Throws UsageError unless the name suits the kind: .csv or .json for a table, .tfm for a
// transform.
void check_value_name(const std::filesystem::path& path, ValueKind kind);
// What the file of a table or a transform holds.
std::string text_for(const std::filesystem::path& path, const Value& value);
void write_value(const std::filesystem::path& path, const Value& value,
                 const WriteOptions& options);

// One header row, then the rows, with what RFC 4180 quotes in quotes.
std::string csv_text(const Table& table);
// A list of objects, or one object.
std::string table_json(const Table& table);
std::string row_json(const Row& row);

// ITK's text format, with one affine transform.
std::string itk_text(const Transform& transform);
Transform read_transform(const std::filesystem::path& path);

}  // namespace voxmill::internal::io
