#include "kernels/variational.hpp"

#include <algorithm>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "ops/declaration.hpp"
#include "ops/filters/vector_output.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::ops {
namespace {

// 1 / h, where h is the voxel's side over the finest side; 0 along an axis of one voxel.
PerAxis<double> inverse_spacing(const Geometry& input) {
  PerAxis<double> inverse;
  for (int axis = 0; axis < 3; ++axis)
    inverse[axis] = input.shape.extent()[axis] > 1 ? 1 / input.relative_spacing()[axis] : 0;
  return inverse;
}

double squared_length(PerAxis<double> v) { return v.z * v.z + v.y * v.y + v.x * v.x; }

PerAxis<float> scaled(PerAxis<double> v, double factor) {
  return {static_cast<float>(v.z * factor), static_cast<float>(v.y * factor),
          static_cast<float>(v.x * factor)};
}

class TotalVariationRunner final : public ResumableRunner {
 public:
  TotalVariationRunner(Device& device, const Geometry& input, Index iterations,
                       std::optional<double> weight)
      : ResumableRunner(device, iterations),
        device_(device),
        given_weight_(weight),
        inverse_h_(inverse_spacing(input)),
        estimates_(device.allocate(input.shape.extent()), device.allocate(input.shape.extent())),
        duals_(device.allocate_vector(input.shape.extent()),
               device.allocate_vector(input.shape.extent())) {}

  Channels result() override { return {result_}; }
  bool raises_alarm() const override { return true; }
  std::vector<Field> state() override {
    const VectorField dual = duals_.latest();
    return {estimates_.latest(), dual.x, dual.y, dual.z};
  }

  Row chosen() const override { return given_weight_ ? Row() : Row{{"weight", weight_}}; }

  void measure(Device& holder, ConstField whole, Monitor& monitor) override {
    weight_ = given_weight_ ? *given_weight_ : estimate_weight(holder, whole, monitor);
  }

 private:
  void set_out(Monitor&) override {
    tau_ = 1;
    for (Index step = 0; step < steps_done(); ++step) shorten_step();
    if (steps_done() > 0) return;
    const VectorField dual = duals_.latest();
    stencil(device_, {dual.x, dual.y, dual.z}, FirstDual{item().field(), dual_step()});
  }

  // Neighbours differ least along the finest axis, where most of the difference is noise.
  static double estimate_weight(Device& holder, ConstField field, Monitor& monitor) {
    const Point strides{field.plane_stride, field.row_stride, 1};
    std::optional<double> least;
    for (int axis = 0; axis < 3; ++axis) {
      Extent pairs = field.extent;
      if (--pairs[axis] == 0) continue;
      const double sum = reduce(holder, pairs, SquaredSteps{field, strides[axis]}).sum;
      const double rms = std::sqrt(sum / static_cast<double>(pairs.count()));
      if (rms > 0) least = std::min(least.value_or(rms), rms);
    }
    const double weight = least.value_or(2) / 2;
    monitor.notice(
        fmt::format("using --weight {:.6g}, half the RMS difference between neighbours", weight));
    return weight;
  }

  void advance(Monitor&) override {
    const ConstField input = item().field();
    const ConstField latest = steps_done() > 0 ? ConstField(estimates_.latest()) : input;
    const auto share = static_cast<float>(tau_ / (1 + tau_));
    const auto momentum = static_cast<float>(shorten_step());
    const VectorField dual = duals_.spare();
    result_ = target_or(estimates_.spare());
    stencil(device_, {result_, dual.x, dual.y, dual.z},
            TotalVariationStep{latest, input, duals_.latest(), scaled(inverse_h_, weight_), share,
                               momentum, dual_step()});
    estimates_.swap();
    duals_.swap();
  }

  PerAxis<float> dual_step() const {
    const double sigma = 1 / (tau_ * 4 * std::max(squared_length(inverse_h_), 1.0));
    return scaled(inverse_h_, sigma / weight_);
  }

  // Gives the factor, which is also the momentum.
  double shorten_step() {
    const double factor = 1 / std::sqrt(1 + tau_);
    tau_ *= factor;
    return factor;
  }

  Device& device_;
  std::optional<double> given_weight_;
  PerAxis<double> inverse_h_;
  PingPong<Buffer> estimates_;
  PingPong<VectorBuffer> duals_;
  Field result_ = estimates_.latest();
  double weight_ = 1;
  double tau_ = 1;
};

struct TvDenoise {
  static constexpr auto name = "tv-denoise";
  static constexpr auto summary = "Remove noise and keep edges, by total variation";
  static constexpr auto example = "--weight 50";

