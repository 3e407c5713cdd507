#include <cmath>

#include "backend/loops.hpp"
#include "build_options.hpp"
#include "kernels/diffusion.hpp"
#include "ops/declaration.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::ops {
namespace {

enum class Model { heat, perona_malik };
std::vector<std::string> choice_names(Model) { return {"heat", "perona-malik"}; }

// The total weight of a voxel's neighbours, which a stable step must not take past 1.
double neighbour_weight(const Geometry& input) {
  double weight = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (input.shape.extent()[axis] > 1) weight += 2 / std::pow(input.relative_spacing()[axis], 2);
  }
  return weight;
}

struct Diffuse {
  static constexpr auto name = "diffuse";
  static constexpr auto summary = "Smooth by diffusion, evenly or stopping at edges";
  static constexpr auto example = "--model perona-malik --iterations 20 --kappa 30";
  static Traits traits() { return {.family = Family::evolution, .carries_on = true}; }

  Model model = Model::heat;
  Index iterations = 10;
  std::optional<double> dt;
  std::optional<double> kappa;

  void parameters(auto& visit) {
    visit("model", model, "heat smooths evenly; perona-malik keeps edges",
          Terms{}.starting_at("perona-malik"));
    visit("iterations", iterations, "How many steps to take",
          at_least(1).counts_steps().starting_at("20"));
    visit("dt", dt, "The time step", above(0).otherwise("a stable step"));
    visit("kappa", kappa,
          "For perona-malik, the difference between neighbours at which smoothing halves",
          above(0).otherwise("the volume's RMS difference"));
  }

  Footprint footprint(const Geometry& input) const {
    // The slack admits the limit as a user would round it.
    if (dt && *dt * neighbour_weight(input) > 1 + 1e-6) {
      throw UsageError(
          "--dt {} is unstable for this voxel size: use at most {:.7g}, or leave it out", *dt,
          1 / neighbour_weight(input));
    }
    return {.output = input,
            .reach = Extent(1, 1, 1),
            .memory = float_volumes(input.shape.extent(), 2),
            .steps_alone = iterations,
            .takes_any_pitch = true};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor& monitor) const;
};

class DiffusionRunner final : public ResumableRunner {
 public:
  DiffusionRunner(Device& device, const Geometry& input, const Diffuse& settings)
      : ResumableRunner(device, settings.iterations),
        device_(device),
        settings_(settings),
        // At the limit itself a checkerboard would never fade, so the voxel keeps a share.
        dt_(static_cast<float>(settings.dt.value_or(1 / (neighbour_weight(input) + 1)))),
        buffers_(device.allocate(input.shape.extent()), device.allocate(input.shape.extent())) {
    for (int axis = 0; axis < 3; ++axis)
      h_squared_[axis] = static_cast<float>(std::pow(input.relative_spacing()[axis], 2));
  }

  Channels result() override {
    catch_up();
    return {result_};
  }
  std::vector<Field> state() override {
    catch_up();
    return {buffers_.latest()};
  }
  bool raises_alarm() const override { return true; }
  Row chosen() const override {
    Row row;
    if (!settings_.dt) row.emplace_back("dt", double{dt_});
    if (settings_.model == Model::perona_malik && !settings_.kappa)
      row.emplace_back("kappa", kappa_);
    return row;
  }

  void measure(Device& holder, ConstField whole, Monitor& monitor) override {
    if (settings_.model == Model::perona_malik)
      kappa_ = settings_.kappa ? *settings_.kappa : estimate_kappa(holder, whole, monitor);
  }

 private:
  double estimate_kappa(Device& holder, ConstField whole, Monitor& monitor) const {
    const Extent extent = whole.extent;
    Index pairs = 0;
    for (int axis = 0; axis < 3; ++axis)
      pairs += extent.count() / extent[axis] * (extent[axis] - 1);
    const double sum = reduce(holder, extent, SquaredSlopes{whole, h_squared_}).sum;
    if (!std::isfinite(sum))
      throw Error(
          "--kappa cannot be estimated from a volume with NaN or infinity. Give it, or use "
          "--replace-nan VALUE");
    const double kappa = sum > 0 ? std::sqrt(sum / static_cast<double>(pairs)) : 1;
    monitor.notice(
        fmt::format("using --kappa {:.6g}, the RMS difference between neighbours", kappa));
    return kappa;
  }

  void set_out(Monitor&) override { put_off_ = false; }

  // A GPU takes two steps of heat in one pass over memory, unless the first is looked at.
  void advance(Monitor&) override {
    const bool pairs = settings_.model == Model::heat && is_gpu(device_) && !item().is_steered &&
                       has_small_planes(item().field().extent);
    if (pairs && !put_off_ && steps_done() + 1 < step_limit()) {
      put_off_ = true;
      return;
    }
    const Index count = std::exchange(put_off_, false) ? 2 : 1;
    take_steps(steps_done() + 1 - count, count, target_or(buffers_.spare()));
  }

  void catch_up() {
    if (std::exchange(put_off_, false)) take_steps(steps_done() - 1, 1, buffers_.spare());
  }

  void take_steps(Index first, Index count, Field target) {
    const ConstField source = first == 0 ? item().field() : ConstField(buffers_.latest());
    const PerAxis<float> weight{dt_ / h_squared_.z, dt_ / h_squared_.y, dt_ / h_squared_.x};
    if (settings_.model == Model::perona_malik) {
      stencil(device_, {target},
              PeronaMalikStep{source, h_squared_, static_cast<float>(1 / kappa_), dt_});
    } else if (count == 1) {
      stencil(device_, {target}, HeatStep{source, weight});
    } else {
#if VOXMILL_CUDA
      cuda::stencil_twice(device_, target, HeatStep{source, weight});
#endif
    }
    result_ = target;
    buffers_.swap();
  }

  Device& device_;
  Diffuse settings_;
  float dt_;
  double kappa_ = 1;
  bool put_off_ = false;
  PerAxis<float> h_squared_;
  PingPong<Buffer> buffers_;
  Field result_ = buffers_.latest();
};

std::unique_ptr<Runner> Diffuse::prepare(Device& device, const Geometry& input,
                                         Monitor& monitor) const {
  if (kappa && model == Model::heat)
    monitor.warning("--kappa has no effect without --model perona-malik");
  return std::make_unique<DiffusionRunner>(device, input, *this);
}

}  // namespace

OperationType diffuse_operation() { return declare<Diffuse>(); }

}  // namespace voxmill::internal::ops
