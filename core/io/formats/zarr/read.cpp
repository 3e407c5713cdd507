#include <algorithm>

#include "base/text.hpp"
#include "io/acquisition_note.hpp"
#include "io/binary.hpp"
#include "io/calibration.hpp"
#include "io/format.hpp"
#include "io/formats/tiff/ome_model.hpp"
#include "io/formats/zarr/array.hpp"
#include "io/formats/zarr/n5.hpp"
#include "io/names.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_groups = 1'000'000;

struct Image {
  ZarrNode node;
  // Null for a bare array.
  Json multiscale;
};

// A server lists nothing, so there the metadata has to: that of a plate, a well or a set of images.
std::vector<std::string> members_of(const ZarrNode& group) {
  if (const auto listed = group.store->list(group.key, true)) return *listed;
  std::vector<std::string> names;
  for (const Json& list :
       {group.attributes["plate"]["wells"], group.attributes["well"]["images"]}) {
    for (const Json& member : list.items()) names.push_back(member["path"].text());
  }
  while (group.attributes["bioformats2raw.layout"] && !group.attributes["plate"] &&
         names.size() < most_groups && group.child(fmt::to_string(names.size())).exists)
    names.push_back(fmt::to_string(names.size()));
  return names;
}

// N5's groups need no file of their own.
void add_members(const ZarrNode& group, bool is_n5, std::vector<ZarrNode>& nodes,
                 const Monitor& monitor) {
  for (const std::string& name : members_of(group)) {
    monitor.throw_if_cancelled();
    if (nodes.size() == most_groups)
      throw Error("it has more than the limit of {} groups", most_groups);
    if (ZarrNode member = group.child(name); member.exists || is_n5)
      nodes.push_back(std::move(member));
  }
}

// A plate has its images three groups down.
std::vector<Image> find_images(const ZarrNode& root, const Monitor& monitor) {
  std::vector<Image> images;
  std::vector<ZarrNode> level{root};
  for (int depth = 0; depth <= 3; ++depth) {
    std::vector<ZarrNode> below;
    for (const ZarrNode& node : level) {
      const auto multiscales =
          root.is_n5 ? std::vector<Json>() : node.attributes["multiscales"].items();
      for (const Json& multiscale : multiscales) images.push_back({node, multiscale});
      if (!multiscales.empty()) continue;
      if (node.array || (root.is_n5 && node.child("s0").array)) {
        images.push_back({node, {}});
        continue;
      }
      if (depth < 3) add_members(node, root.is_n5, below, monitor);
    }
    level = std::move(below);
  }
  if (images.empty()) throw Error("the Zarr group holds no image or array");
  return images;
}

// By their names where those tell, then by their types, and otherwise by their number.
std::string axis_names(const std::vector<Json>& axes, std::size_t rank) {
  if (axes.size() != rank) return default_axes(rank);
  std::string letters(rank, '?');
  for (std::size_t i = 0; i < rank; ++i) {
    const std::string name = to_lower(axes[i].is_text() ? axes[i].text() : axes[i]["name"].text());
    const std::string type = axes[i]["type"].text();
    if (type == "time" || name == "time") {
      letters[i] = 't';
    } else if (type == "channel" || name == "channel") {
      letters[i] = 'c';
    } else if (name.size() == 1 && axis_letters.find(name) != std::string_view::npos) {
      letters[i] = name.front();
    }
  }
  for (std::size_t i = rank; i-- > 0;) {
    if (letters[i] != '?') continue;
    const std::string type = axes[i]["type"].text();
    const std::string_view wanted = type.empty() || type == "space" ? "xyzct" : "ct";
    if (const std::size_t free = wanted.find_first_not_of(letters); free != std::string_view::npos)
      letters[i] = wanted[free];
  }
  return letters;
}

// From indices to the world, along each of the array's axes.
struct Transform {
  std::vector<double> scale;
  std::vector<double> shift;
  bool scaled = false;

  explicit Transform(std::size_t rank) : scale(rank, 1), shift(rank, 0) {}

  void apply(const Json& step) {
    const std::string type = step["type"].text();
    if (type == "identity") return;
    const std::vector<Json> values = step[type].items();
    const auto is_number = [](const Json& value) { return value.real().has_value(); };
    if ((type != "scale" && type != "translation") || values.size() != scale.size() ||
        !std::ranges::all_of(values, is_number)) {
      throw Error(
          "its coordinate transformation {:?} is not a scale or a translation with a number for "
          "each axis",
          type.substr(0, 40));
    }
    scaled = scaled || type == "scale";
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = values[i].real().value_or(0);
      if (type == "scale") scale[i] *= value;
      shift[i] = type == "scale" ? shift[i] * value : shift[i] + value;
    }
  }
};

