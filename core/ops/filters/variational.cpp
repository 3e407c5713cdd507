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

// On the CPU, the ends of a row are set apart so that the rest can be vectorised.
template <class Target, class Rule>
void generate_at_sites(Device& device, ConstField layout, const Target& target, const Rule& rule) {
  if (device.info().kind != DeviceKind::cpu) {
#if VOXMILL_CUDA
    cuda::generate(device, target, AtSites<Rule>{layout, rule});
#endif
    return;
  }
  cpu::for_each_row(layout.extent, [layout, target, rule](Index z, Index y) {
    const Index last = layout.extent.x - 1;
    Site site = Site::of(layout, {z, y, 0});
    target.store({z, y, 0}, rule(site));
    site.before.x = -1;
    site.after.x = 1;
    VOXMILL_INDEPENDENT
    for (Index x = 1; x < last; ++x)
      target.store({z, y, x}, rule(Site{site.at + x, site.before, site.after}));
    if (last > 0) target.store({z, y, last}, rule(Site::of(layout, {z, y, last})));
  });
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
        dual_(device.allocate_vector(input.shape.extent())) {}

  Channels result() override { return {estimates_.latest()}; }
  std::vector<Field> state() override {
    return {estimates_.latest(), estimates_.spare(), dual_.x, dual_.y, dual_.z};
  }

  void measure(Device& holder, ConstField whole, Monitor& monitor) override {
    weight_ = given_weight_ ? *given_weight_ : estimate_weight(holder, whole, monitor);
  }

 private:
  void set_out(Monitor&) override {
    tau_ = 1;
    momentum_ = 0;
    for (Index step = 0; step < steps_done(); ++step) shorten_step();
    for (const Buffer* component : {&dual_.x, &dual_.y, &dual_.z}) fill(device_, *component, 0);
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
    const ConstField previous = steps_done() > 1 ? ConstField(estimates_.spare()) : input;
    const double sigma = 1 / (tau_ * 4 * std::max(squared_length(inverse_h_), 1.0));
    generate_at_sites(
        device_, input, dual_.field(),
        DualAscent{latest.data, previous.data, dual_.field(), static_cast<float>(momentum_),
                   scaled(inverse_h_, sigma / weight_)});
    generate_at_sites(
        device_, input, estimates_.spare(),
        PrimalDescent{latest.data, input.data, dual_.field(), scaled(inverse_h_, weight_),
                      static_cast<float>(tau_ / (1 + tau_))});
    estimates_.swap();
    shorten_step();
  }

  void shorten_step() {
    momentum_ = 1 / std::sqrt(1 + tau_);
    tau_ *= momentum_;
  }

  Device& device_;
  std::optional<double> given_weight_;
  PerAxis<double> inverse_h_;
  PingPong<Buffer> estimates_;
  VectorBuffer dual_;
  double weight_ = 1;
  double tau_ = 1;
  double momentum_ = 0;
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
            .memory = float_volumes(input.shape.extent(), 5),
            .needs_finite_input = true,
            .steps_alone = iterations};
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

  Channels result() override {
    const VectorField flow = flows_.latest();
    return {flow.x, flow.y, flow.z};
  }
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
    step_.gradient.values = item().field().data;
    generate_at_sites(device_, item().field(), flows_.latest(), step_.gradient);
  }

  void advance(Monitor&) override {
    step_.flow = flows_.latest();
    generate_at_sites(device_, item().field(), flows_.spare(), step_);
    flows_.swap();
  }

  Device& device_;
  PingPong<VectorBuffer> flows_;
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
            .steps_alone = iterations};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor&) const {
    return std::make_unique<FlowRunner>(device, input, iterations, mu);
  }
};

}  // namespace

OperationType tv_denoise_operation() { return declare<TvDenoise>(); }
OperationType gvf_operation() { return declare<GradientVectorFlow>(); }

}  // namespace voxmill::internal::ops
