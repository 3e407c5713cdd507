// BigDataViewer: XML that lists setups and time points, each of which is a stack in HDF5 or N5.
// Setups that differ only in their channel make one series.

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "io/bricks.hpp"
#include "io/calibration.hpp"
#include "io/folder.hpp"
#include "io/formats/hdf5/layouts.hpp"
#include "io/formats/zarr/array.hpp"
#include "io/xml.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

constexpr Index most_time_points = 1'000'000;

std::vector<double> numbers_in(const Xml& element) {
  std::vector<double> numbers;
  const std::string text = element.text();
  for (const std::string_view word : words_of(text))
    numbers.push_back(parse_real(word).value_or(0));
  return numbers;
}

// A pattern is a list such as "0-8:2,11".
std::vector<Index> time_points_of(const Xml& element) {
  const std::string pattern = element["first"]
                                  ? element["first"].text() + "-" + element["last"].text()
                                  : element["integerpattern"].text();
  std::vector<Index> times;
  for (const Xml& id : element.all("id")) times.push_back(id.count("", 0));
  for (const std::string_view part : split(pattern, ',')) {
    const auto range = split(part, ':');
    const auto ends = split(range.front(), '-');
    const Index step =
        std::clamp<Index>(range.size() > 1 ? parse_integer(range[1]).value_or(1) : 1, 1, INT32_MAX);
    const Index last = std::min<Index>(parse_integer(ends.back()).value_or(-1), INT32_MAX);
    for (Index t = parse_integer(ends.front()).value_or(0); t <= last; t += step) {
      if (std::ssize(times) == most_time_points)
        throw Error("it has more than the limit of {} time points", most_time_points);
      times.push_back(t);
    }
  }
  if (times.empty()) throw Error("its XML lists no time points");
  return times;
}

Selection select_setups(const std::vector<Xml>& setups, const ReadOptions& options) {
  std::vector<std::string> keys;
  std::map<std::string, Index> repeats;
  for (const Xml& setup : setups) {
    std::string key = fmt::format("{:?}", setup["size"].text());
    for (const Xml& attribute : setup["attributes"].children()) {
      if (attribute.name() != "channel" && to_lower(attribute.name()) != "displaysettings")
        key += fmt::format(", {} {:?}", attribute.name(), attribute.text());
    }
    const Index repeat = repeats[key + "/" + setup["attributes/channel"].text()]++;
    keys.push_back(key + (repeat > 0 ? fmt::format(", again {}", repeat) : ""));
  }
  return select_series(keys, "it holds several views", options,
                       [&](std::size_t first, std::size_t count) {
                         return fmt::format("{:?}, {} of {}", setups[first]["name"].text(),
                                            counted(count, "channel"), keys[first]);
                       });
}

// Opens one setup's stack of one time point at a level; null if there is none.
using StackOpener = std::function<std::unique_ptr<VolumeReader>(Index setup, Index t, Index level)>;

StackOpener opener_of(const Xml& root, const Input& input) {
  const Xml loader = root["SequenceDescription/ImageLoader"];
  const std::string format = loader.text("format");
  if (format != "bdv.hdf5" && format != "bdv.n5") {
    throw Error(
        "it is a BigDataViewer dataset with the loader {:?}, which Voxmill does not read. Open the "
        "files that it names, or resave it as HDF5 or N5 in Fiji",
        format);
  }
  const fs::path path =
      file_beside(input, (fs::path(root["BasePath"].text()) / loader[format.substr(4)].text())
                             .lexically_normal()
                             .native());
  if (format == "bdv.n5") {
    return [store = open_store(path)](Index setup, Index t,
                                      Index level) -> std::unique_ptr<VolumeReader> {
      const ZarrNode node(store, fmt::format("setup{}/timepoint{}/s{}", setup, t, level));
      return node.array ? open_zarr_array(node, "zyx", {}) : nullptr;
    };
  }
  for (const Xml& partition : loader.all("partition"))
    input.files.push_back(input.path.parent_path() / partition["path"].text());
  return
      [file = Hdf5Node(path)](Index setup, Index t, Index level) -> std::unique_ptr<VolumeReader> {
        const Hdf5Node cells = file[fmt::format("t{:05}/s{:02}/{}/cells", t, setup, level)];
        if (!cells) return nullptr;
        // Unless it names a type, it keeps uint16 as int16.
        const auto stated = parse_dtype(file[fmt::format("s{:02}", setup)].text("dataType"));
        const auto stored = cells.dtype() == DType::int16 ? stated.value_or(DType::uint16) : stated;
        return open_dataset(cells, {.geometry = {shape_from(cells.sides(), "zyx")}, .axes = "zyx"},
                            stored);
      };
}

