#include "io/placing.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/text.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

constexpr char unnamed = '?';
constexpr char series_axis = 's';
// Alone, these could stand for a section or a plane too.
constexpr char perhaps_series = 'p';

char axis_called(std::string_view word) {
  constexpr std::array<std::pair<char, std::string_view>, 5> axes{
      {{'t', "t tp tm time timepoint"},
       {'c', "c ch chn channel w"},
       {'z', "z zs slice plane"},
       {series_axis, "pos position series scene tile well"},
       {perhaps_series, "s p m f xy"}}};
  for (const auto& [axis, spellings] : axes) {
    if (std::ranges::count(words_of(spellings), word) > 0) return axis;
  }
  return unnamed;
}

// A file's name, as the words and the numbers in it.
struct Name {
  std::string words;
  std::vector<double> numbers;
  // For each number, what the letters before it call it.
  std::string axes;

  explicit Name(const fs::path& file) {
    const std::string stem = to_lower(
        (matching_extension(file, ".tif .tiff .png").empty() ? file.filename() : file.stem())
            .native());
    for (std::string_view rest = stem; !rest.empty();) {
      const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
      if (!digits.empty()) {
        numbers.push_back(parse_real(digits).value_or(0));
        const std::string_view before =
            std::string_view(words).substr(0, words.size() - (words.ends_with('=') ? 1 : 0));
        axes +=
            axis_called(before.substr(before.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1));
      }
      words += digits.empty() ? rest.front() : '#';
      rest.remove_prefix(std::max<std::size_t>(digits.size(), 1));
    }
    // Micro-Manager 1.4 writes img_TIME_CHANNEL_SLICE.
    if (stem.find('_', 4) == 13 && words.starts_with("img_#_") && words.ends_with("_#")) {
      axes.front() = 't';
      axes.back() = 'z';
    }
  }
};

// The places of the numbers that differ among names with the same words. None if the words differ.
std::vector<std::size_t> varying_numbers(const std::vector<Name>& names) {
  std::set<std::size_t> varying;
  for (const Name& name : names) {
    if (name.words != names.front().words || name.numbers.size() != names.front().numbers.size())
      return {};
    for (std::size_t i = 0; i < name.numbers.size(); ++i) {
      if (name.numbers[i] != names.front().numbers[i]) varying.insert(i);
    }
  }
  return {varying.begin(), varying.end()};
}

// Of numbers in ascending order, each with a file that bears it.
void check_steps(const std::vector<std::pair<double, fs::path>>& numbered, const Input& input) {
  const auto step_to = [&](std::size_t i) { return numbered[i].first - numbered[i - 1].first; };
  std::map<double, std::size_t> steps;
  for (std::size_t i = 1; i < numbered.size(); ++i) ++steps[step_to(i)];
  if (steps.size() <= 1) return;
  const auto [usual, times] =
      *std::ranges::max_element(steps, {}, [](const auto& step) { return step.second; });
  std::size_t odd = 1;
  while (step_to(odd) == usual) ++odd;
  const std::string cause = fmt::format(
      "slices seem to be missing or repeated between '{}' and '{}'",
      numbered[odd - 1].second.filename().native(), numbered[odd].second.filename().native());
  // Without a usual step, the numbers may be no more than labels.
  const bool regular = times * 2 >= numbered.size();
  if (regular && !input.options.allow_gaps && !input.options.spacing)
    throw Error("{}. Add --allow-gaps to stack the files as they are", cause);
  input.monitor.warning(cause + "; the files are stacked as they are, as with --allow-gaps");
}

// Files that belong together hold the same, and have names that differ only in their numbers.
Selection select_files(const std::vector<fs::path>& files, const std::vector<Name>& names,
                       const std::vector<std::string>& kinds, const ReadOptions& options) {
  std::set<std::string> patterns;
  for (const Name& name : names) patterns.insert(name.words);
  std::vector<std::string> keys = kinds;
  const std::vector<std::size_t> varying =
      options.shape.empty() ? varying_numbers(names) : std::vector<std::size_t>();
  for (std::size_t i = 0; i < files.size() && patterns.size() < files.size() &&
                          (!options.allow_gaps || options.series);
       ++i) {
    keys[i] += names[i].words;
    for (const std::size_t place : varying) {
      const char axis = names[i].axes[place];
      if (axis == series_axis || (axis == perhaps_series && varying.size() > 1))
        keys[i] += fmt::format(" {}", names[i].numbers[place]);
    }
  }
  const bool one_kind = std::ranges::count(kinds, kinds.front()) == std::ssize(kinds);
  return select_series(keys,
                       one_kind
                           ? "its files are named as several series (--allow-gaps stacks them all)"
                           : "its slices differ in size or type",
                       options, [&](std::size_t first, std::size_t count) {
                         return fmt::format("{} of {}, from '{}' on", counted(count, "file"),
                                            kinds[first], files[first].filename().native());
                       });
}

