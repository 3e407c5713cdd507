#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "kernels/brush.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr double largest_painted = 1 << 24;

struct BrushStroke {
  double label;
  double radius;
  std::size_t across;  // an axis, or beyond them for a ball
  Index time_point;
  std::vector<WorldVector> path;
};

BrushStroke stroke_in(std::string_view text) {
  const std::vector<std::string_view> words = words_of(text);
  const auto refuse = [&] {
    return UsageError(
        "--strokes must list LABEL RADIUS z|y|x|ball TIME X,Y,Z X,Y,Z... with semicolons between, "
        "and "
        "labels below 2^24; '{}' does not fit",
        text.substr(0, 80));
  };
  const auto number = [&](std::string_view word, double least, double most) {
    const double value = parse_real(word).value_or(NAN);
    if (!(value >= least && value < most)) throw refuse();
    return value;
  };
  if (words.size() < 5) throw refuse();
  constexpr std::array<std::string_view, 4> shapes{"z", "y", "x", "ball"};
  BrushStroke stroke{number(words[0], 0, largest_painted),
                     number(words[1], 1e-30, 1e30),
                     static_cast<std::size_t>(std::ranges::find(shapes, words[2]) - shapes.begin()),
                     parse_integer(words[3]).value_or(-1),
                     {}};
  if (stroke.across == shapes.size() || stroke.time_point < 0 ||
      stroke.label != std::floor(stroke.label))
    throw refuse();
  for (const std::string_view word : std::span(words).subspan(4)) {
    const auto parts = split(word, ',');
    if (parts.size() != 3) throw refuse();
    stroke.path.push_back({number(parts[0], -1e30, 1e30), number(parts[1], -1e30, 1e30),
                           number(parts[2], -1e30, 1e30)});
  }
  return stroke;
}

// The ends are in voxels of the target.
void paint_segment(Device& device, Field target, const BrushStroke& stroke, PerAxis<double> voxel,
                   PerAxis<double> from, PerAxis<double> to) {
  Box box;
  PaintSegment rule{.value = static_cast<float>(stroke.label)};
  for (int axis = 0; axis < 3; ++axis) {
    const bool is_flat = static_cast<std::size_t>(axis) == stroke.across;
    if (is_flat) to[axis] = from[axis] = std::floor(from[axis] + 0.5);
    // It always reaches the nearest voxel.
    const double reach =
        is_flat ? 0.5 : std::max(stroke.radius / voxel[axis], stroke.across < 3 ? 0.71 : 0.87);
    const auto within = [&](double place) {
      return std::llround(std::clamp(place, 0.0, static_cast<double>(target.extent[axis])));
    };
    box.corner[axis] = within(std::ceil(std::min(from[axis], to[axis]) - reach));
    box.extent[axis] =
        within(std::floor(std::max(from[axis], to[axis]) + reach) + 1) - box.corner[axis];
    if (box.extent[axis] <= 0) return;
    rule.scale[axis] = static_cast<float>(1 / reach);
    rule.from[axis] =
        static_cast<float>((from[axis] - static_cast<double>(box.corner[axis])) / reach);
    rule.along[axis] = static_cast<float>((to[axis] - from[axis]) / reach);
  }
  rule.field = target.crop(box);
  generate(device, target.crop(box), rule);
}

struct Paint {
  static constexpr auto name = "paint";
  static constexpr auto summary =
      "Correct labels or a mask with strokes of a brush, as the viewer records them";
  static constexpr auto example = "--strokes '7 2.5 z 0 10,12,4 20,12,4'";
  static Traits traits() {
    return {.family = Family::segmentation,
            .input_name = "LABELS",
            .input_help = "A volume in which each object has a number, and the background 0"};
  }

  std::optional<std::string> strokes;

  void parameters(auto& visit) {
    visit("strokes", strokes,
          "Each is a label, a radius, the axis across its slice or ball, a time point, and its "
          "path as x,y,z in the "
          "world. Semicolons stand between them",
          otherwise("none"));
  }

  std::vector<BrushStroke> parsed() const {
    std::vector<BrushStroke> all;
    const std::string text = strokes.value_or("");
    for (const std::string_view one : split(text, ';')) {
      if (!one.empty()) all.push_back(stroke_in(one));
    }
    return all;
  }

  void check(const Geometry&, Monitor&) const { parsed(); }

  static Footprint footprint(Geometry input) {
    input.labels = true;
    return {.output = input,
            .reach = Extent(0, 0, 0),
            .memory = float_volumes(input.shape.extent(), 1),
            .uses_position = true,
            .keeps_range = true,
            .takes_any_pitch = true,
            .dtype = DType::uint32};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return single_step(
        device, input.shape.extent(), [&device, all = parsed()](const Item& item, Field out) {
          if (summarise(device, item.field()).max >= largest_painted)
            throw Error("labels are painted only below 2^24. Number them afresh, with label");
          device.copy(item.field(), out);
          const WorldMap to_voxels = WorldMap::of_grid(*item.geometry).inverse();
          const auto placed = [&](const WorldVector& world) -> PerAxis<double> {
            const auto [x, y, z] = to_voxels(world);
            const Point corner = item.corners.at(0);
            return {z - static_cast<double>(corner.z), y - static_cast<double>(corner.y),
                    x - static_cast<double>(corner.x)};
          };
          for (const BrushStroke& stroke : all) {
            for (std::size_t i = 0; i < stroke.path.size() && stroke.time_point == item.time_point;
                 ++i) {
              paint_segment(device, out, stroke, item.geometry->voxel_size(),
                            placed(stroke.path[i > 0 ? i - 1 : 0]), placed(stroke.path[i]));
            }
          }
        });
  }
};

}  // namespace

OperationType paint_operation() { return declare<Paint>(); }

}  // namespace voxmill::internal::ops
