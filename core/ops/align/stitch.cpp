#include <fmt/ranges.h>

#include <algorithm>

#include "backend/loops.hpp"
#include "kernels/mosaic.hpp"
#include "ops/align/aligner.hpp"
#include "ops/align/placement.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {
namespace {

using Position = PerAxis<double>;

// Nothing if they do not meet.
std::optional<Box> meeting(const Box& a, const Box& b) {
  Box both;
  for (int axis = 0; axis < 3; ++axis) {
    both.corner[axis] = std::max(a.corner[axis], b.corner[axis]);
    both.extent[axis] = std::min(a.corner[axis] + a.extent[axis], b.corner[axis] + b.extent[axis]) -
                        both.corner[axis];
    if (both.extent[axis] <= 0) return std::nullopt;
  }
  return both;
}

Point rounded(const Position& p) {
  return {std::llround(p.z), std::llround(p.y), std::llround(p.x)};
}

// The tiles, and where each starts, in the first one's voxels.
struct Mosaic {
  std::shared_ptr<const Inputs> tiles;
  std::vector<Position> positions;

  Box box(std::size_t tile) const {
    return {rounded(positions[tile]), tiles->geometry(tile).shape.extent()};
  }

  Box bounds() const {
    Point low = box(0).corner;
    Point high = low;
    for (std::size_t tile = 0; tile < positions.size(); ++tile) {
      const auto [corner, extent] = box(tile);
      for (int axis = 0; axis < 3; ++axis) {
        low[axis] = std::min(low[axis], corner[axis]);
        high[axis] = std::max(high[axis], corner[axis] + extent[axis]);
      }
    }
    return {low, {high.z - low.z, high.y - low.y, high.x - low.x}};
  }

  // Where two tiles overlap along a side, with room for the stage's error. Nothing for a corner.
  std::optional<Box> strip(std::size_t first, std::size_t second) const {
    std::optional<Box> both = meeting(box(first), box(second));
    int narrow_axes = 0;
    for (int axis = 0; axis < 3 && both; ++axis) {
      const Index side = std::min(box(first).extent[axis], box(second).extent[axis]);
      if (2 * both->extent[axis] >= side) continue;
      ++narrow_axes;
      const Index room = std::max<Index>(both->extent[axis] / 2, 8);
      both->corner[axis] -= room;
      both->extent[axis] += 2 * room;
    }
    return narrow_axes > 1 ? std::nullopt : both;
  }

  // Nothing if the two do not match.
  std::optional<Seam> seam(Device& device, std::size_t first, std::size_t second, Index channel,
                           Monitor& monitor) const {
    std::optional<Box> shared = strip(first, second);
    if (!shared) return std::nullopt;
    // Both lie on one plain grid, at their rounded positions.
    const Geometry grid{Shape::of(shared->extent), tiles->geometry(0).spacing};
    const Box middle = middle_that_fits(grid, Model::translation, tiles->room);
    shared = {shared->corner + middle.corner, middle.extent};
    std::vector<Geometry> parts;
    std::vector<Buffer> voxels;
    for (const std::size_t tile : {first, second}) {
      const std::optional<Box> part = meeting(*shared, box(tile));
      if (!part) return std::nullopt;
      parts.push_back(cropped(grid, {part->corner - shared->corner, part->extent}));
      voxels.push_back(device.allocate(part->extent));
      tiles->load(device, {tile, {0, channel, {part->corner - box(tile).corner, part->extent}}},
                  voxels.back());
    }
    Aligner aligner(device, {parts[0], parts[1]});
    aligner.run(voxels[0], voxels[1], monitor);
    const Match match = aligner.match();
    if (match.is_poor()) return std::nullopt;
    Seam found{first, second, shift_of(aligner.mapping().affine, grid), match.quality};
    for (int axis = 0; axis < 3; ++axis) {
      const auto rounding = [&](std::size_t tile) {
        return static_cast<double>(box(tile).corner[axis]) - positions[tile][axis];
      };
      found.shift[axis] = rounding(second) - rounding(first) - found.shift[axis];
    }
    return found;
  }

