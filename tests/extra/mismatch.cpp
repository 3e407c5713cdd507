#include "backend/loops.hpp"
#include "kernels/summary.hpp"
#include "ops/reduction.hpp"

namespace voxmill::internal::ops {
namespace {

struct Mismatch {
  static constexpr auto name = "mismatch";
  static constexpr auto summary = "Measure how each channel differs from another volume's";
  static constexpr auto example = "--against truth.tif";
  static Traits traits() { return {.family = Family::measurement, .gives = ValueKind::table}; }

  VolumeInput against;

  void parameters(auto& visit) { visit("against", against, "The volume to subtract", required()); }

  void check(const Geometry& input, Monitor&) const {
    if (against->shape.extent() != input.shape.extent())
      throw Error("--against must have the input's sides. Resample it first");
  }

  static Footprint footprint(const Geometry& input) {
    return {.output = input, .reach = Extent(), .needs_finite_input = true};
  }

  static std::unique_ptr<Runner> prepare(Device& device, const Geometry&, Monitor&) {
    const auto tally = [&device](const Item& item) {
      const auto own = [&](std::size_t input) { return item.channels[input].crop(item.core); };
      return reduce(device, item.core.extent, Deviations{own(0), own(1), 0});
    };
    return reduction(tally, [](const Moments& all) {
      const double mean = all.sum / static_cast<double>(all.count);
      return Table::of({{"voxels", all.count}, {"mean", mean}, {"highest", all.max}});
    });
  }
};

}  // namespace

OperationType mismatch_operation() { return declare<Mismatch>(); }

}  // namespace voxmill::internal::ops
