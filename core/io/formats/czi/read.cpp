// Zeiss CZI. Each scene is a series, with its tiles laid at their positions.

#include <algorithm>
#include <set>

#include "io/calibration.hpp"
#include "io/format.hpp"
#include "io/formats/czi/directory.hpp"
#include "io/formats/foreign.hpp"
#include "io/formats/tiff/ome_model.hpp"

namespace voxmill::internal::io {
namespace {

// A volume may be at most this many times as large as its subblocks together.
constexpr double most_emptiness = 1e4;

// The subblocks of one series, and where they go.
struct Scene {
  std::vector<CziSubblock> subblocks;
  // The file's numbers of its channels.
  std::vector<Index> channels;
  Index5 corner{};
  Index5 sides{};

  void measure() {
    std::set<Index> used;
    Index5 end = corner = subblocks[0].region.start;
    for (const CziSubblock& subblock : subblocks) {
      if (subblock.region.size[axis_c] > 1)
        refuse_variant("CZI with several channels in a subblock");
      used.insert(subblock.region.start[axis_c]);
      for (const std::size_t axis : memory_order) {
        corner[axis] = std::min(corner[axis], subblock.region.start[axis]);
        end[axis] = std::max(end[axis], subblock.region.end(axis));
      }
    }
    channels.assign(used.begin(), used.end());
    for (const std::size_t axis : memory_order) sides[axis] = end[axis] - corner[axis];
    sides[axis_c] = std::ssize(channels) * colours();
  }

  // The fourth sample is only an opacity.
  Index colours() const { return std::min<Index>(subblocks[0].type.samples, 3); }