Geometry read_geometry(const Image& image, const Json& dataset, const ZarrLayout& layout) {
  Geometry geometry{layout.shape};
  Transform transform(layout.axes.size());
  for (const Json& owner : {dataset, image.multiscale}) {
    for (const Json& step : owner["coordinateTransformations"].items()) transform.apply(step);
  }
  std::vector<Json> axes = image.multiscale["axes"].items();
  axes.resize(layout.axes.size());
  for (int axis = 2; axis >= 0 && transform.scaled; --axis) {
    const std::size_t i = layout.axes.find("zyx"[axis]);
    if (i == std::string::npos) continue;
    const std::string unit = axes[i]["unit"].text();
    set_spacing(geometry, axis, transform.scale[i], unit);
    geometry.origin[2 - axis] = convert_length(transform.shift[i], unit, geometry.unit);
  }
  if (const std::size_t i = layout.axes.find('t'); i != std::string::npos && layout.shape.t > 1) {
    geometry.seconds_per_time_point = to_seconds(transform.scale[i], axes[i]["unit"].text());
  }
  for (const Json& channel : image.node.attributes["omero"]["channels"].items()) {
    geometry.channel_names.push_back(channel["label"].text());
    // Voxmill's note says which colours are the image's own.
    if (!image.node.note)
      geometry.acquisition.channels.push_back({.colour = parse_colour(channel["color"].text())});
  }
  geometry.labels = static_cast<bool>(image.node.attributes["image-label"]);
  apply_acquisition_note(image.node.note, geometry);
  return geometry;
}

// bioformats2raw keeps the optics as OME-XML beside its images.
void add_ome_optics(const ZarrNode& root, const Image& image, Geometry& geometry) {
  const auto number = parse_integer(image.node.key);
  if (!root.attributes["bioformats2raw.layout"] || !number) return;
  Scratch scratch;
  const auto bytes =
      root.store->fetch({"OME/METADATA.ome.xml", std::nullopt, largest_xml.count()}, scratch);
  if (!bytes) return;
  const Xml ome = Xml::parse(as_text(*bytes), "OME-XML");
  const std::vector<Xml> images = ome.all("Image");
  if (*number < 0 || *number >= std::ssize(images)) return;
  Geometry described{geometry.shape};
  describe_ome_optics(ome, images[*number], described);
  for (std::size_t c = 0; c < described.acquisition.channels.size(); ++c) {
    if (const auto own = geometry.acquisition.channel(static_cast<Index>(c)).colour)
      described.acquisition.channels[c].colour = own;
  }
  geometry.acquisition = described.acquisition;
}

void warn_if_empty(const ZarrNode& array, Monitor& monitor) {
  const auto names = array.store->list(array.key, false);
  if (names && std::ranges::all_of(*names, is_zarr_metadata))
    monitor.warning(
        fmt::format("'{}' holds no chunk, so all of it is read as its fill value. If that is "
                    "wrong, copy or export it again",
                    array.store->path_of(array.key).native()));
}

// File choosers cannot always pick a folder, so its metadata file stands for it.
bool recognises(const Input& input) {
  if (is_url(input.path)) return true;
  if (!input.is_folder) {
    return is_zarr_metadata(input.path.filename().native()) ||
           (input.start.starts_with("PK\3\4") && matching_extension(input.path, ".npz").empty());
  }
  return std::ranges::any_of(
      std::array{"zarr.json", ".zarray", ".zgroup", ".zattrs", "attributes.json"},
      [&](const char* name) { return fs::exists(input.path / name); });
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (!recognises(input)) throw Error("it is neither a folder nor a zip file, as a Zarr is");
  const bool is_part = !is_url(input.path) && is_zarr_metadata(input.path.filename().native());
  const ZarrNode root(open_store(is_part ? fs::absolute(input.path).parent_path() : input.path),
                      "");
  if (!root.exists)
    throw Error(
        "the server has no Zarr there, or does not allow reading it. Download a file of any other "
        "format first");
  const std::vector<Image> images = find_images(root, input.monitor);
  std::vector<std::string> descriptions;
  descriptions.reserve(images.size());
  for (const Image& image : images)
    descriptions.push_back(fmt::format("{} {}", image.node.key.empty() ? "." : image.node.key,
                                       image.multiscale["name"].text()));
  const Image& image =
      images[choose_series(descriptions, "it holds several images", input.options)];
  input.files.push_back(root.store->path_of(image.node.key));
  if (root.is_n5) return open_n5(image.node, {.series = std::ssize(images)}, input);

  const std::vector<Json> datasets =
      image.multiscale ? image.multiscale["datasets"].items() : std::vector<Json>(1);
  if (datasets.empty()) throw Error("its multiscales list no datasets");
  // A level that it lacks is reported by the caller.
  const Json& dataset =
      datasets[std::clamp<Index>(input.options.level, 0, std::ssize(datasets) - 1)];
  const ZarrNode node = dataset ? image.node.child(dataset["path"].text()) : image.node;
  if (!node.array)
    throw Error("its array '{}' is missing. Copy or export it again",
                root.store->path_of(node.key).native());
  input.files.push_back(root.store->path_of(node.key));
  warn_if_empty(node, input.monitor);
  Json names = image.multiscale["axes"];
  if (!names) names = node.array["dimension_names"];
  if (!names) names = node.attributes["_ARRAY_DIMENSIONS"];
  const std::size_t rank = node.array["shape"].items().size();
  if (names && names.items().size() != rank) {
    throw Error("its metadata names {} axes for an array of {}", names.items().size(), rank);
  }
  const ZarrLayout layout = parse_zarr_layout(node.array, axis_names(names.items(), rank));
  FileHeader header{.format = image.multiscale ? "ome-zarr" : "zarr",
                    .geometry = read_geometry(image, dataset, layout),
                    .levels = std::ssize(datasets),
                    .series = std::ssize(images)};
  add_ome_optics(root, image, header.geometry);
  return open_zarr_array(node, layout.axes, std::move(header));
}

}  // namespace

extern constexpr InputFormat zarr_input{
    "OME-Zarr, N5", ".zarr .zarr.zip .ome.zarr.zip .zip .ozx .n5", recognises, open};

}  // namespace voxmill::internal::io
