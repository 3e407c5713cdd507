#include <fmt/ranges.h>

#include <cmath>

#include "ops/declaration.hpp"
#include "ops/measure/comparison.hpp"

namespace voxmill::internal::ops {
namespace {

std::vector<std::string> report_on(const Comparison& found) {
  const auto line = [](std::string_view label, std::optional<double> value,
                       std::string_view unit = "") {
    return value ? fmt::format("{:20}{:.7g}{}", label, *value, unit)
                 : fmt::format("{:20}undefined, as B is flat: give --data-range", label);
  };
  const std::string place =
      fmt::format(" at t,c,z,y,x = {}", fmt::join(found.max_difference_at, ","));
  return {line("RMSE", found.rmse), line("PSNR", found.psnr, " dB"), line("SSIM", found.ssim),
          line("largest difference", found.max_difference, found.max_difference > 0 ? place : ""),
          line("data range", found.data_range)};
}

struct Compare {
  static constexpr auto name = "compare";
  static constexpr auto summary =
      "Measure how far two volumes differ: RMSE, PSNR, SSIM, largest difference";
  static constexpr auto example = "--json";
  static Traits traits() {
    return {.family = Family::measurement,
            .gives = ValueKind::table,
            .gives_one_row = true,
            .input_name = "A",
            .input_help = "The volume to judge"};
  }

  VolumeArgument reference;
  std::optional<double> data_range;

  void parameters(auto& visit) {
    visit("reference", reference, "The reference, of the same shape", Terms{}.operand("B"));
    visit("data-range", data_range, "The span of values to which PSNR and SSIM refer",
          above(0).otherwise("the reference's highest value less its lowest"));
  }

  Results compute(const Volume& input, Monitor& monitor) const {
    const Comparison found = compare(input, *reference, data_range, monitor);
    const auto& at = found.max_difference_at;
    const Row row{{"rmse", found.rmse},
                  {"psnr", found.psnr.value_or(NAN)},
                  {"ssim", found.ssim.value_or(NAN)},
                  {"max_difference", found.max_difference},
                  {"max_difference_at", std::vector(at.begin(), at.end())},
                  {"data_range", found.data_range}};
    return {{Table::of(row)}, report_on(found)};
  }
};

}  // namespace

OperationType compare_operation() { return declare<Compare>(); }

}  // namespace voxmill::internal::ops
