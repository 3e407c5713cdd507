#include <algorithm>

#include "base/text.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "batch/outputs.hpp"
#include "batch/recipe_file.hpp"
#include "cli/commands.hpp"
#include "io/output_file.hpp"
#include "io/png.hpp"
#include "ops/operations.hpp"
#include "render/measure.hpp"
#include "render/paint.hpp"

namespace voxmill::internal::cli {
namespace {

constexpr Index largest_side = 16384;
constexpr Index gap = 4;

// The first three are also the normals of those planes.
enum class Layout { xy, xz, yz, ortho, in_3d };
std::vector<std::string> choice_names(Layout) { return {"xy", "xz", "yz", "ortho", "3d"}; }

enum class Sampling { nearest, linear };
std::vector<std::string> choice_names(Sampling) { return {"nearest", "linear"}; }

struct RenderFlags {
  Layout view = Layout::xy;
  std::optional<Projection> projection;
  std::optional<Counts> position;
  std::optional<Index> thickness;
  Index time = 0;
  std::optional<Index> channel;
  std::optional<double> low;
  std::optional<double> high;
  double gamma = 1;
  std::optional<ColourMap> colormap;
  std::optional<Sampling> interpolation;
  std::optional<Index> size;
  double azimuth = 30;
  double elevation = 20;
  std::optional<std::string> recipe;