  // Gives the best match of each tile.
  std::vector<double> refine(Device& device, Index channel, Monitor& monitor) {
    const std::size_t count = positions.size();
    std::vector<Seam> seams;
    for (std::size_t second = 1; second < count; ++second) {
      monitor.progress("placing", static_cast<double>(second) / static_cast<double>(count));
      for (std::size_t first = 0; first < second; ++first) {
        if (const auto found = seam(device, first, second, channel, monitor))
          seams.push_back(*found);
      }
    }
    const std::size_t found = seams.size();
    const std::vector<Position> shifts = agreed_shifts(count, seams);
    if (seams.size() < found) {
      monitor.warning(fmt::format(
          "{} of {} overlaps contradict the others, and were left out. Look at the seams",
          found - seams.size(), found));
    }
    for (std::size_t tile = 0; tile < count; ++tile) {
      for (int axis = 0; axis < 3; ++axis)
        positions[tile][axis] += shifts[tile][axis] - shifts[0][axis];
    }
    std::vector<double> best(count);
    for (const Seam& one : seams) {
      for (const std::size_t tile : {one.first, one.second})
        best[tile] = std::max(best[tile], one.quality);
    }
    return best;
  }
};

void require_alike(const Inputs& tiles) {
  const Geometry& first = tiles.geometry(0);
  const WorldMap to_first = WorldMap::of_grid(first).inverse();
  for (std::size_t tile = 1; tile < tiles.count(); ++tile) {
    const Geometry& own = tiles.geometry(tile);
    if (own.shape.t != first.shape.t || own.shape.c != first.shape.c) {
      throw Error(
          "tile {} is {} and the first is {}, but all must have the same channels and time points",
          tile, to_string(own.shape), to_string(first.shape));
    }
    const WorldMap map = to_first.after(WorldMap::of_grid(own, first.unit));
    for (std::size_t i = 0; i < 9; ++i) {
      if (std::abs(map.rows.at(i / 3).at(i % 3) - (i % 4 == 0 ? 1 : 0)) < 1e-3) continue;
      throw Error("tile {} has another voxel size or orientation than the first. Resample it first",
                  tile);
    }
  }
}

struct Stitch {
  static constexpr auto name = "stitch";
  static constexpr auto summary =
      "Place the tiles of a mosaic, refine them together, and blend them";
  static constexpr auto example = "--save-positions positions.csv";
  static Traits traits() {
    return {.family = Family::alignment,
            .keeps_grid = false,
            .takes_all_series = true,
            .input_name = "TILE",
            .input_help = "The first tile, or a file that holds them all",
            .further_outputs = {{"positions", ValueKind::table,
                                 "where each tile starts in the result, in voxels"}}};
  }

  VolumeInputs others;
  Picks channel{"channel", "0"};
  std::optional<Index> columns;
  double overlap = 10;
  bool snake = false;
  bool no_refine = false;
  Mosaic mosaic;

  void parameters(auto& visit) {
    visit("others", others, "The other tiles", Terms{}.optional_operand("TILES"));
    visit("channel", channel, "The channel on which the tiles are compared", otherwise("0"));
    visit("columns", columns, "Lay the tiles in rows of so many, in the order given",
          at_least(1).otherwise("at their stage positions"));
    visit("overlap", overlap, "With --columns, about how far they overlap",
          at_least(0).at_most(90).unit("percent"));
    visit("snake", snake, "With --columns, every second row runs backwards");
    visit("no-refine", no_refine, "Trust the positions as they are");
  }

  Position first_guess(const Inputs& tiles, std::size_t tile) const {
    const Geometry& first = tiles.geometry(0);
    if (!columns) {
      const auto [x, y, z] = WorldMap::of_grid(first).inverse()(
          WorldMap::of_grid(tiles.geometry(tile), first.unit).offset);
      if (!(std::hypot(x, y, z) < 1e9))
        throw Error("tile {} lies over 1e9 voxels from the first. Give --columns", tile);
      return {z, y, x};
    }
    const auto [row, place] = std::div(static_cast<Index>(tile), *columns);
    const Index column = snake && row % 2 == 1 ? *columns - 1 - place : place;
    return {0, static_cast<double>(row * first.shape.y) * (1 - overlap / 100),
            static_cast<double>(column * first.shape.x) * (1 - overlap / 100)};
  }

