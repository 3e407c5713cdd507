#include "io/formats/zarr/metadata.hpp"

#include <algorithm>
#include <cmath>

#include "io/formats/npy.hpp"
#include "io/json_output.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Index smallest_level_side = 64;

template <class Values>
JsonValue list_for(std::string_view axes, const Values& values) {
  JsonValue list = JsonValue::array();
  for (const char letter : axes) list.push_back(values[axis_letters.find(letter)]);
  return list;
}

JsonValue axes_of(const Geometry& geometry, std::string_view axes) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> long_names{
      {{"nm", "nanometer"},
       {"um", "micrometer"},
       {"mm", "millimeter"},
       {"cm", "centimeter"},
       {"m", "meter"}}};
  std::string_view length_unit = geometry.unit;
  for (const auto& [brief, full] : long_names)
    length_unit = length_unit == brief ? full : length_unit;
  JsonValue list;
  for (const char letter : axes) {
    std::string_view type = letter == 't' ? "time" : "channel";
    std::string_view unit = letter == 't' && geometry.seconds_per_time_point ? "second" : "";
    if (letter >= 'x') {
      type = "space";
      if (geometry.spacing['z' - letter]) unit = length_unit;
    }
    list.push_back({{"name", std::string(1, letter)}, {"type", type}});
    if (!unit.empty()) list.back()["unit"] = unit;
  }
  return list;
}

JsonValue datasets_of(const Geometry& geometry, std::string_view axes,
                      const std::vector<Level>& levels) {
  JsonValue list;
  for (const Level& level : levels) {
    std::array<double, 5> scale{geometry.seconds_per_time_point.value_or(1), 1};
    std::array<double, 5> shift{};
    for (int axis = 0; axis < 3; ++axis) {
      const double spacing = geometry.spacing[axis].value_or(1);
      scale[axis_z + axis] = spacing * static_cast<double>(level.factor[axis_z + axis]);
      shift[axis_z + axis] = geometry.origin[2 - axis] + (scale[axis_z + axis] - spacing) / 2;
    }
    const JsonValue scaling{{"type", "scale"}, {"scale", list_for(axes, scale)}};
    const JsonValue moving{{"type", "translation"}, {"translation", list_for(axes, shift)}};
    list.push_back(
        {{"path", std::to_string(list.size())}, {"coordinateTransformations", {scaling, moving}}});
  }
  return list;
}

JsonValue channels_of(const std::vector<std::string>& names,
                      const std::vector<Statistics>& ranges) {
  constexpr std::array colours{"00FF00", "FF00FF", "00FFFF", "FFFF00", "FF0000", "0000FF"};
  JsonValue list;
  for (std::size_t c = 0; c < names.size(); ++c) {
    const double low = ranges[c].finite > 0 ? ranges[c].min : 0;
    const double high = ranges[c].finite > 0 ? ranges[c].max : 1;
    list.push_back({{"label", names[c]},
                    {"color", names.size() == 1 ? "FFFFFF" : colours[c % colours.size()]},
                    {"active", true},
                    {"window", {{"min", low}, {"max", high}, {"start", low}, {"end", high}}}});
  }
  return list;
}

}  // namespace

std::vector<Level> pyramid_of(const Geometry& geometry) {
  std::vector<Level> levels{{geometry.shape}};
  while (true) {
    Index5 sides = sides_of(levels.back().shape);
    Index5 factor = levels.back().factor;
    if (std::max({sides[axis_z], sides[axis_y], sides[axis_x]}) <= smallest_level_side)
      return levels;
    PerAxis<double> size = geometry.voxel_size();
    for (int axis = 0; axis < 3; ++axis) {
      size[axis] = sides[axis_z + axis] > 1
                       ? std::log2(size[axis]) + std::log2(factor[axis_z + axis])
                       : INFINITY;
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (size[axis] > std::min({size.z, size.y, size.x}) + 0.75) continue;
      sides[axis_z + axis] = divide_up(sides[axis_z + axis], 2);
      factor[axis_z + axis] *= 2;
    }
    levels.push_back({shape_of(sides), factor});
  }
}

std::string group_json() { return json_text({{"zarr_format", 2}}); }

std::string attributes_json(const Geometry& geometry, std::string_view axes,
                            const std::vector<Level>& levels,
                            const std::vector<Statistics>& ranges) {
  JsonValue attributes;
  attributes["multiscales"].push_back({{"version", "0.4"},
                                       {"name", "image"},
                                       {"type", "mean"},
                                       {"axes", axes_of(geometry, axes)},
                                       {"datasets", datasets_of(geometry, axes, levels)}});
  if (!geometry.channel_names.empty())
    attributes["omero"]["channels"] = channels_of(geometry.channel_names, ranges);
  return json_text(attributes, 1);
}

Index5 chunk_for(const Shape& shape, DType dtype, Bytes memory) {
  const Index chunk_voxels = std::clamp<Index>(memory / size_of(dtype) / 8, 1 << 14, 1 << 20);
  const Index5 sides = sides_of(shape);
  Index5 chunk{1, 1, 1, 1, 1};
  for (int round = 0; round < 20; ++round) {
    for (const std::size_t axis : {axis_x, axis_y, axis_z}) {
      if (shape_of(chunk).count() * 2 > chunk_voxels || (axis == axis_z && chunk[axis] >= 64))
        continue;
      chunk[axis] = std::min(chunk[axis] * 2, sides[axis]);
    }
  }
  return chunk;
}

std::string array_json(const Shape& shape, std::string_view axes, DType dtype, Bytes memory) {
  // As encode_chunk compresses.
  const JsonValue compressor{
      {"id", "blosc"}, {"cname", "zstd"}, {"clevel", 1}, {"shuffle", 1}, {"blocksize", 0}};
  return json_text({{"zarr_format", 2},
                    {"shape", list_for(axes, sides_of(shape))},
                    {"chunks", list_for(axes, chunk_for(shape, dtype, memory))},
                    {"dtype", numpy_code(dtype)},
                    {"compressor", compressor},
                    {"fill_value", 0},
                    {"order", "C"},
                    {"filters", nullptr},
                    {"dimension_separator", "/"}});
}

}  // namespace voxmill::internal::io
