#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/read_flags.hpp"
#include "cli/write_flags.hpp"
#include "io/reader.hpp"
#include "volume/statistics.hpp"

namespace voxmill::internal {
namespace {

using Json = nlohmann::ordered_json;

struct InfoFlags {
  bool json = false;

  void parameters(auto& visit) { visit("json", json, "Print JSON"); }
};

struct ConvertFlags {
  std::optional<DType> dtype;

  void parameters(auto& visit) {
    visit("dtype", dtype, "The type to write; integers are rounded and clipped",
          otherwise("the input's"));
  }
};

void run_info(const Call& call) {
  const ReadOptions options = call.flags<ReadFlags>().options();
  const FileHeader header = open_volume(call.operands[0], options, call.terminal)->header();
  const Statistics statistics =
      statistics_of(read_volume(call.operands[0], options, call.terminal));
  const Geometry& geometry = header.geometry;
  const Shape& shape = geometry.shape;
  const auto known = [](bool is_known, const Json& value) { return is_known ? value : Json(); };
  Json spacing;
  for (int axis = 0; axis < 3; ++axis)
    spacing.push_back(
        known(geometry.spacing[axis].has_value(), geometry.spacing[axis].value_or(0)));
  const Json info{{"format", header.format},
                  {"shape", {shape.t, shape.c, shape.z, shape.y, shape.x}},
                  {"dtype", name_of(header.stored)},
                  {"spacing", known(geometry.spacing != decltype(geometry.spacing){}, spacing)},
                  {"unit", known(!geometry.unit.empty(), geometry.unit)},
                  {"min", known(statistics.finite > 0, statistics.min)},
                  {"max", known(statistics.finite > 0, statistics.max)},
                  {"mean", known(statistics.finite > 0, statistics.mean())}};
  if (call.flags<InfoFlags>().json) {
    call.terminal.print(info.dump());
    return;
  }
  for (const auto& [key, value] : info.items())
    call.terminal.print(fmt::format("{:9}{}", key, value.dump()));
}

void run_convert(const Call& call) {
  const WriteOptions writing = call.flags<OverwriteFlag>().options();
  const std::optional<DType> dtype = call.flags<ConvertFlags>().dtype;
  check_output(call.operands[1], writing);
  Volume volume = read_volume(call.operands[0], call.flags<ReadFlags>().options(), call.terminal);
  if (dtype && *dtype != volume.dtype()) volume = converted(volume, *dtype, call.terminal);
  write_volume(call.operands[1], volume, writing, call.terminal);
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Print a file's shape, type, voxel size and range of values",
          .group = "Commands",
          .example = "stack.tif --json",
          .operands = {{"FILE", "The volume to describe"}},
          .parameters = flags_of<InfoFlags, ReadFlags>(),
          .run = run_info};
}

Command convert_command() {
  return {.name = "convert",
          .summary = "Write a volume in another format or type",
          .group = "Commands",
          .example = "stack.tif stack.npy --dtype float32",
          .operands = {{"IN", "The volume to read"},
                       {"OUT", "The file to write; its extension chooses the format"}},
          .parameters = flags_of<ConvertFlags, OverwriteFlag, ReadFlags>(),
          .run = run_convert};
}

}  // namespace voxmill::internal