void describe(const Xml& root, const std::vector<Xml>& setups, Geometry& geometry) {
  const Xml size = setups[0]["voxelSize"];
  const std::vector<double> sides = numbers_in(size["size"]);
  for (int axis = 2; axis >= 0 && sides.size() == 3; --axis)
    set_spacing(geometry, axis, sides[2 - axis], size["unit"].text());
  std::map<std::string, std::string> names;
  for (const Xml& channel :
       root.with("SequenceDescription/ViewSetups/Attributes", "name", "channel").children()) {
    // Without a name of its own, a channel is called by its number.
    if (channel["name"].text() != channel["id"].text())
      names[channel["id"].text()] = channel["name"].text();
  }
  for (const Xml& setup : setups)
    geometry.channel_names.push_back(names[setup["attributes/channel"].text()]);
}

bool recognises(const Input& input) { return input.start.find("<SpimData") != std::string::npos; }

std::unique_ptr<VolumeReader> open(const Input& input) {
  return open_big_data_viewer(input.path, input);
}

}  // namespace

std::unique_ptr<VolumeReader> open_big_data_viewer(const fs::path& xml, const Input& given) {
  const Input input{xml, given.options, given.monitor, given.files};
  InputFile file(input.path);
  const Xml root = Xml::parse(file.text(0, std::min(file.size(), largest_xml.count() + 1)), "XML");
  const std::vector<Xml> all = root.all("SequenceDescription/ViewSetups/ViewSetup");
  if (all.empty())
    throw Error(
        "it is XML, but not that of a BigDataViewer dataset. Open the image file that it goes "
        "with");
  const Selection selection = select_setups(all, input.options);
  const std::vector<Xml> setups = selection.of(all);
  std::vector<Index> ids(setups.size());
  std::ranges::transform(setups, ids.begin(),
                         [](const Xml& setup) { return setup["id"].count("", 0); });
  std::vector<Index> times = time_points_of(root["SequenceDescription/Timepoints"]);
  std::set<Index> missing;
  for (const Xml& view : root["SequenceDescription/MissingViews"].children()) {
    if (std::ranges::count(ids, view.count("setup", 0)) > 0)
      missing.insert(view.count("timepoint", 0));
  }
  if (const std::size_t count = std::erase_if(times, [&](Index t) { return missing.contains(t); });
      count > 0)
    input.monitor.warning(fmt::format("'{}' lacks views at {}, so those are left out",
                                      input.path.native(), counted(count, "time point")));
  if (times.empty()) throw Error("this view is missing at every time point");

  const StackOpener stack_at = opener_of(root, input);
  const auto open_level = [=](Index t, Index c, Index level) {
    auto reader = stack_at(ids.at(c), times.at(t), level);
    if (!reader)
      throw Error("it lacks the voxels of setup {} at time point {}. Copy or export it again",
                  ids.at(c), times.at(t));
    return reader;
  };
  Index levels = 1;
  while (levels < 64 && stack_at(ids[0], times[0], levels)) ++levels;
  const Index level = std::min(input.options.level, levels - 1);
  const Extent full = open_level(0, 0, 0)->header().geometry.shape.extent();
  Geometry geometry{
      shape_from(Index5{std::ssize(times), std::ssize(ids), full.z, full.y, full.x}, axis_letters)};
  describe(root, setups, geometry);
  FileHeader header = open_level(0, 0, level)->header();
  header.format = "bdv";
  header.geometry = coarsened(geometry, header.geometry.shape.extent());
  header.axes = axes_in_use(axis_letters, geometry.shape);
  header.levels = levels;
  header.series = selection.series;
  return open_stacks(std::move(header), [=](Index t, Index c) { return open_level(t, c, level); });
}

extern constexpr InputFormat bdv_input{"BigDataViewer", ".xml", recognises, open};

}  // namespace voxmill::internal::io
