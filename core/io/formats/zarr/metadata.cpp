#include "io/formats/zarr/metadata.hpp"

#include <algorithm>
#include <cmath>

#include "io/acquisition_note.hpp"
#include "io/calibration.hpp"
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
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> long_names{
      {{"pm", "picometer"},
       {"km", "kilometer"},
       {"nm", "nanometer"},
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

// The format asks for a colour for each.
JsonValue channels_of(const Geometry& geometry, const std::vector<Statistics>& ranges) {
  constexpr std::array<std::uint32_t, 6> colours{0x00FF00, 0xFF00FF, 0x00FFFF,
                                                 0xFFFF00, 0xFF0000, 0x0000FF};
  JsonValue list;
  for (Index c = 0; c < std::ssize(ranges); ++c) {
    const std::uint32_t colour = geometry.acquisition.channel(c).colour.value_or(
        ranges.size() == 1 ? 0xFFFFFF : colours.at(c % colours.size()));
    const double low = ranges[c].finite > 0 ? ranges[c].min : 0;
    const double high = ranges[c].finite > 0 ? ranges[c].max : 1;
    list.push_back({{"label", geometry.channel_names.empty() ? "" : geometry.channel_names[c]},
                    {"color", colour_text(colour).substr(1)},
                    {"active", true},
                    {"window", {{"min", low}, {"max", high}, {"start", low}, {"end", high}}}});
  }
  return list;
}

JsonValue named(std::string_view name, const JsonValue& configuration) {
  return {{"name", name}, {"configuration", configuration}};
}

JsonValue sharded_array(const Level& level, std::string_view axes, DType dtype,
                        std::optional<Compressor> compressor) {
  const JsonValue bytes = named("bytes", {{"endian", "little"}});
  JsonValue codecs = JsonValue::array({bytes});
  if (!compressor) {
    codecs.push_back(named("blosc", {{"cname", "zstd"},
                                     {"clevel", 1},
                                     {"shuffle", "shuffle"},
                                     {"typesize", size_of(dtype).count()},
                                     {"blocksize", 0}}));
  }
  if (compressor == Compressor::zstd)
    codecs.push_back(named("zstd", {{"level", 1}, {"checksum", false}}));
  if (compressor == Compressor::deflate) codecs.push_back(named("gzip", {{"level", 1}}));
  // At most 256 chunks, which is a gigabyte of float32.
  constexpr Index5 most_across{1, 1, 4, 8, 8};
  Index5 shard{};
  for (const std::size_t axis : memory_order)
    shard[axis] =
        level.chunk[axis] *
        std::min(most_across[axis], divide_up(sides_of(level.shape)[axis], level.chunk[axis]));
  JsonValue names;
  for (const char axis : axes) names.push_back(std::string(1, axis));
  const JsonValue sharding{{"chunk_shape", list_for(axes, level.chunk)},
                           {"codecs", codecs},
                           {"index_codecs", JsonValue::array({bytes, {{"name", "crc32c"}}})},
                           {"index_location", "end"}};
  return {{"zarr_format", 3},
          {"node_type", "array"},
          {"shape", list_for(axes, sides_of(level.shape))},
          {"data_type", name_of(dtype)},
          {"chunk_grid", named("regular", {{"chunk_shape", list_for(axes, shard)}})},
          {"chunk_key_encoding", named("default", {{"separator", "/"}})},
          {"fill_value", 0},
          {"codecs", JsonValue::array({named("sharding_indexed", sharding)})},
          {"dimension_names", names}};
}

}  // namespace

std::vector<Level> pyramid_of(const Geometry& geometry, DType dtype, Bytes memory) {
  std::vector<Level> levels{{geometry.shape}};
  while (true) {
    levels.back().chunk = chunk_for(levels.back().shape, dtype, memory);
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

std::map<std::string, std::string> group_files(const Geometry& geometry,
                                               const std::vector<Level>& levels,
                                               const std::vector<Statistics>& ranges,
                                               Index version) {
  const std::string axes = axes_in_use(axis_letters, geometry.shape);
  JsonValue image{{"name", "image"},
                  {"type", geometry.labels ? "mode" : "mean"},
                  {"axes", axes_of(geometry, axes)},
                  {"datasets", datasets_of(geometry, axes, levels)}};
  if (version == 2) image["version"] = "0.4";
  JsonValue ome{{"multiscales", JsonValue::array({image})}};
  if (!ranges.empty()) ome["omero"]["channels"] = channels_of(geometry, ranges);
  if (geometry.labels)
    ome["image-label"] = version == 2 ? JsonValue{{"version", "0.4"}} : JsonValue::object();
  if (version == 3) ome["version"] = "0.5";
  JsonValue attributes = version == 2 ? ome : JsonValue{{"ome", ome}};
  attributes["voxmill"] = JsonValue::parse(acquisition_json(geometry));
  attributes["voxmill"]["version"] = 1;
  if (version == 2)
    return {{".zgroup", json_text({{"zarr_format", 2}})}, {".zattrs", json_text(attributes, 1)}};
  return {{"zarr.json",
           json_text({{"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes}}, 1)}};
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

std::string array_json(const Level& level, DType dtype, const Storage& storage) {
  const std::string axes = axes_in_use(axis_letters, level.shape);
  if (storage.zarr_version == 3)
    return json_text(sharded_array(level, axes, dtype, storage.compressor));
  // As encode_chunk compresses.
  JsonValue compressor{
      {"id", "blosc"}, {"cname", "zstd"}, {"clevel", 1}, {"shuffle", 1}, {"blocksize", 0}};
  if (storage.compressor)
    compressor = {{"id", storage.compressor == Compressor::zstd ? "zstd" : "gzip"}, {"level", 1}};
  if (storage.compressor == Compressor::none) compressor = nullptr;
  return json_text({{"zarr_format", 2},
                    {"shape", list_for(axes, sides_of(level.shape))},
                    {"chunks", list_for(axes, level.chunk)},
                    {"dtype", numpy_code(dtype)},
                    {"compressor", compressor},
                    {"fill_value", 0},
                    {"order", "C"},
                    {"filters", nullptr},
                    {"dimension_separator", "/"}});
}

}  // namespace voxmill::internal::io
