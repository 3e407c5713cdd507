#include <algorithm>

#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/folder.hpp"
#include "io/format.hpp"
#include "io/formats/zarr/array.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

struct Image {
  ZarrNode node;
  // Null for a bare array.
  Json multiscale;
};

bool is_node(const fs::path& folder) {
  return std::ranges::any_of(std::array{"zarr.json", ".zarray", ".zgroup", ".zattrs"},
                             [&](const char* name) { return fs::exists(folder / name); });
}

// A plate has its images three groups down.
std::vector<Image> find_images(const fs::path& root, const Monitor& monitor) {
  std::vector<Image> images;
  std::vector<fs::path> level{root};
  for (int depth = 0; depth <= 3; ++depth) {
    std::vector<fs::path> below;
    for (const fs::path& folder : level) {
      monitor.throw_if_cancelled();
      const ZarrNode node(folder);
      const auto multiscales = node.attributes["multiscales"].items();
      if (node.array) {
        images.push_back({node, {}});
      } else if (multiscales.empty()) {
        std::ranges::copy_if(folders_in(folder), std::back_inserter(below), is_node);
      } else {
        for (const Json& multiscale : multiscales) images.push_back({node, multiscale});
      }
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
  }
  return geometry;
}

class ZarrReader : public VolumeReader {
 public:
  ZarrReader(FileHeader header, const fs::path& folder, const ZarrLayout& layout)
      : VolumeReader(std::move(header)), array_(folder, layout) {}

  void read(const Block& target) override { array_.read(target); }

 private:
  ZarrArray array_;
};

// File choosers cannot always pick a folder, so its metadata file stands for it.
bool recognises(const Input& input) {
  if (input.is_folder) return is_node(input.path);
  const std::string name = input.path.filename();
  return name == "zarr.json" || name == ".zattrs" || name == ".zgroup" || name == ".zarray";
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (!recognises(input))
    throw Error("it is not a folder, as a Zarr is; if it is an archive, unpack it");
  const fs::path root = input.is_folder ? input.path : fs::absolute(input.path).parent_path();
  const std::vector<Image> images = find_images(root, input.monitor);
  std::vector<std::string> descriptions;
  descriptions.reserve(images.size());
  for (const Image& image : images) {
    descriptions.push_back(fmt::format("{} {}", image.node.folder.lexically_relative(root).native(),
                                       image.multiscale["name"].text()));
  }
  const Image& image =
      images[choose_series(descriptions, "it holds several images", input.options)];

  const std::vector<Json> datasets =
      image.multiscale ? image.multiscale["datasets"].items() : std::vector<Json>(1);
  if (datasets.empty()) throw Error("its multiscales list no datasets");
  // A level that it lacks is reported by the caller.
  const Json& dataset =
      datasets[std::clamp<Index>(input.options.level, 0, std::ssize(datasets) - 1)];
  const ZarrNode node =
      dataset ? ZarrNode(image.node.folder / fs::path(dataset["path"].text()).relative_path())
              : image.node;
  if (!node.array)
    throw Error("its array '{}' is missing. Copy or export it again", node.folder.native());
  input.files.push_back(node.folder);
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
                    .stored = layout.dtype,
                    .axes = layout.axes,
                    .traversal = {.chunk = layout.chunk},
                    .levels = std::ssize(datasets),
                    .series = std::ssize(images)};
  return std::make_unique<ZarrReader>(std::move(header), node.folder, layout);
}

}  // namespace

extern constexpr InputFormat zarr_input{"OME-Zarr", ".zarr .zarr.zip", recognises, open};

}  // namespace voxmill::internal::io