  void check_guesses() const {
    double covered = 0;
    for (std::size_t tile = 0; tile < mosaic.positions.size(); ++tile)
      covered += static_cast<double>(mosaic.box(tile).extent.count());
    if (std::ranges::all_of(mosaic.positions,
                            [](const Position& p) { return rounded(p) == Point(); })) {
      throw Error(
          "the tiles have no stage positions, or all the same. Say how they lie, with --columns "
          "and --overlap");
    }
    const Extent whole = mosaic.bounds().extent;
    if (static_cast<double>(whole.z) * static_cast<double>(whole.y) * static_cast<double>(whole.x) >
        1000 * covered) {
      throw Error(
          "the tiles lie so far apart that the result would be {}. Check their voxel size, or give "
          "--columns",
          to_string(whole));
    }
  }

  Results study(Device& device, const std::shared_ptr<const Inputs>& tiles, Monitor& monitor) {
    if (tiles->count() < 2)
      throw UsageError("give at least two tiles, or a file that holds several");
    if (snake && !columns) throw UsageError("--snake needs --columns");
    require_alike(*tiles);
    mosaic = {tiles, {}};
    for (std::size_t tile = 0; tile < tiles->count(); ++tile)
      mosaic.positions.push_back(first_guess(*tiles, tile));
    check_guesses();
    const std::vector<double> matches =
        no_refine ? std::vector<double>(tiles->count(), NAN)
                  : mosaic.refine(device, channel.channel_of(tiles->geometry(0)), monitor);
    const Point corner = mosaic.bounds().corner;
    Table table;
    std::vector<std::size_t> unmatched;
    for (std::size_t tile = 0; tile < tiles->count(); ++tile) {
      const auto at = [&](int axis) {
        return mosaic.positions[tile][axis] - static_cast<double>(corner[axis]);
      };
      table.add({{"tile", static_cast<Index>(tile)},
                 {"z", at(0)},
                 {"y", at(1)},
                 {"x", at(2)},
                 {"match", matches[tile]}});
      if (matches[tile] == 0) unmatched.push_back(tile);
    }
    if (!unmatched.empty()) {
      monitor.warning(
          fmt::format("these tiles are a poor match for all their neighbours, and stay where they "
                      "were put: {}. "
                      "Try another --channel, or check their positions",
                      fmt::join(unmatched, ", ")));
    }
    return {{Value(), table}};
  }

  Footprint footprint(const Geometry& input) const {
    const Box whole = mosaic.bounds();
    return {.output = cropped(input, whole),
            .memory = float_volumes(whole.extent, 3),
            .keeps_range = true,
            .takes_any_target = true,
            .needs = [](const Part&) { return std::vector<Need>(); }};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry&, const Window& window) const {
    return single_step(
        device, window.output,
        [&device, placed = mosaic, start = mosaic.bounds().corner,
         weights = device.allocate(window.output),
         loaded = device.allocate(window.output)](const Item& item, Field out) {
          ops::fill(device, out, 0);
          ops::fill(device, weights, 0);
          const Box wanted{start + item.origin, out.extent};
          for (std::size_t tile = 0; tile < placed.positions.size(); ++tile) {
            const Box own = placed.box(tile);
            const std::optional<Box> part = meeting(wanted, own);
            if (!part) continue;
            const Box in_tile{part->corner - own.corner, part->extent};
            const Box in_result{part->corner - wanted.corner, part->extent};
            const Field values = loaded.field().crop({{}, part->extent});
            placed.tiles->load(device, {tile, {item.time_point, item.first_channel, in_tile}},
                               values);
            generate(device, out.crop(in_result),
                     BlendTile{values, out.crop(in_result), weights.field().crop(in_result),
                               own.extent, in_tile.corner});
          }
        });
  }
};

}  // namespace

OperationType stitch_operation() { return declare<Stitch>(); }

}  // namespace voxmill::internal::ops
