#include <cmath>

#include "backend/loops.hpp"
#include "kernels/arithmetic.hpp"
#include "ops/filters/gaussian_kernel.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {
namespace {

// An extreme over a box, and then the opposite one over the box turned round.
class TwoExtremes {
 public:
  TwoExtremes(Device& device, Extent extent, Extent box, Gathering first)
      : between_(device.allocate(extent)),
        first_(device, extent, job_of(extent, box, first)),
        second_(device, extent,
                job_of(extent, box,
                       first == Gathering::minimum ? Gathering::maximum : Gathering::minimum),
                &first_) {}

  static Footprint footprint(const Geometry& input, Extent box) {
    const Extent extent = input.shape.extent();
    return {.output = input,
            .reach = Extent(box.z - 1, box.y - 1, box.x - 1),
            .memory = float_volumes(extent, 2),
            .needs_finite_input = true,
            .keeps_range = true,
            .takes_any_pitch = true,
            .gpu_scratch = float_volumes(extent, 1)};
  }

  void operator()(ConstField in, Field out) {
    first_.apply(in, between_);
    second_.apply(between_, out);
  }

 private:
  // As in SciPy, the minimum has the box's own voxel at n / 2, and the maximum at (n - 1) / 2.
  static WindowJob job_of(Extent extent, Extent box, Gathering kind) {
    // A longer one sees no other values.
    for (int axis = 0; axis < 3; ++axis)
      box[axis] = extent[axis] > 1 ? smaller(box[axis], 2 * extent[axis] + 1) : 1;
    WindowJob job = WindowJob::over_box(kind, box, Boundary::reflect);
    for (int axis = 0; axis < 3 && kind == Gathering::maximum; ++axis)
      job.terms[0][axis].first = -((box[axis] - 1) / 2);
    return job;
  }

  Buffer between_;
  SeparableFilter first_;
  SeparableFilter second_;
};

struct Morphology {
  Counts size{3, 3, 3};

  void parameters(auto& visit) {
    visit("size", size, "The sides of the box", at_least(1).at_most(1e6).unit("voxels"));
  }

  Extent box() const { return {size.z, size.y, size.x}; }
  Footprint footprint(const Geometry& input) const { return TwoExtremes::footprint(input, box()); }

  std::unique_ptr<Runner> runner(Device& device, const Geometry& input, Gathering first) const {
    const Extent extent = input.shape.extent();
    return single_step(device, extent, TwoExtremes(device, extent, box(), first),
                       Watch::raises_alarm);
  }
};

struct Opening : Morphology {
  static constexpr auto name = "opening";
  static constexpr auto summary = "Remove bright specks and bridges that are thinner than a box";
  static constexpr auto example = "--size 1,3,3";

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return runner(device, input, Gathering::minimum);
  }
};

struct Closing : Morphology {
  static constexpr auto name = "closing";
  static constexpr auto summary = "Fill dark gaps that are thinner than a box";
  static constexpr auto example = "--size 1,3,3";

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return runner(device, input, Gathering::maximum);
  }
};

enum class Background { top_hat, blur };
std::vector<std::string> choice_names(Background) { return {"top-hat", "blur"}; }

struct SubtractBackground {
  static constexpr auto name = "subtract-background";
  static constexpr auto summary = "Remove what is wider than the objects";
  static constexpr auto example = "--radius 2um";

  Lengths radius{10};
  Background method = Background::top_hat;

  void parameters(auto& visit) {
    visit("radius", radius, "More than the objects', in voxels or with a unit", at_least(0));
    visit("method", method,
          "The background is the opening by a box that reaches so far, or a Gaussian blur with "
          "that sigma");
  }

  Extent box(const Geometry& input) const {
    const auto [z, y, x] = radius.in_voxels(input, "radius");
    const auto side = [](double reach) { return 2 * std::llround(std::min(reach, 1e9)) + 1; };
    return {side(z), side(y), side(x)};
  }

  Footprint footprint(const Geometry& input) const {
    Footprint result = TwoExtremes::footprint(input, box(input));
    result.keeps_range = false;
    if (method == Background::blur) {
      result.reach = GaussianKernel(radius, input, "radius").reach();
      result.memory = float_volumes(input.shape.extent(), 1);
    } else if (box(input) == Extent(1, 1, 1)) {
      throw UsageError("--radius is under half a voxel, so that all would be background. Raise it");
    }
    return result;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    const Extent extent = input.shape.extent();
    const auto less = [&](auto background) {
      return single_step(
          device, extent,
          [&device, find = std::move(background)](ConstField in, Field out) mutable {
            find(in, out);
            generate(device, out, Combine<Operator::subtract, ConstField>{in, out});
          },
          Watch::raises_alarm);
    };
    if (method == Background::top_hat)
      return less(TwoExtremes(device, extent, box(input), Gathering::minimum));
    return less(
        [blur = SeparableFilter(device, extent, {GaussianKernel(radius, input, "radius").taps()},
                                Boundary::reflect)](ConstField in, Field out) mutable {
          blur.apply(in, out);
        });
  }
};

}  // namespace

OperationType opening_operation() { return declare<Opening>(); }
OperationType closing_operation() { return declare<Closing>(); }
OperationType subtract_background_operation() { return declare<SubtractBackground>(); }

}  // namespace voxmill::internal::ops
