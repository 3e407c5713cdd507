#include <algorithm>
#include <numbers>

#include "base/text.hpp"
#include "ops/grid/resampler.hpp"
#include "ops/psf/skew.hpp"

namespace voxmill::internal::ops {
namespace {

struct TypedMap : VoxelMap {};

void describe(const TypedMap&, Parameter& parameter) { parameter.form = "MATRIX"; }

void read(const Given& given, TypedMap& map) {
  std::string text = given.argument.text;
  std::ranges::replace_if(
      text, [](char c) { return std::string_view(",;[]\n").find(c) != std::string_view::npos; },
      ' ');
  std::vector<double> numbers;
  for (const std::string_view word : words_of(text)) {
    const auto number = parse_real(word);
    if (!number || !(std::abs(*number) < 1e15)) given.refuse("a matrix of numbers");
    numbers.push_back(*number);
  }
  if (numbers.size() == 16 &&
      std::ranges::equal(std::span(numbers).last(4), std::array{0, 0, 0, 1}))
    numbers.resize(12);
  if (numbers.size() != 12)
    given.refuse("three rows of four numbers, as in '1 0 0 0; 0 1 0 0; 0 0 1 0'");
  for (int axis = 0; axis < 3; ++axis) {
    const auto row = std::span(numbers).subspan(4 * static_cast<std::size_t>(axis));
    map.matrix[axis] = {row[0], row[1], row[2]};
    map.offset[axis] = row[3];
  }
  const auto& [a, b, c] = map.matrix;
  if (a.z * (b.y * c.x - b.x * c.y) - a.y * (b.z * c.x - b.x * c.z) +
          a.x * (b.z * c.y - b.y * c.z) ==
      0)
    given.refuse("a matrix that does not flatten the volume");
}

void require_voxel_size(const Geometry& input, std::string_view user) {
  if (input.calibrated()) return;
  throw Error("{} needs the voxel size, which the input does not have. Give it with --spacing",
              user);
}

struct Resample : Interpolated {
  static constexpr auto name = "resample";
  static constexpr auto summary = "Change the voxel size, or apply a transform";
  static constexpr auto example = "--isotropic --interpolation cubic";
  static Traits traits() { return {.family = Family::grids, .keeps_grid = false}; }

  std::optional<Lengths> voxel_size;
  bool isotropic = false;
  std::optional<TypedMap> affine;
  std::optional<Transform> transform;
  std::optional<GridArgument> like;
  std::optional<Counts> size;
  bool no_antialias = false;

  void parameters(auto& visit) {
    visit("voxel-size", voxel_size, "The new voxel size, with a unit or in the input's voxels",
          above(0));
    visit("isotropic", isotropic, "Make every side of the voxel as short as its shortest",
          Terms{}.starting_at("true", {"voxel-size", "affine", "transform", "like", "size"}));
    visit("affine", affine,
          "Three rows of four numbers, which take z, y, x, 1 in the output to z, y and x in the "
          "input, in voxels");
    visit("transform", transform,
          "A map from the output's world to the input's: ITK's .tfm, or a displacement field");
    visit("like", like, "A volume whose grid the output takes. Nothing is blurred",
          otherwise("with --transform, the input's"));
    visit("size", size, "The sides of the output; alone, it stretches the volume to fit them",
          at_least(1).at_most(2e9).unit("voxels"));
    Interpolated::parameters(visit);
    visit("no-antialias", no_antialias, "Do not blur before shrinking");
  }

  // How many of the input's voxels one of the output's spans.
  PerAxis<double> factors(const Geometry& input) const {
    PerAxis<double> result;
    if (voxel_size) result = voxel_size->in_voxels(input, "voxel-size");
    if (isotropic) require_voxel_size(input, "--isotropic");
    for (int axis = 0; axis < 3; ++axis) {
      const auto length = static_cast<double>(input.shape.extent()[axis]);
      if (isotropic) result[axis] = 1 / input.relative_spacing()[axis];
      if (size && !voxel_size && !isotropic) {
        result[axis] = length / static_cast<double>((*size)[axis]);
      }
      // The same size in another unit must not cost an interpolation.
      if (length == 1 || std::abs(result[axis] - 1) < 1e-12) result[axis] = 1;
    }
    return result;
  }

  bool is_in_world() const { return transform || like; }

  Mapping mapping() const {
    if (!transform) return {};
    if (transform->series.size() == 1) return transform->series[0];
    throw Error(
        "--transform holds {} transforms, and resample takes one. Give those of time points to "
        "stabilize, and those of channels to align-channels",
        transform->series.size());
  }

