#include "ops/align/aligner.hpp"
#include "ops/grid/resampler.hpp"

// The operations that align each time point with something, and move all its channels alike.

namespace voxmill::internal::ops {
namespace {

struct Registration {
  AlignmentSetup setup;
  Resampling resampling;
  // The one on which the mapping is found.
  Index channel = 0;
  Index step_limit = 1;
  // One for each time point, in place of finding them.
  std::vector<Mapping> given{};
  // It takes its input's first time point as the fixed volume, and gives the drift, in one step.
  bool is_stabilizing = false;

  // An item has every channel of the moving volume, and then the fixed one and its mask.
  Footprint footprint(std::vector<Need> others, Index their_time_points) const {
    const Geometry& input = setup.moving;
    const Extent own = input.shape.extent();
    const Index channels = input.shape.c;
    const Bytes prefiltered = float_volumes(own, resampling.spline == Spline::cubic ? 1 : 0);
    return {.output = on_grid(input, setup.fixed),
            .memory = float_volumes(setup.fixed.shape.extent(), channels) + prefiltered +
                      (given.empty() ? setup.memory() : Bytes()),
            .needs_finite_input = true,
            .item_inputs = channels,
            .item_outputs = channels,
            .why_whole = "as it compares whole volumes",
            .uses_position = true,
            .keeps_range = resampling.spline != Spline::cubic,
            .takes_any_pitch = true,
            .takes_any_target = true,
            .needs =
                [=, others = std::move(others)](const Part& part) {
                  std::vector<Need> all;
                  all.reserve(channels + others.size());
                  for (Index c = 0; c < channels; ++c)
                    all.push_back({0, {part.time_point, c, {{}, own}}});
                  all.insert(all.end(), others.begin(), others.end());
                  if (their_time_points > 1) all.at(channels).part.time_point = part.time_point;
                  return all;
                },
            .needs_whole = true,
            .gpu_scratch = prefiltered};
  }
};

class RegistrationRunner final : public Runner {
 public:
  RegistrationRunner(Device& device, Registration job)
      : Runner(job.step_limit), device_(device), job_(std::move(job)) {
    if (job_.given.empty()) aligner_.emplace(device, job_.setup);
    if (aligner_) aligner_->reset();
    follow(aligner_ ? aligner_->mapping() : job_.given[0]);
    const Geometry& input = job_.setup.moving;
    resampler_.emplace(device, job_.resampling, input, input.shape.extent(), true);
  }

  Channels result() override {
    if (std::exchange(is_outdated_, false)) {
      follow(mapping());
      for (std::size_t c = 0; resampler_ && c < results_.size(); ++c)
        resampler_->apply(job_.resampling, item().channels[c], results_[c]);
    }
    return {results_.begin(), results_.end()};
  }

  Channels backdrop() const override {
    return job_.is_stabilizing ? Channels() : Channels{other(0)};
  }
  Row plotted() override { return {{"match", aligner_ ? aligner_->match().quality : NAN}}; }

  std::vector<Value> take_values() override {
    const Mapping found = mapping();
    Row row;
    if (job_.is_stabilizing) {
      const auto [z, y, x] = shift_of(found.affine, job_.setup.fixed);
      row = {{"z", z}, {"y", y}, {"x", x}};
    }
    const Match match = is_aligning_ && aligner_ ? aligner_->match()
                                                 : Match{aligner_ ? 1 : NAN, aligner_ ? 1 : NAN};
    row.insert(row.end(), {{"match", match.quality}, {"overlap", match.overlap}});
    return {Transform{{found}, job_.setup.fixed}, Table::of(row)};
  }

 private:
  ConstField other(std::size_t number) const {
    return item().channels.at(results_.size() + number);
  }
  void follow(const Mapping& mapping) {
    job_.resampling.follow(mapping, job_.setup.moving, job_.setup.fixed);
  }
  Mapping mapping() const {
    if (!aligner_) return job_.given.at(item().time_point);
    return is_aligning_ ? aligner_->mapping() : Mapping();
  }

