#include "cli/gather.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "io/byte_source.hpp"
#include "io/errors.hpp"
#include "io/format.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"
#include "io/value_files.hpp"

namespace voxmill::internal::cli {
namespace {

namespace fs = std::filesystem;

std::string text_of(const fs::path& path) {
  std::string text;
  naming_errors("read", path, [&] {
    InputFile file(path);
    text = file.text(0, file.size());
  });
  return text;
}

// Between the separators that are not within quotes. The pieces keep their quotes.
std::vector<std::string_view> pieces_of(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  bool is_quoted = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') is_quoted = !is_quoted;
    if (text[i] != separator || is_quoted) continue;
    pieces.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  if (start < text.size() || separator == ',') pieces.push_back(text.substr(start));
  return pieces;
}

// Files may differ in their columns, as in their channels' names. A cell that one lacks stays
// empty.
std::string joined(const std::vector<const FileSet*>& files, std::size_t destination) {
  const bool has_series =
      std::ranges::any_of(files, [](const FileSet* file) { return file->series.has_value(); });
  std::vector<std::string> texts;
  std::vector<std::string> names;
  std::map<std::string, std::size_t, std::less<>> places;
  for (const FileSet* file : files) {
    const std::vector<std::string_view> lines =
        pieces_of(texts.emplace_back(text_of(file->destinations.at(destination).path)), '\n');
    if (lines.empty()) continue;
    for (const std::string_view name : pieces_of(lines[0], ',')) {
      if (places.emplace(name, names.size()).second) names.emplace_back(name);
    }
  }
  std::string all = fmt::format("file,{}{}\n", has_series ? "series," : "", fmt::join(names, ","));
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::vector<std::string_view> lines = pieces_of(texts[i], '\n');
    if (lines.empty()) continue;
    std::string start = csv_field(files[i]->input.native());
    if (has_series) start += fmt::format(",{}", files[i]->series.value_or(0));
    const std::vector<std::string_view> own = pieces_of(lines[0], ',');
    for (const std::string_view line : std::span(lines).subspan(1)) {
      std::vector<std::string_view> cells = pieces_of(line, ',');
      cells.resize(own.size());
      std::vector<std::string_view> row(names.size());
      for (std::size_t column = 0; column < own.size(); ++column)
        row[places.find(own[column])->second] = cells[column];
      all += fmt::format("{},{}\n", start, fmt::join(row, ","));
    }
  }
  return all;
}

bool has_all_lines_of(std::string_view text, const fs::path& older) {
  if (!fs::is_regular_file(older)) return false;
  const std::vector<std::string_view> own = pieces_of(text, '\n');
  const std::set<std::string_view> lines(own.begin(), own.end());
  const std::string before = text_of(older);
  return std::ranges::all_of(pieces_of(before, '\n'),
                             [&](std::string_view line) { return lines.contains(line); });
}

}  // namespace

GatheredTables::GatheredTables(const fs::path& path, const Program& program,
                               const FileSet& any_file) {
  const auto is_csv = [](const fs::path& name) {
    return !matching_extension(name, ".csv").empty();
  };
  if (!is_csv(path)) throw UsageError("--gather must end in .csv, not '{}'", path.native());
  const std::size_t stem = without_extension(without_slash(any_file.output()).filename()).size();
  for (std::size_t i = 0; const auto& [step, output, own] : any_file.destinations) {
    if (program[step].type->kind_of(output) == ValueKind::table && is_csv(own))
      paths_[i] =
          path.parent_path() / (path.stem().native() + own.filename().native().substr(stem));
    ++i;
  }
  if (paths_.empty())
    throw UsageError(
        "--gather joins tables in CSV, and this recipe saves none. Add a step such as measure");
  paths_.rbegin()->second = path;
}

std::vector<fs::path> GatheredTables::paths() const {
  std::vector<fs::path> all;
  all.reserve(paths_.size());
  for (const auto& [destination, path] : paths_) all.push_back(path);
  return all;
}

void GatheredTables::write(const std::vector<const FileSet*>& files,
                           const WriteOptions& options) const {
  for (const auto& [destination, path] : paths_) {
    const std::string text = joined(files, destination);
    write_text(
        path, text,
        {.overwrite = options.overwrite || has_all_lines_of(text, path), .spared = options.spared});
  }
}

}  // namespace voxmill::internal::cli
