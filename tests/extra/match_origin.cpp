#include "ops/declaration.hpp"

namespace voxmill::internal::ops {
namespace {

struct MatchOrigin {
  static constexpr auto name = "match-origin";
  static constexpr auto summary = "Find the shift between two volumes' first voxels";
  static constexpr auto example = "--fixed atlas.nrrd";
  static Traits traits() { return {.family = Family::measurement, .gives = ValueKind::transform}; }

  VolumeArgument fixed;

  void parameters(auto& visit) { visit("fixed", fixed, "The volume that stays", required()); }

  Results compute(const Volume& input, Monitor&) const {
    Transform shift;
    for (std::size_t i = 0; i < 3; ++i)
      shift.series[0].affine.offset.at(i) =
          input.geometry().origin.at(i) - fixed->geometry().origin.at(i);
    return {{shift}};
  }
};

}  // namespace

OperationType match_origin_operation() { return declare<MatchOrigin>(); }

}  // namespace voxmill::internal::ops
