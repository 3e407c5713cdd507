#include <fmt/ranges.h>

#include <cmath>

#include "cli/commands.hpp"
#include "batch/flags/read_flags.hpp"
#include "ops/measure/comparison.hpp"

namespace voxmill::internal::cli {
namespace {

struct CompareFlags {
  std::optional<double> data_range;
  bool json = false;

  void parameters(auto& visit) {
    visit("data-range", data_range, "The span of values to which PSNR and SSIM refer",
          above(0).otherwise("B's highest value less its lowest"));
    visit("json", json, "Print JSON");
  }
};

std::string as_json(std::optional<double> value) {
  return value && std::isfinite(*value) ? fmt::format("{}", *value) : "null";
}

std::string as_text(std::optional<double> value, std::string_view unit = "") {
  return value ? fmt::format("{:.7g}{}", *value, unit)
               : "undefined, as B is flat: give --data-range";
}

void run_compare(const Call& call) {
  const auto flags = call.flags<CompareFlags>();
  const ReadOptions reading = call.flags<ReadFlags>().options();
  const Volume volume = read_volume(call.operands.at(0), reading, call.terminal);
  const Volume reference = read_volume(call.operands.at(1), reading, call.terminal);
  const Comparison found = compare(volume, reference, flags.data_range, call.terminal);
  const std::string place = fmt::format("{}", fmt::join(found.max_difference_at, ","));
  if (flags.json) {
    call.terminal.print(fmt::format(
        R"({{"rmse":{},"psnr":{},"ssim":{},"max_difference":{},"max_difference_at":[{}],)"
        R"("data_range":{}}})",
        as_json(found.rmse), as_json(found.psnr), as_json(found.ssim),
        as_json(found.max_difference), place, as_json(found.data_range)));
    return;
  }
  const auto line = [&](std::string_view label, const std::string& value) {
    call.terminal.print(fmt::format("{:20}{}", label, value));
  };
  line("RMSE", as_text(found.rmse));
  line("PSNR", as_text(found.psnr, " dB"));
  line("SSIM", as_text(found.ssim));
  line("largest difference",
       as_text(found.max_difference, found.max_difference > 0 ? " at t,c,z,y,x = " + place : ""));
  line("data range", as_text(found.data_range));
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .summary = "Measure how far two volumes differ: RMSE, PSNR, SSIM, largest difference",
          .group = "Commands",
          .example = "result.tif truth.tif --json",
          .operands = {{"A", "The volume to judge"}, {"B", "The reference, of the same shape"}},
          .parameters = flags_of<CompareFlags, ReadFlags>(),
          .run = run_compare};
}

}  // namespace voxmill::internal::cli
