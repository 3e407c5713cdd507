#include "ops/declare/selection.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr Index most_picks = Index{1} << 24;

struct Axis {
  std::string_view noun;
  Index count;
  const std::vector<std::string>& names;
};

// start:stop:step, or nothing if the text is not that.
std::optional<std::vector<Index>> range_in(std::string_view text, Index count) {
  std::vector<std::optional<Index>> parts;
  for (const std::string_view part : split(text, ':')) {
    if (!parts.emplace_back(parse_integer(part)) && !part.empty()) return std::nullopt;
  }
  if (parts.size() != 2 && parts.size() != 3) return std::nullopt;
  parts.resize(3);
  const Index step = std::clamp(parts[2].value_or(1), -count, count);
  if (step == 0) return std::nullopt;
  const Index low = step > 0 ? 0 : -1;
  const Index high = low + count;
  const auto bound = [&](std::optional<Index> given, Index otherwise) {
    return given ? std::clamp(*given < 0 ? *given + count : *given, low, high) : otherwise;
  };
  const Index stop = bound(parts[1], step > 0 ? high : low);
  std::vector<Index> indices;
  for (Index i = bound(parts[0], step > 0 ? low : high); step > 0 ? i < stop : i > stop; i += step)
    indices.push_back(i);
  return indices;
}

// An exact match comes first, and then one in another letter case.
std::optional<Index> index_named(const Picks& picks, std::string_view name, const Axis& axis) {
  for (const bool exact : {true, false}) {
    const auto matches = [&](const std::string& other) {
      return exact ? trim(other) == name : to_lower(trim(other)) == to_lower(name);
    };
    const auto count = std::ranges::count_if(axis.names, matches);
    if (count == 1) return std::ranges::find_if(axis.names, matches) - axis.names.begin();
    if (count > 1) {
      throw UsageError("--{} names '{}', as {} channels are called. Give its index", picks.flag,
                       name, count);
    }
  }
  return std::nullopt;
}

std::vector<Index> indices_in(const Picks& picks, std::string_view piece, const Axis& axis) {
  const auto index = parse_integer(piece);
  if (index && *index >= -axis.count && *index < axis.count)
    return {*index < 0 ? *index + axis.count : *index};
  if (const auto range = range_in(piece, axis.count)) return *range;
  if (const auto named = piece.empty() ? std::nullopt : index_named(picks, piece, axis))
    return {*named};
  throw UsageError("--{} asks for '{}', and the input has {} {}{}, counted from 0{}.{}", picks.flag,
                   piece, axis.count, axis.noun, axis.count == 1 ? "" : "s",
                   axis.names.empty() ? "" : fmt::format(": {}", fmt::join(axis.names, ", ")),
                   index ? "" : suggestion(piece, axis.names));
}

std::vector<Index> indices_of(const Picks& picks, const Axis& axis) {
  // A name may have a comma in it.
  if (picks.text.find(',') != std::string::npos) {
    if (const auto named = index_named(picks, picks.text, axis)) return {*named};
  }
  std::vector<Index> indices;
  for (const std::string_view piece : split(picks.text, ',')) {
    for (const Index index : indices_in(picks, piece, axis)) indices.push_back(index);
    if (std::ssize(indices) > most_picks)
      throw UsageError("--{} can choose at most {} {}s", picks.flag, most_picks, axis.noun);
  }
  if (indices.empty()) {
    throw UsageError("--{} {} chooses no {} of the input's {}. A range stops before its end",
                     picks.flag, picks.text, axis.noun, axis.count);
  }
  return indices;
}

}  // namespace

std::vector<Index> Picks::channels_of(const Geometry& geometry) const {
  return indices_of(*this, {"channel", geometry.shape.c, geometry.channel_names});
}

Index Picks::channel_of(const Geometry& geometry) const {
  const std::vector<Index> all = channels_of(geometry);
  if (all.size() > 1) throw UsageError("--{} must be one channel, not '{}'", flag, text);
  return all[0];
}

std::vector<Index> Picks::time_points_of(const Geometry& geometry) const {
  return indices_of(*this, {"time point", geometry.shape.t, {}});
}

void describe(const Picks&, Parameter& parameter) { parameter.form = "LIST"; }

void read(const Given& given, Picks& value) {
  value = {given.parameter.name, std::string(trim(given.argument.text))};
  if (value.text.empty()) given.refuse("a list such as 2,0 or 1:3");
}

}  // namespace voxmill::internal::ops