  void begin(Monitor&) override {
    results_ = item().targets;
    for (std::size_t c = results_.size(); std::cmp_less(c, job_.setup.moving.shape.c); ++c) {
      if (c == buffers_.size()) buffers_.push_back(device_.allocate(job_.resampling.extent));
      results_.push_back(buffers_[c]);
    }
    is_outdated_ = true;
    is_aligning_ = aligner_ && !(job_.is_stabilizing && item().time_point == 0);
    if (!is_aligning_ || !aligner_) return;
    aligner_->start(other(0), item().channels.at(job_.channel),
                    job_.setup.has_mask ? other(1) : ConstField());
  }

  void advance(Monitor& monitor) override {
    is_outdated_ = true;
    if (!is_aligning_ || !aligner_) return;
    for (aligner_->step(); job_.is_stabilizing && !aligner_->done(); aligner_->step())
      monitor.throw_if_cancelled();
    if (!aligner_->done() && steps_done() + 1 < step_limit()) return;
    if (!aligner_->done()) monitor.warning("the registration had not settled. Raise --iterations");
    const bool is_series = job_.setup.moving.shape.t > 1;
    warn_if_poor(aligner_->match(),
                 is_series ? fmt::format("time point {}", item().time_point) : "this", monitor);
  }

  bool converged() const override { return aligner_ && aligner_->done(); }

  Device& device_;
  Registration job_;
  std::optional<Aligner> aligner_;
  std::optional<Resampler> resampler_;
  std::vector<Buffer> buffers_;
  std::vector<Field> results_;
  bool is_aligning_ = false;
  bool is_outdated_ = true;
};

void refuse_vectors(const Geometry& input) {
  if (!input.vector_field) return;
  throw Error(
      "the input is a vector field, whose vectors would not be turned with it. Align another "
      "volume, "
      "and give its transform to resample");
}

struct Register : Interpolated {
  static constexpr auto name = "register";
  static constexpr auto summary = "Line a volume up with another, on that one's grid";
  static constexpr auto example = "--fixed baseline.nii.gz --model rigid --save-transform map.tfm";
  static Traits traits() {
    return {.family = Family::alignment,
            .keeps_grid = false,
            .plots = Plot::own,
            .input_name = "MOVING",
            .input_help = "The volume to move",
            .further_outputs = {
                {"transform", ValueKind::transform,
                 "the transform: ITK's .tfm, or a displacement field such as .nrrd", "", true},
                {"match", ValueKind::table, "how well the two match", "", true}}};
  }

  VolumeInput fixed;
  Model model = Model::rigid;
  VolumeInput mask;
  Picks channel{"channel", "0"};
  std::optional<Picks> fixed_channel;
  std::optional<Lengths> smoothness;
  Index iterations = 2000;

  void parameters(auto& visit) {
    visit("fixed", fixed, "The volume that stays", required());
    visit("model", model, "How it may move");
    visit("mask", mask,
          "A volume on the fixed one's grid, which is 0 where the two are not to be compared",
          otherwise("all of it counts"));
    visit("channel", channel, "The channel to compare; all are moved", otherwise("0"));
    visit("fixed-channel", fixed_channel, "That of the fixed volume",
          otherwise("its only one, or --channel"));
    visit("smoothness", smoothness,
          "The width of the finest detail of a deformation, in voxels or with a unit",
          above(0).otherwise("a 24th of the volume's side"));
    Interpolated::parameters(visit);
    visit("iterations", iterations, "The most steps to take; it stops once it has settled",
          at_least(1).counts_steps());
  }