  void parameters(auto& visit) {
    visit("view", view, "One plane, the three together, or the volume from any side");
    visit("projection", projection, "What becomes of the voxels along the line of sight",
          otherwise("slice, or max in 3d"));
    visit("position", position, "The voxel that the planes pass through",
          at_least(0).otherwise("the centre"));
    visit("thickness", thickness, "Project only the slices within half of this from the position",
          at_least(1).unit("voxels").otherwise("all"));
    visit("time", time, "The time point, counted from 0", at_least(0));
    visit("channel", channel, "One channel, counted from 0",
          at_least(0).otherwise("a coloured composite"));
    visit("low", low, "The value at the bottom of the colour map", otherwise("automatic"));
    visit("high", high, "The value at the top of the colour map", otherwise("automatic"));
    visit("gamma", gamma, "Below 1 brightens faint values", above(0));
    visit("colormap", colormap, "The colours", otherwise("gray, or a colour for each channel"));
    visit("interpolation", interpolation, "What lies between voxels",
          otherwise("nearest, or linear in 3d"));
    visit("size", size, "The longer side of the picture",
          at_least(16)
              .at_most(largest_side)
              .unit("pixels")
              .otherwise("a pixel to a voxel, or 800 in 3d"));
    visit("azimuth", azimuth, "How far the 3d view has gone round", Terms{}.unit("degrees"));
    visit("elevation", elevation, "How far the 3d view has risen", Terms{}.unit("degrees"));
    visit("recipe", recipe, "Run this recipe's steps first");
  }
};

void require_below(std::string_view flag, Index value, Index count, const Shape& shape) {
  if (value < count) return;
  throw UsageError("--{} counts from 0, and {} is past the end: the volume is {}", flag, value,
                   to_string(shape));
}

// A view, and where its top left corner goes in the picture.
struct Tile {
  View view;
  Index left = 0;
  Index top = 0;
};

std::vector<Tile> lay_out(const Geometry& frame, const RenderFlags& flags) {
  const bool in_3d = flags.view == Layout::in_3d;
  const Vec3 voxel = frame.voxel_size();
  const Point position = flags.position.value_or(frame.shape.extent().centre());
  for (int axis = 0; axis < 3; ++axis)
    require_below("position", position[axis], frame.shape.extent()[axis], frame.shape);

  std::vector<Basis> bases;
  if (in_3d) bases = {orbit_basis(frame, flags.azimuth, flags.elevation, is_anatomical(frame))};
  for (int normal = 0; normal < 3; ++normal) {
    if (flags.view == Layout::ortho || flags.view == static_cast<Layout>(normal))
      bases.push_back(slice_basis(frame, normal, is_anatomical(frame)));
  }
  // XZ goes under XY, and YZ beside it.
  const auto span = [&](std::size_t tile, Vec3 Basis::* side) {
    return tile < bases.size() ? span_along(frame, bases[tile].*side) : 0;
  };
  const double left_column = std::max(span(0, &Basis::right), span(1, &Basis::right));
  const double top_row = std::max(span(0, &Basis::down), span(2, &Basis::down));
  const double longest =
      std::max(left_column + span(2, &Basis::right), top_row + span(1, &Basis::down));
  double pixel = in_3d ? longest / 800 : INFINITY;
  for (const Basis& basis : in_3d ? std::vector<Basis>() : bases)
    pixel = std::min({pixel, voxel[main_axis(basis.right)], voxel[main_axis(basis.down)]});
  pixel = flags.size ? longest / static_cast<double>(*flags.size - (bases.size() > 1 ? gap : 0))
                     : std::max(pixel, longest / largest_side);
  const auto pixels = [&](double size) { return std::max<Index>(std::llround(size / pixel), 1); };

  std::vector<Tile> tiles;
  for (const Basis& basis : bases) {
    const Vec3 middle = middle_of(frame);
    const double depth = dot(Vec3(position) * voxel - middle, basis.forward);
    const View view{
        .width = pixels(span_along(frame, basis.right)),
        .height = pixels(span_along(frame, basis.down)),
        .pixel = pixel,
        .centre = middle + basis.forward * depth,
        .basis = basis,
        .projection = flags.projection.value_or(in_3d ? Projection::max : Projection::slice),
        .thickness = flags.thickness
                         ? static_cast<double>(*flags.thickness) * length(basis.forward * voxel)
                         : INFINITY,
        .linear = flags.interpolation ? flags.interpolation == Sampling::linear : in_3d};
    tiles.push_back({view, tiles.size() == 2 ? pixels(left_column) + gap : 0,
                     tiles.size() == 1 ? pixels(top_row) + gap : 0});
  }
  return tiles;
}

Looks looks_for(Device& device, const Layer& layer, const RenderFlags& flags) {
  const std::vector<Histogram> histograms = histograms_of(device, layer);
  Looks looks = default_looks(layer.geometry);
  for (std::size_t c = 0; c < looks.size(); ++c) {
    ChannelLook& look = looks[c];
    if (flags.channel) look.visible = flags.channel == c;
    if (flags.channel || flags.colormap) look.tint.reset();
    if (flags.channel && !layer.geometry.vector_field) look.map = ColourMap::gray;
    look.map = flags.colormap.value_or(look.map);
    look.gamma = flags.gamma;
    const Limits automatic = limits_of(look, histograms[c]);
    const Limits limits{flags.low.value_or(automatic.low), flags.high.value_or(automatic.high)};
    if (look.visible && limits.low >= limits.high)
      throw UsageError("--low, {}, must be below --high, {}", limits.low, limits.high);
    look.limits = limits;
  }
  return resolved(looks, histograms);
}

Picture draw(Device& device, const Volume& volume, const RenderFlags& flags, Monitor& monitor) {
  const Geometry& frame = volume.geometry();
  require_below("time", flags.time, frame.shape.t, frame.shape);
  require_below("channel", flags.channel.value_or(0), frame.shape.c, frame.shape);
  const std::vector<Tile> tiles = lay_out(frame, flags);

  const Point reduction = reduction_to_fit(frame, device.free_memory(), device.largest_texture());
  if (reduction != Point{1, 1, 1}) {
    monitor.warning(fmt::format(
        "the volume is too large for {}, so each {} x {} x {} voxels are drawn as their mean",
        device.info().id(), reduction.z, reduction.y, reduction.x));
  }
  const Uploaded input = upload_reduced(device, volume, flags.time, reduction);
  const auto layer = LayerMaker(device).make(input.geometry, input.channels());
  const Looks looks = looks_for(device, *layer, flags);

  Picture picture;
  for (const auto& [view, left, top] : tiles) {
    picture.width = std::max(picture.width, left + view.width);
    picture.height = std::max(picture.height, top + view.height);
  }
  picture.rgb.assign(static_cast<std::size_t>(3 * picture.width * picture.height), 48);
  for (const auto& [view, left, top] : tiles) {
    const Canvas canvas = device.allocate<Rgba>({1, view.height, view.width});
    constexpr Index band = 256;
    for (Index row = 0; row < view.height; row += band) {
      monitor.throw_if_cancelled();
      paint(device, *layer, frame, view, looks, canvas, row, std::min(band, view.height - row));
    }
    Index i = 0;
    for (const Rgba pixel : download(device, canvas)) {
      const Index at = 3 * ((top + i / view.width) * picture.width + left + i % view.width);
      std::ranges::copy(std::array{pixel.r, pixel.g, pixel.b}, picture.rgb.begin() + at);
      ++i;
    }
  }
  return picture;
}

void run_render(const Call& call) {
  Terminal& terminal = call.terminal;
  const auto flags = call.flags<RenderFlags>();
  const std::string& output = call.operands.at(1);
  if (!to_lower(output).ends_with(".png"))
    throw UsageError("render writes PNG files, so '{}' must end in .png", output);
  WriteOptions writing = call.flags<OverwriteFlag>().options();
  check_writable(output, writing);
  Files files;
  const Recipe recipe = flags.recipe ? read_recipe(*flags.recipe, files, terminal) : Recipe();

  const auto reader = open_volume(call.operands.at(0), call.flags<ReadFlags>().options(), terminal);
  const auto spared = files.spared();
  spared->add_input(reader->header(), {});
  writing.spared = spared;
  auto volume = std::make_shared<const Volume>(read_whole(*reader, terminal));
  const auto device = open_device(call.device, terminal);
  if (!recipe.empty()) {
    if (operation_named(recipe.back().operation).gives != ValueKind::volume)
      throw UsageError("the recipe's last step gives no volume to draw");
    warn_of_unwritten_saves(recipe, terminal);
    volume = std::get<VolumeArgument>(
        evaluate(*device, checked_program(recipe, files, terminal), files, std::move(volume),
                 {.replace_nan = call.flags<ReplaceNanFlag>().replace_nan}, terminal));
  }
  write_png(output, draw(*device, *volume, flags, terminal), writing);
}

}  // namespace

Command render_command() {
  return {.name = "render",
          .summary = "Make a picture of slices or a projection, with no display",
          .group = "Commands",
          .example = "stack.tif stack.png --view ortho --projection max --colormap magma",
          .operands = {{"IN", "The volume to read"}, {"OUT", "The PNG file to write"}},
          .parameters = flags_of<RenderFlags, OverwriteFlag, ReplaceNanFlag, ReadFlags>(),
          .run = run_render};
}

}  // namespace voxmill::internal::cli
