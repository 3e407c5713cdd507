// Imaris 5.5: a dataset for each level, time point and channel, which is padded to whole chunks.

#include <algorithm>
#include <chrono>
#include <cmath>

#include "io/bricks.hpp"
#include "io/calibration.hpp"
#include "io/formats/hdf5/layouts.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Index most_stacks = 1'000'000;

Index count_numbered(const Hdf5Node& group, std::string_view name) {
  Index count = 0;
  while (count <= most_stacks && group[fmt::format("{} {}", name, count)]) ++count;
  return count;
}

Extent extent_of(const Hdf5Node& stack) {
  const std::vector<Index> padded = stack["Data"].sides();
  if (padded.size() != 3) throw Error("it is an Imaris file without an image");
  Extent extent;
  for (int axis = 0; axis < 3; ++axis)
    extent[axis] =
        parse_integer(stack.text(std::string("ImageSize") + "ZYX"[axis])).value_or(padded[axis]);
  return extent;
}

// A number that a unit may follow.
std::optional<double> number(const Hdf5Node& group, const std::string& name) {
  const std::string text = group.text(name);
  const auto words = words_of(text);
  return words.empty() ? std::nullopt : parse_real(words[0]);
}

// From "2020-01-31 12:00:01.500".
double seconds_of(std::string text) {
  std::ranges::replace_if(text, [](char letter) { return letter == '-' || letter == ':'; }, ' ');
  std::vector<double> parts;
  for (const std::string_view word : words_of(text)) parts.push_back(parse_real(word).value_or(-1));
  if (parts.size() != 6 ||
      !std::ranges::all_of(parts, [](double part) { return part >= 0 && part < 10000; }))
    return NAN;
  const std::chrono::sys_days day(std::chrono::year(static_cast<int>(parts[0])) /
                                  static_cast<int>(parts[1]) / static_cast<int>(parts[2]));
  return static_cast<double>(day.time_since_epoch().count()) * 86400 + parts[3] * 3600 +
         parts[4] * 60 + parts[5];
}

std::optional<Modality> modality_called(const std::string& text) {
  constexpr auto words =
      std::to_array<std::pair<std::string_view, Modality>>({{"spinning", Modality::spinning_disk},
                                                            {"confocal", Modality::confocal},
                                                            {"photon", Modality::two_photon},
                                                            {"sheet", Modality::light_sheet},
                                                            {"wide", Modality::widefield},
                                                            {"bright", Modality::brightfield}});
  for (const auto& [word, modality] : words) {
    if (to_lower(text).find(word) != std::string::npos) return modality;
  }
  return std::nullopt;
}

void describe_channel(const Hdf5Node& channel, Geometry& geometry) {
  Acquisition& taken = geometry.acquisition;
  const std::string name = channel.text("Name");
  geometry.channel_names.push_back(name == "(name not specified)" ? "" : name);
  auto& own = taken.channels.emplace_back(number(channel, "LSMEmissionWavelength"),
                                          number(channel, "LSMExcitationWavelength"));
  const std::string colour = channel.text("Color");
  for (const std::string_view part : words_of(colour))
    own.colour =
        (own.colour.value_or(0) << 8 | (std::lround(255 * parse_real(part).value_or(0)) & 255)) &
        0xFFFFFF;
  if (!taken.na) taken.na = number(channel, "NumericalAperture");
  if (!taken.immersion_index) taken.immersion_index = number(channel, "RefractionIndexImmersion");
  taken.add_modality(modality_called(channel.text("MicroscopeMode")));
}

// The extents are those of the voxels' outer faces, at every level.
Geometry imaris_geometry(const Hdf5Node& info, const Shape& shape) {
  Geometry geometry{shape};
  const Hdf5Node image = info["Image"];
  geometry.unit = image.text("Unit").empty() ? "um" : canonical_unit(image.text("Unit"));
  for (int axis = 0; axis < 3; ++axis) {
    const auto low = number(image, fmt::format("ExtMin{}", 2 - axis));
    const auto high = number(image, fmt::format("ExtMax{}", 2 - axis));
    if (!low || !high) continue;
    const double step = to_digits((*high - *low) / static_cast<double>(shape.extent()[axis]), 9);
    if (axis > 0 || shape.z > 1) geometry.spacing[axis] = std::abs(step);
    geometry.origin[2 - axis] = *low + step / 2;
  }
  const Hdf5Node times = info["TimeInfo"];
  if (shape.t > 1) {
    const double duration = seconds_of(times.text(fmt::format("TimePoint{}", shape.t))) -
                            seconds_of(times.text("TimePoint1"));
    geometry.seconds_per_time_point = to_digits(duration / static_cast<double>(shape.t - 1), 5);
  }
  geometry.acquisition.na = number(image, "NumericalAperture");
  geometry.acquisition.modality = modality_called(image.text("MicroscopeMode"));
  for (Index c = 0; c < shape.c; ++c)
    describe_channel(info[fmt::format("Channel {}", c)], geometry);
  return geometry;
}

}  // namespace

std::unique_ptr<VolumeReader> open_imaris(const Hdf5Node& root, const Input& input) {
  std::vector<std::string> descriptions;
  const auto suffix_of = [](std::size_t series) {
    return series == 0 ? "" : fmt::to_string(series);
  };
  while (root["DataSet" + suffix_of(descriptions.size())])
    descriptions.push_back(fmt::format(
        "{:?}", root["DataSetInfo" + suffix_of(descriptions.size())]["Image"].text("Name")));
  const std::string suffix =
      suffix_of(choose_series(descriptions, "it holds several images", input.options));
  const Hdf5Node data = root["DataSet" + suffix];
  const Index levels = count_numbered(data, "ResolutionLevel");
  const Hdf5Node level =
      data[fmt::format("ResolutionLevel {}", std::min(input.options.level, levels - 1))];
  const auto stack = [level](Index t, Index c) {
    return level[fmt::format("TimePoint {}/Channel {}", t, c)];
  };
  const Extent extent = extent_of(stack(0, 0));
  const Shape shape = shape_from(
      Index5{count_numbered(level, "TimePoint"), count_numbered(level["TimePoint 0"], "Channel"),
             extent.z, extent.y, extent.x},
      axis_letters);
  if (shape.t * shape.c > most_stacks)
    throw Error("it has more than the limit of {} stacks", most_stacks);
  for (Index i = 0; i < shape.t * shape.c; ++i) {
    input.monitor.throw_if_cancelled();
    const Hdf5Node one = stack(i / shape.c, i % shape.c);
    if (!one)
      throw Error("it lacks channel {} of time point {}. Open it in Imaris and save it again",
                  i % shape.c, i / shape.c);
    if (one.file() != input.path) input.files.push_back(one.file());
  }
  const auto open = [=](Index t, Index c) {
    return open_dataset(stack(t, c)["Data"], {.geometry = {Shape::of(extent)}, .axes = "zyx"});
  };
  FileHeader header = open(0, 0)->header();
  header.format = "ims";
  header.geometry = imaris_geometry(root["DataSetInfo" + suffix], shape);
  header.axes = axes_in_use(axis_letters, shape);
  header.levels = levels;
  header.series = std::ssize(descriptions);
  return open_stacks(std::move(header), open);
}

}  // namespace voxmill::internal::io