  Resampling resampling(const Geometry& input) const {
    const int ways =
        (voxel_size ? 1 : 0) + (isotropic ? 1 : 0) + (affine ? 1 : 0) + (is_in_world() ? 1 : 0);
    if (ways > 1)
      throw UsageError(
          "give only one of --voxel-size, --isotropic, --affine and --transform or --like");
    if (ways == 0 && !size)
      throw UsageError("give --voxel-size, --isotropic, --affine, --transform, --like or --size");
    if (like && size) throw UsageError("give --like or --size, not both");
    const Extent sides = input.shape.extent();
    Resampling job = resampling_of(input);
    job.antialias = !no_antialias && !like;
    if (affine) job.map = *affine;
    if (is_in_world()) job.follow(mapping(), input, like ? *like : input);
    if (affine || is_in_world()) {
      if (size) job.extent = {size->z, size->y, size->x};
      return job;
    }
    const PerAxis<double> factor = factors(input);
    for (int axis = 0; axis < 3; ++axis) {
      const auto length = static_cast<double>(sides[axis]);
      job.extent[axis] = size && length > 1 ? (*size)[axis] : rounded_side(length / factor[axis]);
      job.map.matrix[axis][axis] = factor[axis];
      // The centre of the field of view stays.
      job.map.offset[axis] =
          (length - 1 - static_cast<double>(job.extent[axis] - 1) * factor[axis]) / 2;
    }
    return job;
  }

  Footprint footprint(const Geometry& input) const {
    Footprint result = resampling(input).footprint(input);
    if (is_in_world())
      result.output =
          like ? on_grid(input, *like) : with_extent(input, result.output.shape.extent());
    result.uses_position = is_in_world();
    return result;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    return resampling(input).prepare(device, input, window);
  }
};

struct Deskew : Interpolated {
  static constexpr auto name = "deskew";
  static constexpr auto summary = "Undo the shear of a stage-scanned light-sheet stack";
  static constexpr auto example = "--angle 31.8 --spacing 0.4,0.104,0.104um";
  static Traits traits() { return {.family = Family::grids, .keeps_grid = false}; }

  double angle = 30;
  PlaneAxis along = PlaneAxis::x;
  bool to_coverslip = false;

  void parameters(auto& visit) {
    visit("angle", angle,
          "Between the sheet and the scan, whose step is the z spacing; a negative one shifts the "
          "planes the other way",
          at_least(-90).at_most(90).unit("degrees").required().starting_at("31.8"));
    visit("along", along, "The axis along which the planes are shifted");
    visit("to-coverslip", to_coverslip,
          "Also turn the volume so that its planes lie along the coverslip, as far apart as its "
          "pixels");
    Interpolated::parameters(visit);
  }

  double radians() const { return angle * std::numbers::pi / 180; }

  // A pixel of the camera that lies u along its axis, in the plane k, is u cos + k step along the
  // scan, and -u sin above the coverslip.
  Resampling turned(const Geometry& input, int axis, double pixels_per_step) const {
    const Extent sides = input.shape.extent();
    const double sine = std::sin(radians());
    const double cosine = std::cos(radians());
    const double step = std::copysign(pixels_per_step, angle);
    const auto last_pixel = static_cast<double>(sides[axis] - 1);
    const double travel = step * static_cast<double>(sides.z - 1);
    Resampling job = resampling_of(input);
    job.extent.z = rounded_side(std::floor(last_pixel * std::abs(sine) + 1e-6) + 1);
    job.extent[axis] = rounded_side(std::floor(last_pixel * cosine + std::abs(travel) + 1e-6) + 1);
    auto& [matrix, offset] = job.map;
    matrix[axis].z = -1 / sine;
    matrix[axis][axis] = 0;
    offset[axis] = sine > 0 ? last_pixel : 0;
    matrix.z.z = -cosine * matrix[axis].z / step;
    matrix.z[axis] = 1 / step;
    offset.z = (std::min(travel, 0.0) - cosine * offset[axis]) / step;
    return job;
  }

  Resampling resampling(const Geometry& input) const {
    if (angle == 0) throw UsageError("--angle must not be 0, at which the scan has no depth");
    require_voxel_size(input, "deskew");
    const int axis = along == PlaneAxis::x ? 2 : 1;
    const PerAxis<double> voxel = input.voxel_size();
    if (to_coverslip) return turned(input, axis, voxel.z / voxel[axis]);
    const double shift = std::copysign(std::cos(radians()), angle) * voxel.z / voxel[axis];
    Resampling job = resampling_of(input);
    const double travel = shift * static_cast<double>(job.extent.z - 1);
    const Index length = job.extent[axis];
    job.extent[axis] =
        rounded_side(static_cast<double>(length) + std::ceil(std::abs(travel) - 1e-6));
    job.map.matrix[axis].z = -shift;
    job.map.offset[axis] = shift < 0 ? static_cast<double>(length - job.extent[axis]) : 0;
    return job;
  }

  // The input's geometry ignores the shear, so the output's is made afresh around the first plane.
  Footprint footprint(const Geometry& input) const {
    Footprint result = resampling(input).footprint(input);
    result.output.directions = skew_stated_by(input) ? std::nullopt : input.directions;
    result.output.spacing = input.spacing;
    result.output.spacing.z = to_coverslip ? input.voxel_size()[along == PlaneAxis::x ? 2 : 1]
                                           : input.voxel_size().z * std::abs(std::sin(radians()));
    return result;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    return resampling(input).prepare(device, input, window);
  }
};

}  // namespace

OperationType resample_operation() { return declare<Resample>(); }
OperationType deskew_operation() { return declare<Deskew>(); }

}  // namespace voxmill::internal::ops