// The axis of each number that varies; "" unless the names settle them. One may be left over for z.
std::string named_axes(const Name& name, const std::vector<std::size_t>& varying,
                       std::string_view free_axes) {
  std::string axes;
  for (const std::size_t place : varying) axes += name.axes[place];
  if (axes.size() > 1) std::ranges::replace(axes, unnamed, 'z');
  const auto is_settled = [&](char axis) {
    return free_axes.find(axis) != std::string_view::npos && std::ranges::count(axes, axis) == 1;
  };
  return axes != "z" && std::ranges::all_of(axes, is_settled) ? axes : "";
}

}  // namespace

Placing place_on_grid(const std::vector<Place>& places, const Input& input) {
  Placing placing{{}, std::vector<std::size_t>(places.size())};
  std::iota(placing.order.begin(), placing.order.end(), 0);
  std::ranges::stable_sort(placing.order, {}, [&](std::size_t i) { return places[i]; });
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::set<double> values;
    for (const Place& place : places) values.insert(place[axis]);
    placing.counts[axis] = std::ssize(values);
  }
  auto& [times, channels, slices] = placing.counts;
  const bool repeats = std::ranges::adjacent_find(placing.order, {}, [&](std::size_t i) {
                         return places[i];
                       }) != placing.order.end();
  const Index all = checked_product({times, channels, slices});
  if (!repeats && all == std::ssize(places)) return placing;
  const Index whole = all - channels * slices;
  if (repeats || whole == 0 || whole >= std::ssize(places) ||
      places[placing.order[whole - 1]][0] == places[placing.order[whole]][0]) {
    throw Error(
        "its {} planes do not fill {} time points of {} channels and {} slices once each. To read "
        "them in their order, give --shape",
        places.size(), times, channels, slices);
  }
  input.monitor.warning(fmt::format("the last time point of '{}' is incomplete, and is left out",
                                    input.path.native()));
  --times;
  placing.order.resize(whole);
  return placing;
}

FileSeries arrange_files(const std::vector<fs::path>& all_files,
                         const std::vector<std::string>& kinds, std::string_view free_axes,
                         const Input& input) {
  const std::vector<Name> all_names(all_files.begin(), all_files.end());
  const Selection selection = select_files(all_files, all_names, kinds, input.options);
  const std::vector<fs::path> files = selection.of(all_files);
  const std::vector<Name> names = selection.of(all_names);
  const std::vector<std::size_t> varying = varying_numbers(names);
  const std::string axes =
      input.options.shape.empty() ? named_axes(names.front(), varying, free_axes) : "";
  if (axes.empty() && varying.size() > 1 && input.options.shape.empty()) {
    input.monitor.warning(
        fmt::format("several numbers change from '{}' to '{}', and the files are read as slices in "
                    "that order; --shape with --axes arranges them otherwise",
                    files.front().filename().native(), files.back().filename().native()));
  }
  std::vector<Place> places(files.size());
  for (std::size_t i = 0; i < varying.size() && (varying.size() == 1 || !axes.empty()); ++i) {
    std::vector<std::pair<double, fs::path>> numbered;
    for (std::size_t file = 0; file < files.size(); ++file) {
      numbered.emplace_back(names[file].numbers[varying[i]], files[file]);
      if (!axes.empty()) places[file].at(axis_letters.find(axes[i])) = numbered.back().first;
    }
    if (!axes.empty()) {
      const std::map<double, fs::path> distinct(numbered.begin(), numbered.end());
      numbered.assign(distinct.begin(), distinct.end());
    }
    // Channels are often numbered by their wavelengths.
    if (axes.empty() || axes[i] != 'c') check_steps(numbered, input);
  }
  if (axes.empty()) return {selection.members, std::nullopt, selection.series};
  const Placing placing = place_on_grid(places, input);
  if (input.options.axes.empty() && axes.size() == 1 &&
      free_axes.find('z') != std::string_view::npos) {
    input.monitor.notice(fmt::format(
        "the files in '{}' are read as {}, as their names say; --axes zyx takes them for slices",
        input.path.native(), axes == "t" ? "time points" : "channels"));
  }
  return {Selection{placing.order}.of(selection.members), placing.counts, selection.series};
}

}  // namespace voxmill::internal::io
