#include "exec/guards.hpp"

#include "backend/field_tools.hpp"

namespace voxmill::internal::exec {

Index count_not_finite(Device& device, const Channels& channels) {
  Index count = 0;
  for (const ConstField& channel : channels) count += count_not_finite(device, channel);
  return count;
}

void check_conversion(Index clipped, std::string_view name) {
  if (clipped == 0) return;
  if (name != "input")
    throw Error("--{} holds values too large for float32. Scale it down first", name);
  throw Error(
      "the input holds values too large for float32, in which all computing is done. Scale it down "
      "first");
}

bool check_input(Device& device, const Item& item, const Footprint& footprint, bool is_tile) {
  const Index count = count_not_finite(device, item.channels);
  if (count > 0 && footprint.needs_finite_input) {
    throw Error(
        "the input holds NaN or infinity in {}{} of its voxels (time point {}, channel {}), which "
        "would spoil the result. Use --replace-nan VALUE",
        is_tile ? "at least " : "", count, item.time_point, item.first_channel);
  }
  return count == 0;
}

void check_other_input(Device& device, ConstField field, std::string_view name, bool is_part) {
  if (const Index count = count_not_finite(device, field); count > 0) {
    throw Error(
        "--{} holds NaN or infinity in {}{} of its voxels. Replace them first, with 'voxmill "
        "convert "
        "--replace-nan VALUE'",
        name, is_part ? "at least " : "", count);
  }
}

void check_result(Device& device, const Channels& result) {
  if (const Index count = count_not_finite(device, result); count > 0) {
    throw Error("the result overflowed float32 in {} voxels. Scale the input down and try again",
                count);
  }
}

}  // namespace voxmill::internal::exec
