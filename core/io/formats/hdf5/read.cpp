// Any dataset of numbers with two to five axes is a series.

#include <fmt/ranges.h>

#include <algorithm>

#include "io/acquisition_note.hpp"
#include "io/calibration.hpp"
#include "io/formats/hdf5/layouts.hpp"

namespace voxmill::internal::io {
namespace {

// As ilastik, h5py or others name them; "" if none does.
std::string stated_axes(const Hdf5Node& dataset) {
  std::string tags;
  for (const Json& axis : Json::parse(dataset.text("axistags"))["axes"].items())
    tags += axis["key"].text();
  for (const std::string& text : {tags, dataset.text("DIMENSION_LABELS"), dataset.text("axes")}) {
    const std::string axes = to_lower(text);
    const auto is_known = [&](char axis) {
      return axis_letters.find(axis) != std::string_view::npos &&
             std::ranges::count(axes, axis) == 1;
    };
    if (axes.size() == dataset.sides().size() && std::ranges::all_of(axes, is_known)) return axes;
  }
  return "";
}

WorldVector vector_in(const Json& list) {
  WorldVector vector{};
  const std::vector<Json> values = list.items();
  for (std::size_t i = 0; i < 3 && values.size() == 3; ++i)
    vector.at(i) = values[i].real().value_or(0);
  return vector;
}

void apply_own_note(const Json& note, Geometry& geometry) {
  const WorldVector spacing = vector_in(note["spacing"]);
  geometry.spacing = {spacing[0], spacing[1], spacing[2]};
  geometry.unit = canonical_unit(note["unit"].text());
  geometry.origin = vector_in(note["origin"]);
  if (const auto along = note["directions"].items(); along.size() == 3)
    geometry.directions = {vector_in(along[0]), vector_in(along[1]), vector_in(along[2])};
  for (const Json& name : note["channel_names"].items())
    geometry.channel_names.push_back(name.text());
  geometry.vector_field = note["vector_field"].text() == "true";
  geometry.seconds_per_time_point = note["seconds_per_time_point"].real();
  apply_acquisition_note(note, geometry);
}

Geometry geometry_of(const Hdf5Node& dataset, const std::string& axes) {
  Geometry geometry{shape_from(dataset.sides(), axes)};
  if (const Json note = Json::parse(dataset.text(geometry_attribute))) {
    apply_own_note(note, geometry);
    return geometry;
  }
  const std::vector<double> sizes = dataset.numbers("element_size_um");
  for (Index i = 0; i < std::ssize(sizes) && (sizes.size() == 2 || sizes.size() == 3); ++i)
    set_spacing(geometry, static_cast<int>(i + 3 - std::ssize(sizes)), sizes[i], "um");
  return geometry;
}

// A block of the user's may come first, as in MATLAB's files.
bool recognises(const Input& input) {
  return std::ranges::any_of(std::array<std::size_t, 4>{0, 512, 1024, 2048},
                             [&](std::size_t offset) {
                               return input.start.size() > offset &&
                                      input.start.compare(offset, 8, "\x89HDF\r\n\x1A\n") == 0;
                             });
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  const Hdf5Node root(input.path);
  if (root["DataSet/ResolutionLevel 0"]) return open_imaris(root, input);
  if (root["s00/resolutions"]) {
    const auto xml = std::filesystem::path(input.path).replace_extension(".xml");
    if (!exists(xml))
      throw Error(
          "it holds the voxels of a BigDataViewer dataset. Open the .xml file that describes it");
    return open_big_data_viewer(input.files.emplace_back(xml), input);
  }
  std::vector<std::string> paths;
  std::vector<std::string> descriptions;
  for (const std::string& path : root.paths()) {
    input.monitor.throw_if_cancelled();
    const Hdf5Node node = root[path];
    const std::vector<Index> sides = node.sides();
    const auto dtype = node.dtype();
    if (!dtype || sides.size() < 2) continue;
    paths.push_back(path);
    descriptions.push_back(
        fmt::format("{} {} {:?}", fmt::join(sides, " x "), name_of(*dtype), path));
  }
  if (paths.empty())
    throw Error("it holds no dataset of integers or real numbers with two or more axes");
  const Hdf5Node dataset =
      root[paths[choose_series(descriptions, "it holds several datasets", input.options)]];
  input.files.push_back(dataset.file());
  std::string axes = stated_axes(dataset);
  if (axes.empty()) {
    axes = default_axes(dataset.sides().size());
    if (axes.size() > 3 && input.options.axes.empty())
      input.monitor.notice(fmt::format(
          "'{}' does not name its axes, so they are taken for {}; --axes says otherwise",
          input.path.native(), axes));
  }
  if (!dataset.numbers("scale_factor").empty() || !dataset.numbers("add_offset").empty())
    input.monitor.warning(
        fmt::format("'{}' has a scale_factor or an add_offset, which is not applied; 'voxmill "
                    "arithmetic' can do that",
                    input.path.native()));
  return open_dataset(dataset, {.format = "hdf5",
                                .geometry = geometry_of(dataset, axes),
                                .axes = axes,
                                .series = std::ssize(paths)});
}

}  // namespace

extern constexpr InputFormat hdf5_input{"HDF5, Imaris", ".h5 .hdf5 .hdf .ims", recognises, open};

}  // namespace voxmill::internal::io
