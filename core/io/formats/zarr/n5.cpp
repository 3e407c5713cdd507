#include "io/formats/zarr/n5.hpp"

#include <algorithm>

#include "io/calibration.hpp"

namespace voxmill::internal::io {
namespace {

// N5 lists the fastest axis first.
std::string n5_axes(const Json& attributes, std::size_t rank) {
  std::string axes;
  for (const Json& name : attributes["axes"].items())
    axes.insert(0, to_lower(name.text().substr(0, 1)));
  return axes.size() == rank && axes.find_first_not_of(axis_letters) == std::string::npos ? axes
                                                                                          : "";
}

// By the conventions of N5 Viewer, COSEM, or Neuroglancer and Paintera.
void calibrate(const Json& attributes, std::string_view axes, Geometry& geometry) {
  const Json viewer = attributes["pixelResolution"];
  std::vector<Json> sizes = (viewer["dimensions"] ? viewer["dimensions"] : viewer).items();
  if (sizes.empty()) sizes = attributes["resolution"].items();
  std::vector<Json> units = attributes["units"].items();
  if (const Json transform = attributes["transform"]; transform["scale"]) {
    sizes = transform["scale"].items();
    units = transform["units"].items();
    std::ranges::reverse(sizes);
    std::ranges::reverse(units);
  }
  for (std::size_t i = 0; i < std::min(sizes.size(), axes.size()); ++i) {
    const char letter = axes[axes.size() - 1 - i];
    if (letter >= 'x')
      set_spacing(geometry, 'z' - letter, sizes[i].real().value_or(0),
                  (i < units.size() ? units[i] : viewer["unit"]).text());
  }
}

}  // namespace

std::unique_ptr<VolumeReader> open_n5(const ZarrNode& image, FileHeader header,
                                      const Input& input) {
  const auto level_at = [&](Index level) {
    return image.array ? image : image.child(fmt::format("s{}", level));
  };
  while (!image.array && header.levels < 64 && level_at(header.levels).array) ++header.levels;
  const ZarrNode full = level_at(0);
  const std::size_t rank = full.array["dimensions"].items().size();
  std::string axes = n5_axes(full.attributes["axes"] ? full.attributes : image.attributes, rank);
  if (axes.empty()) {
    axes = default_axes(rank);
    if (rank > 3 && input.options.axes.empty())
      input.monitor.notice(fmt::format(
          "'{}' does not name its axes, so they are taken for {}; --axes says otherwise",
          input.path.native(), axes));
  }
  Geometry geometry{parse_zarr_layout(full.array, axes).shape};
  calibrate(image.attributes, axes, geometry);
  calibrate(full.attributes, axes, geometry);
  const ZarrNode chosen = level_at(std::min(input.options.level, header.levels - 1));
  header.format = "n5";
  header.geometry = coarsened(geometry, parse_zarr_layout(chosen.array, axes).shape.extent());
  return open_zarr_array(chosen, axes, std::move(header));
}

}  // namespace voxmill::internal::io
