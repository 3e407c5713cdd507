#pragma once

#include <memory>

#include "data/mesh.hpp"
#include "data/table.hpp"
#include "data/transform.hpp"
#include "data/volume.hpp"

namespace voxmill::internal::data {

// What can pass from one step to another.
using Value =
    std::variant<std::shared_ptr<const Volume>, Table, Transform, std::shared_ptr<const Mesh>>;

// In the order of Value.
enum class ValueKind { volume, table, transform, mesh };

// Adds what an operation gave for one item to what it gave for those before.
inline void append(Value& all, const Value& more) {
  if (const auto* table = std::get_if<Table>(&more)) std::get<Table>(all).append(*table);
  if (const auto* next = std::get_if<Transform>(&more)) {
    std::vector<Mapping>& series = std::get<Transform>(all).series;
    series.insert(series.end(), next->series.begin(), next->series.end());
  }
}

inline std::string_view name_of(ValueKind kind) {
  return std::array{"volume", "table", "transform", "mesh"}.at(static_cast<std::size_t>(kind));
}

}  // namespace voxmill::internal::data
