#include "cli/run_report.hpp"

#include <algorithm>
#include <fstream>

#include "base/text.hpp"
#include "io/json_output.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::cli {
namespace {

constexpr int report_version = 1;

bool is_report(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  // Only the top is kept, since a copy of deep JSON would overflow the stack.
  const auto is_top = [](int depth, JsonValue::parse_event_t, JsonValue&) { return depth < 2; };
  const JsonValue json = JsonValue::parse(std::ifstream(path), is_top, false);
  return json.contains("version") && json.contains("seconds") && json.contains("items");
}

bool is_interrupt(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Cancelled&) {
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

std::string failure_text(const std::exception_ptr& failure, const std::filesystem::path& file) {
  std::string text;
  try {
    std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    text = "not enough memory. Close other programs, or lower --memory";
  } catch (const std::exception& error) {
    text = error.what();
  }
  const bool named = text.find("'" + file.native() + "'") != std::string::npos;
  return named ? text : fmt::format("{}: {}", file.native(), text);
}

void RunReport::check(const std::filesystem::path& path, const WriteOptions& options) {
  check_writable(path,
                 {.overwrite = options.overwrite || is_report(path), .spared = options.spared});
}

void RunReport::add(Index file, const Outcome& outcome) {
  if (outcome.failure && is_interrupt(outcome.failure)) return;
  JsonValue item{{"outcome", outcome.skipped ? "skipped" : "done"}};
  if (outcome.failure) {
    const std::string text = failure_text(outcome.failure, files_[file].input);
    terminal_.error(text);
    item = {{"outcome", "failed"}, {"error", text}};
  } else if (!outcome.skipped) {
    item.update({{"device", outcome.device},
                 {"tiles", outcome.tiles},
                 {"peak_memory", outcome.peak_memory.count()},
                 {"seconds",
                  {{"read", outcome.read_seconds},
                   {"compute", outcome.compute_seconds},
                   {"write", outcome.write_seconds}}}});
  }
  lines_ += json_text({file, item}) + "\n";
}

Index RunReport::conclude(Team& team, const std::optional<std::string>& path, double seconds) {
  const std::vector<std::string> said = team.exchange(lines_);
  if (!team.leads()) return 0;
  JsonValue items;
  for (const FileSet& file : files_) {
    items.push_back({{"input", bytes_as_text(file.input.native())},
                     {"output", bytes_as_text(file.output().native())},
                     {"outcome", "interrupted"}});
    for (const Destination& saved :
         std::span(file.destinations).first(file.destinations.size() - 1))
      items.back()["saved"].push_back(bytes_as_text(saved.path.native()));
  }
  for (std::size_t rank = 0; rank < said.size(); ++rank) {
    for (const std::string_view line : split(said[rank], '\n')) {
      if (line.empty()) continue;
      const JsonValue entry = JsonValue::parse(line);
      JsonValue& item = items.at(entry.at(0).get<std::size_t>());
      item["rank"] = rank;
      item.update(entry.at(1));
    }
  }
  for (std::size_t file = 0; file < files_.size(); ++file) {
    const JsonValue& outcome = items.at(file).at("outcome");
    if (outcome == "done" || outcome == "skipped") finished_.push_back(&files_[file]);
  }
  if (path) {
    const JsonValue report{{"version", report_version}, {"seconds", seconds}, {"items", items}};
    write_text(*path, json_text(report, 1) + "\n", {.overwrite = true});
  }
  const auto count = [&](std::string_view outcome) {
    return std::ranges::count_if(
        items, [&](const JsonValue& item) { return item.at("outcome") == outcome; });
  };
  if (count("interrupted") > 0) throw Cancelled();
  terminal_.notice(fmt::format("{} done, {} finished already, {} failed", count("done"),
                               count("skipped"), count("failed")));
  return count("failed");
}

}  // namespace voxmill::internal::cli
