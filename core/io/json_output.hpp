#pragma once

#include <nlohmann/json.hpp>

#include <optional>

#include "base/layers.hpp"

namespace voxmill::internal::io {

// NaN and infinity are written as null.
using JsonValue = nlohmann::ordered_json;

// On one line, unless it is given an indent. Text that is not UTF-8 is read as to_utf8 does.
std::string json_text(JsonValue value, int indent = -1);

template <class T>
JsonValue or_null(const std::optional<T>& value) {
  return value ? JsonValue(*value) : JsonValue();
}

}  // namespace voxmill::internal::io
