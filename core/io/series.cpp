#include "io/series.hpp"

#include <map>
#include "io/errors.hpp"

namespace voxmill::internal::io {

std::size_t choose_series(const std::vector<std::string>& descriptions, std::string_view cause,
                          const ReadOptions& options) {
  const Index count = std::ssize(descriptions);
  if (options.series && *options.series >= 0 && *options.series < count) return *options.series;
  if (!options.series && count == 1) return 0;
  constexpr Index most_listed = 50;
  std::string list;
  for (Index i = 0; i < std::min(count, most_listed); ++i) {
    list += fmt::format("\n  --series {}  {}", i, descriptions[i]);
  }
  if (count > most_listed) list += fmt::format("\n  and {} more", count - most_listed);
  if (options.series) throw UsageError("it has no series {}; it has:{}", *options.series, list);
  throw SeveralSeries(fmt::format("{}; choose one with --series:{}", cause, list),
                      descriptions.size());
}

Selection select_series(const std::vector<std::string>& keys, std::string_view cause,
                        const ReadOptions& options,
                        const std::function<std::string(std::size_t, std::size_t)>& describe) {
  std::map<std::string_view, std::size_t> numbers;
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t item = 0; item < keys.size(); ++item) {
    const auto [place, added] = numbers.emplace(keys[item], groups.size());
    if (added) groups.emplace_back();
    groups[place->second].push_back(item);
  }
  std::vector<std::string> descriptions;
  descriptions.reserve(groups.size());
  for (const auto& group : groups) descriptions.push_back(describe(group.front(), group.size()));
  return {groups[choose_series(descriptions, cause, options)], std::ssize(groups)};
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace voxmill::internal::io