  void check(const Geometry& input, Monitor& monitor) const {
    refuse_vectors(input);
    if (smoothness && model != Model::deformable)
      throw UsageError("--smoothness needs --model deformable");
    if (fixed->shape.t != 1 && fixed->shape.t != input.shape.t) {
      throw Error(
          "--fixed has {} time points, and must have one or the input's {}. Select one first",
          fixed->shape.t, input.shape.t);
    }
    if (mask && mask->shape != Shape::of(fixed->shape.extent())) {
      throw Error(
          "--mask is {}, and must be one channel of the fixed volume's {}. Resample it with --like",
          to_string(mask->shape), to_string(fixed->shape.extent()));
    }
    if (mask) warn_if_misaligned(*fixed, *mask, monitor);
    if (input.calibrated() != fixed->calibrated()) {
      monitor.warning(fmt::format(
          "the {} volume has no voxel size and the other has, so they may not be to scale. Give it "
          "one with 'voxmill convert --spacing'",
          input.calibrated() ? "fixed" : "moving"));
    }
  }

  Registration registration(const Geometry& input) const {
    AlignmentSetup setup{*fixed, input, model, mask != nullptr};
    if (smoothness) {
      const double voxels = smoothness->in_voxels(*fixed, "smoothness").x;
      if (voxels < 1) throw UsageError("--smoothness must be at least a voxel");
      setup.smoothness = voxels * fixed->voxel_size().x;
    }
    return {setup, resampling_of(input), channel.channel_of(input), iterations};
  }

  Footprint footprint(const Geometry& input) const {
    const Box whole{{}, fixed->shape.extent()};
    const bool has_choice = fixed_channel || fixed->shape.c > 1;
    std::vector<Need> others{
        {1, {0, has_choice ? fixed_channel.value_or(channel).channel_of(*fixed) : 0, whole}}};
    if (mask) others.push_back({2, {0, 0, whole}});
    return registration(input).footprint(others, fixed->shape.t);
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, const Window&) const {
    return std::make_unique<RegistrationRunner>(device, registration(input));
  }
};

struct Stabilize : Interpolated {
  static constexpr auto name = "stabilize";
  static constexpr auto summary = "Remove drift, by lining every time point up with the first";
  static constexpr auto example = "--channel DAPI --save-drift drift.csv";
  static Traits traits() {
    return {.family = Family::alignment,
            .keeps_grid = false,
            .further_outputs = {
                {"transform", ValueKind::transform, "a transform for each time point", "", true},
                {"drift", ValueKind::table, "each time point's drift, in voxels", "", true}}};
  }

  Picks channel{"channel", "0"};
  LinearModel model = LinearModel::translation;
  std::optional<Transform> transform;

  void parameters(auto& visit) {
    visit("channel", channel, "The channel on which the drift is measured; all are moved",
          otherwise("0"));
    visit("model", model, "How a time point may have moved");
    visit("transform", transform, "Transforms that were saved before, in place of measuring");
    Interpolated::parameters(visit);
  }

  void check(const Geometry& input, Monitor& monitor) const {
    refuse_vectors(input);
    if (transform) require_affine_series(*transform, input.shape.t, "time points");
    if (input.shape.t == 1) {
      monitor.warning(
          "the input has one time point, so nothing is moved. If its planes are time points, say "
          "so with --axes");
    }
  }

  Registration registration(const Geometry& input) const {
    return {{input, input, model_of(model)},
            resampling_of(input),
            channel.channel_of(input),
            1,
            transform ? transform->series : std::vector<Mapping>(),
            true};
  }

  Footprint footprint(const Geometry& input) const {
    const Need first{0, {0, channel.channel_of(input), {{}, input.shape.extent()}}};
    return registration(input).footprint(std::vector(transform ? 0 : 1, first), 1);
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, const Window&) const {
    return std::make_unique<RegistrationRunner>(device, registration(input));
  }
};

}  // namespace

OperationType register_operation() { return declare<Register>(); }
OperationType stabilize_operation() { return declare<Stabilize>(); }

}  // namespace voxmill::internal::ops