  Region place_of(const CziSubblock& subblock) const {
    Region region = subblock.region;
    for (const std::size_t axis : memory_order) region.start[axis] -= corner[axis];
    region.start[axis_c] =
        (std::ranges::lower_bound(channels, subblock.region.start[axis_c]) - channels.begin()) *
        colours();
    region.size[axis_c] = colours();
    return region;
  }
};

// Channels of different types cannot be one volume.
std::vector<Scene> scenes_of(const std::vector<CziSubblock>& subblocks) {
  std::map<std::pair<std::array<Index, 6>, std::int32_t>, Scene> by_key;
  for (const CziSubblock& subblock : subblocks)
    by_key[{subblock.series, subblock.type.code}].subblocks.push_back(subblock);
  std::vector<Scene> scenes;
  for (auto& [key, scene] : by_key) scenes.emplace_back(std::move(scene)).measure();
  return scenes;
}

std::vector<std::string> describe(const std::vector<Scene>& scenes, const Xml& dimensions) {
  std::map<std::string, std::string> names;
  for (const Xml& scene : dimensions.all("S/Scenes/Scene"))
    names[scene.text("Index")] = scene.text("Name");
  std::array<bool, 6> varies{};
  for (const Scene& scene : scenes) {
    for (std::size_t i = 0; i < varies.size(); ++i)
      varies[i] = varies[i] || scene.subblocks[0].series[i] != scenes[0].subblocks[0].series[i];
  }
  std::vector<std::string> lines;
  for (const Scene& scene : scenes) {
    const CziSubblock& first = scene.subblocks[0];
    std::string& line = lines.emplace_back(
        fmt::format("{} {}", to_string(shape_of(scene.sides)), name_of(first.type.dtype)));
    for (std::size_t i = 0; i < varies.size(); ++i) {
      if (varies[i]) line += fmt::format(", {} {}", czi_series_names.at(i), first.series[i]);
    }
    if (const std::string& name = names[fmt::to_string(first.series[0])]; !name.empty())
      line += fmt::format(" {:?}", name);
  }
  return lines;
}

std::optional<double> time_step(const Xml& positions) {
  const std::string list = positions["List/Offsets"].text();
  const auto offsets = words_of(list);
  if (offsets.size() < 2) return positions["Interval/Increment"].real();
  return to_digits(
      (parse_real(offsets.back()).value_or(0) - parse_real(offsets.front()).value_or(0)) /
          static_cast<double>(offsets.size() - 1),
      7);
}

void describe_channels(const Xml& metadata, const Scene& scene, Geometry& geometry) {
  const std::vector<Xml> described = metadata.all("Information/Image/Dimensions/Channels/Channel");
  const std::vector<Xml> shown = metadata.all("DisplaySetting/Channels/Channel");
  for (const Index number : scene.channels) {
    const auto pick = [&](const std::vector<Xml>& all) {
      return number >= 0 && number < std::ssize(all) ? all[number] : Xml();
    };
    const Xml channel = pick(described);
    geometry.acquisition.add_modality(
        ome_modality(channel["AcquisitionMode"].text(), channel["IlluminationType"].text()));
    geometry.channel_names.push_back(channel.text("Name", pick(shown).text("Name")));
    geometry.acquisition.channels.push_back(
        {channel["EmissionWavelength"].real(), channel["ExcitationWavelength"].real(),
         channel["PinholeSizeAiry"].real(), channel["PinholeSize"].real(),
         parse_colour(pick(shown)["Color"].text("", channel["Color"].text()))});
  }
  if (scene.colours() > 1) set_colour_components(geometry, {0xFF0000, 0x00FF00, 0x0000FF});
}

Geometry geometry_of(const Xml& metadata, const Scene& scene) {
  Geometry geometry{shape_from(scene.sides, axis_letters)};
  geometry.unit = "um";
  for (int axis = geometry.shape.z > 1 ? 0 : 1; axis < 3; ++axis) {
    const auto metres =
        metadata.with("Scaling/Items/Distance", "Id", std::string(1, "ZYX"[axis]))["Value"].real();
    geometry.spacing[axis] = convert_length(metres.value_or(0), "m", "um");
    geometry.origin[2 - axis] = static_cast<double>(scene.corner[axis_z + axis]) *
                                convert_length(metres.value_or(0), "m", "um");
  }
  const Xml image = metadata["Information/Image"];
  if (geometry.shape.t > 1)
    geometry.seconds_per_time_point = time_step(image["Dimensions/T/Positions"]);
  const Xml settings = image["ObjectiveSettings"];
  const std::vector<Xml> objectives = metadata.all("Information/Instrument/Objectives/Objective");
  const Xml objective = objectives.size() == 1
                            ? objectives[0]
                            : metadata.with("Information/Instrument/Objectives/Objective", "Id",
                                            settings["ObjectiveRef"].text("Id"));
  geometry.acquisition.na = objective["LensNA"].real();
  geometry.acquisition.immersion_index = parse_real(
      settings["RefractiveIndex"].text("", objective["ImmersionRefractiveIndex"].text()));
  describe_channels(metadata, scene, geometry);
  return geometry;
}

// Returns whether it is a mosaic.
bool check_cover(const Scene& scene, const Input& input) {
  std::set<std::array<Index, 3>> planes;
  double voxels = 0;
  Index plane_count = 0;
  for (const CziSubblock& subblock : scene.subblocks) {
    check_czi_compression(subblock);
    const auto& [start, size] = subblock.region;
    voxels += static_cast<double>(shape_from(size, axis_letters).count());
    if (planes.insert({start[axis_t], start[axis_c], start[axis_z]}).second)
      plane_count += size[axis_t] * size[axis_z];
  }
  if (static_cast<double>(shape_of(scene.sides).count()) > most_emptiness * voxels)
    throw Error("its tiles lie so far apart that they fill less than the limit of 1 in {} of {}",
                most_emptiness, to_string(shape_of(scene.sides)));
  const Index all = scene.sides[axis_t] * std::ssize(scene.channels) * scene.sides[axis_z];
  if (plane_count < all)
    input.monitor.warning(fmt::format("'{}' lacks {} of its {} planes, which are read as zeros",
                                      input.path.native(), all - plane_count, all));
  return planes.size() < scene.subblocks.size();
}

bool recognises(const Input& input) { return input.start.starts_with("ZISRAWFILE"); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (!recognises(input)) throw Error("it does not start as a CZI file does");
  const auto file = open_uncompressed(input.path);
  std::vector<Scene> scenes = scenes_of(read_czi_directory(*file));
  const std::string xml = read_czi_xml(*file);
  const Xml metadata = xml.empty() ? Xml() : Xml::parse(xml, "CZI metadata")["Metadata"];
  const Xml dimensions = metadata["Information/Image/Dimensions"];
  Scene& scene =
      scenes[choose_series(describe(scenes, dimensions), "it holds several scenes", input.options)];
  FileHeader header{.format = "czi",
                    .geometry = geometry_of(metadata, scene),
                    .stored = scene.subblocks[0].type.dtype,
                    .series = std::ssize(scenes)};
  const bool is_mosaic = check_cover(scene, input);
  if (const std::string shear = dimensions["Z/ZAxisShear"].text(); shear.starts_with("Shift"))
    input.monitor.notice(fmt::format(
        "'{}' is still skewed ({:?}), and is read as stored; 'voxmill deskew' straightens it",
        input.path.native(), shear));
  header.axes = axes_in_use(axis_letters, header.geometry.shape);
  // A tile is decoded for each piece that it reaches into, so a mosaic's pieces span several.
  Index5& chunk = header.traversal.chunk = scene.place_of(scene.subblocks[0]).size;
  for (const std::size_t axis : {axis_y, axis_x})
    chunk[axis] = std::min(chunk[axis] * (is_mosaic ? 4 : 1), scene.sides[axis]);
  if (scene.subblocks[0].compression == 0) chunk[axis_y] = 1;

  const auto first_time = [](const CziSubblock& one) { return one.region.start[axis_t]; };
  std::ranges::stable_sort(scene.subblocks, {}, [&](const CziSubblock& one) {
    return std::pair(first_time(one), one.tile);
  });
  Index longest = 1;
  for (const CziSubblock& one : scene.subblocks)
    longest = std::max(longest, one.region.size[axis_t]);
  const auto find = [=, scene = std::move(scene)](const Region& region) {
    const auto from = [&](Index t) {
      return std::ranges::lower_bound(scene.subblocks, scene.corner[axis_t] + t, {}, first_time);
    };
    std::vector<Brick> bricks;
    for (const CziSubblock& one :
         std::span(from(region.start[axis_t] - longest + 1), from(region.end(axis_t)))) {
      if (const Region place = scene.place_of(one); overlap(place, region).count() > 0)
        bricks.push_back(czi_brick(file, one, place));
    }
    return bricks;
  };
  return open_bricks(std::move(header), find, Overlap::later_on_top);
}

}  // namespace

extern constexpr InputFormat czi_input{"CZI", ".czi", recognises, open};

}  // namespace voxmill::internal::io
