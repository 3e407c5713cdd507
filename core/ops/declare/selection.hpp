#pragma once

#include "ops/declare/parameter.hpp"

namespace voxmill::internal::ops {

// Some channels or time points: indices, names and ranges as in Python, between commas.
struct Picks {
  std::string flag;
  std::string text;

  // In the order given. Throws UsageError if one is not there, or none is left.
  std::vector<Index> channels_of(const Geometry& geometry) const;
  // Throws unless it is one.
  Index channel_of(const Geometry& geometry) const;
  std::vector<Index> time_points_of(const Geometry& geometry) const;
};

void describe(const Picks& value, Parameter& parameter);
void read(const Given& given, Picks& value);

}  // namespace voxmill::internal::ops