  std::optional<double> weight;
  Index iterations = 100;

  void parameters(auto& visit) {
    visit("weight", weight, "How much to smooth, in the units of the values",
          above(0).otherwise("half the RMS difference between neighbours"));
    visit("iterations", iterations, "How many steps to take", at_least(1).counts_steps());
  }

  Footprint footprint(const Geometry& input) const {
    return {.output = input,
            .reach = Extent(1, 1, 1),
            .memory = float_volumes(input.shape.extent(), 8),
            .needs_finite_input = true,
            .steps_alone = iterations,
            .takes_any_pitch = true};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return std::make_unique<TotalVariationRunner>(device, input, iterations, weight);
  }
};

class FlowRunner final : public ResumableRunner {
 public:
  FlowRunner(Device& device, const Geometry& input, Index iterations, double mu)
      : ResumableRunner(device, iterations),
        device_(device),
        flows_(device.allocate_vector(input.shape.extent()),
               device.allocate_vector(input.shape.extent())) {
    const PerAxis<double> inverse_h = inverse_spacing(input);
    // As in diffusion, the voxel keeps a share of itself, so that a checkerboard fades.
    const double mu_dt = 1 / (2 * squared_length(inverse_h) + 1);
    const double finest = input.voxel_size().x / input.relative_spacing().x;
    for (int axis = 0; axis < 3; ++axis)
      step_.spread[axis] = static_cast<float>(mu_dt * inverse_h[axis] * inverse_h[axis]);
    step_.gradient.scale = scaled(inverse_h, 0.5 / finest);
    unit_stiffness_ = finest * std::sqrt(mu_dt / mu);
  }

  Channels result() override { return {result_.x, result_.y, result_.z}; }
  bool raises_alarm() const override { return true; }
  std::vector<Field> state() override {
    const VectorField flow = flows_.latest();
    return {flow.x, flow.y, flow.z};
  }
  std::vector<std::string> state_names() override { return vector_state_names(); }

  void measure(Device& holder, ConstField whole, Monitor&) override {
    const Summary values = summarise(holder, whole);
    const double range = static_cast<double>(values.max) - values.min;
    step_.stiffness = range > 0 ? static_cast<float>(std::min(unit_stiffness_ / range, 1e38)) : 0;
  }

 private:
  void set_out(Monitor&) override {
    result_ = flows_.latest();
    step_.gradient.values = item().field();
    const VectorField flow = flows_.latest();
    if (steps_done() == 0) stencil(device_, {flow.x, flow.y, flow.z}, step_.gradient);
  }

  void advance(Monitor&) override {
    step_.flow = flows_.latest();
    const VectorField spare = flows_.spare();
    result_ = {target_or(spare.x, 0), target_or(spare.y, 1), target_or(spare.z, 2)};
    stencil(device_, {result_.x, result_.y, result_.z}, step_);
    flows_.swap();
  }

  Device& device_;
  PingPong<VectorBuffer> flows_;
  VectorField result_ = flows_.latest();
  FlowStep step_{};
  double unit_stiffness_ = 0;  // for an edge map whose values span 1
};

struct GradientVectorFlow {
  static constexpr auto name = "gvf";
  static constexpr auto summary = "Spread an edge map's gradient into a field that points at edges";
  static constexpr auto example = "--mu 0.1 --iterations 200";
  static Traits traits() {
    return {.family = Family::evolution, .keeps_grid = false, .carries_on = true};
  }

  double mu = 0.2;
  Index iterations = 100;

  void parameters(auto& visit) {
    visit("mu", mu, "How smooth the field is, as for an edge map that runs from 0 to 1", above(0));
    visit("iterations", iterations, "How many steps to take; reaching n voxels takes about n^2",
          at_least(1).counts_steps());
  }

  Footprint footprint(const Geometry& input) const {
    return {.output = with_vector_per_channel(input),
            .reach = Extent(1, 1, 1),
            .memory = float_volumes(input.shape.extent(), 6),
            .needs_finite_input = true,
            .item_outputs = 3,
            .steps_alone = iterations,
            .takes_any_pitch = true};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return std::make_unique<FlowRunner>(device, input, iterations, mu);
  }
};

}  // namespace

OperationType tv_denoise_operation() { return declare<TvDenoise>(); }
OperationType gvf_operation() { return declare<GradientVectorFlow>(); }

}  // namespace voxmill::internal::ops
