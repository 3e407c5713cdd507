#include "cli/run_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

#include "base/text.hpp"
#include "io/json.hpp"

namespace voxmill::internal {
namespace {

constexpr std::string_view report_start = R"({"version": 1, "seconds": )";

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
  std::string start(report_start.size(), '\0');
  if (std::filesystem::is_regular_file(path))
    std::ifstream(path).read(start.data(), std::ssize(start));
  check_writable(path, {.overwrite = options.overwrite || start == report_start});
}

void RunReport::add(Index file, const Outcome& outcome) {
  if (outcome.failure && is_interrupt(outcome.failure)) return;
  if (outcome.failure) {
    const std::string text = failure_text(outcome.failure, files_[file].input);
    terminal_.error(text);
    lines_ += fmt::format("{}\tfailed\t, \"error\": {}\n", file, json_quoted(text));
  } else if (outcome.skipped) {
    lines_ += fmt::format("{}\tskipped\t\n", file);
  } else {
    lines_ += fmt::format(
        "{}\tdone\t"
        R"(, "device": "{}", "tiles": {}, "peak_memory": {}, )"
        R"("seconds": {{"read": {:.4f}, "compute": {:.4f}, "write": {:.4f}}})"
        "\n",
        file, outcome.device, outcome.tiles, outcome.peak_memory.count(), outcome.read_seconds,
        outcome.compute_seconds, outcome.write_seconds);
  }
}

Index RunReport::conclude(Team& team, const std::optional<std::string>& path, double seconds) {
  const std::vector<std::string> said = team.exchange(lines_);
  if (!team.leads()) return 0;
  std::vector<std::string_view> outcomes(files_.size(), "interrupted");
  std::vector<std::string> items(files_.size());
  for (std::size_t rank = 0; rank < said.size(); ++rank) {
    for (const std::string_view line : split(said[rank], '\n')) {
      if (line.empty()) continue;
      const auto fields = split(line, '\t');
      const Index file = parse_integer(fields.at(0)).value_or(0);
      outcomes.at(file) = fields.at(1);
      items[file] = fmt::format(R"(, "rank": {}{})", rank, fields.size() > 2 ? fields[2] : "");
    }
  }
  if (path) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      items[i] = fmt::format(R"({{"input": {}, "output": {}, "outcome": "{}"{}}})",
                             json_quoted(files_[i].input.native()),
                             json_quoted(files_[i].output.native()), outcomes[i], items[i]);
    }
    write_text(*path,
               fmt::format("{}{:.4f}, \"items\": [\n {}]}}\n", report_start, seconds,
                           fmt::join(items, ",\n ")),
               {.overwrite = true});
  }
  const auto count = [&](std::string_view outcome) {
    return std::ranges::count(outcomes, outcome);
  };
  if (count("interrupted") > 0) throw Cancelled();
  terminal_.notice(fmt::format("{} done, {} finished already, {} failed", count("done"),
                               count("skipped"), count("failed")));
  return count("failed");
}

}  // namespace voxmill::internal
