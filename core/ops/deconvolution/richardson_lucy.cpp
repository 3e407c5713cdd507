#include <algorithm>
#include <cmath>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "ops/convolution/scaling.hpp"
#include "ops/deconvolution/exhibits.hpp"
#include "ops/deconvolution/roughness.hpp"
#include "ops/deconvolution/stored_estimate.hpp"

namespace voxmill::internal::ops {
namespace {

// The solver. It takes a volume that fits as one tile, which then never leaves the device.
class RichardsonLucy final : public Runner {
 public:
  // With `tiles`, the problem is that of a window, and items and results are held by `host`.
  RichardsonLucy(Device& device, const Deconvolution& problem, std::vector<Psf> psfs,
                 Device* host = nullptr, const Tiles* tiles = nullptr)
      : Runner(Momentum(problem).limit()),
        device_(device),
        problem_(problem),
        momentum_(problem),
        blur_(device, problem, std::move(psfs)),
        tiles_(tiles ? *tiles : Tiles::whole(problem.image)),
        trails_(problem.is_accelerated() && tiles == nullptr && problem.tv == 0 &&
                problem.smoothing == 0),
        observation_(host ? *host : device, problem) {
    const Extent extent = blur_.layout().estimate;
    estimate_ = device.allocate_spillable(extent, row_alignment);
    if (problem.is_accelerated()) ahead_ = device.allocate_spillable(extent, row_alignment);
    if (problem.needs_rescaling() || problem.smoothing > 0) make_spare();
    if (problem.smoothing > 0) {
      roughness_ = std::make_unique<Roughness>(device, problem, extent, row_alignment);
      blur_.expect(SmoothingLink{}, extent);
    }
    if (!tiles) blur_.expect(problem.holds_out ? Link(HeldOutLink{}) : RatioLink{}, problem.image);
    blur_.expect(update_link({}, {}, {}), extent);
    if (!tiles) return;
    stored_ = std::make_unique<StoredEstimate>(device, *host, *tiles, blur_.layout());
    own_ = stored_->team_tiles();
    observed_ = device.allocate(problem.image);
    ratio_ = device.allocate(problem.image);
    blur_.use_channel(0, estimate_);
  }

  Channels result() override {
    if (std::exchange(is_scattered_, false)) gather();
    const Box image{blur_.layout().image_corner, tiles_.volume};
    const Field latest = (stored_ ? stored_->latest() : estimate_.field()).crop(image);
    if (!needs_finishing()) return {latest};
    if (!stored_ && problem_.needs_rescaling()) seen_ = light_seen({{}, estimate_.extent()});
    const Field scaled =
        item().targets.empty() || !finished()
            ? (stored_ ? stored_->spare() : spare_.field()).crop({{}, image.extent})
            : item().targets[0];
    // Light in the padding was never measured, so the two sums cannot be compared.
    const bool rescales = seen_ > 0 && !observation_.is_padded();
    generate(holder(), scaled,
             Rescale{latest, static_cast<float>(rescales ? observation_.sum / seen_ : 1),
                     kept_offset()});
    if (exponent_ != 0) scale(holder(), scaled, scaled, -exponent_);
    observation_.clear_padding(scaled);
    return {scaled};
  }

  bool raises_alarm() const override { return !stored_ && blur_.raises_alarm(); }

  // The I-divergence per count, of the point that the latest step set out from.
  std::optional<double> misfit() const override {
    return problem_.holds_out ? held_out_ : momentum_.misfit();
  }

  Row chosen() const override {
    Row row = observation_.chosen();
    if (!problem_.iterations) row.emplace_back("iterations", steps_done());
    return row;
  }

  std::vector<Exhibit> exhibits() override {
    const Stack image = Stack::on(holder(), item().field());
    const Box part = informative_part(image);
    const Point centre = part.corner + part.extent.centre();
    const Psf& psf = blur_.psf_of(item().first_channel);
    std::vector all{exhibit_of("Before", image, centre),
                    exhibit_of("After", Stack::on(holder(), result()[0]), centre),
                    exhibit_of("PSF", Stack::of(psf.view()), brightest(psf))};
    const Tile tile = tiles_[tiles_.number_at(centre)];
    if (stored_) {
      bring_image(tile);
      stored_->recall(0, tile, estimate_);
    }
    const Buffer predicted = device_.allocate(problem_.image);
    blur_.load(estimate_);
    blur_.apply();
    blur_.store(predicted);
    const Stack observed =
        Stack::on(device_, stored_ ? ConstField(observed_) : observation_.image());
    all.push_back(exhibit_of("Residual",
                             residual_of(observed, Stack::on(device_, predicted), observation_),
                             centre - tile.window.corner));
    return all;
  }

 private:
  static constexpr Bytes row_alignment{128};

  Device& holder() const { return stored_ ? stored_->host() : device_; }
  // Whether tiles take turns on the device. A member of a team may have only one, which stays
  // there.
  bool travels() const { return stored_ && !own_.are_resident(); }
  // The point that a step sets out from.
  Buffer& departure() { return ahead_ ? ahead_ : estimate_; }

  float kept_offset() const {
    return problem_.background.is_given()
               ? 0
               : static_cast<float>(std::ldexp(problem_.camera.offset, exponent_));
  }
  bool needs_finishing() const {
    return problem_.needs_rescaling() || exponent_ != 0 || observation_.is_padded() ||
           kept_offset() != 0;
  }
  void make_spare() {
    if (!spare_) spare_ = device_.allocate_spillable(estimate_.extent(), row_alignment);
  }
  bool smooths() const { return roughness_ && roughness_->acts(steps_done()); }

  void begin(Monitor& monitor) override {
    momentum_ = Momentum(problem_);
    weight_ = 0;
    observation_.take(item(), blur_.psf_of(item().first_channel), monitor);
    exponent_ = observation_.take_to_safe_scale();
    // Where the plan has no room for it, it is rarely needed.
    if (!stored_ && needs_finishing()) make_spare();
    blur_.use_channel(item().first_channel, estimate_);
    level_ = std::max(observation_.mean - observation_.pedestal, 1e-3F * observation_.mean);
    if (stored_) stored_->start(level_, problem_.is_accelerated() && travels());
    if (travels()) return;
    if (stored_ && own_.first() < own_.end()) bring_image(tiles_[own_.first()]);
    if (problem_.has_own_back_projector()) {
      start_from_image();
    } else {
      fill(device_, estimate_, level_);
    }
    if (ahead_) fill(device_, ahead_, level_);
    blur_.load(estimate_);
  }

  void start_from_image() {
    ConstField image = observation_.image();
    if (observation_.is_padded()) {
      const Field filled = spare_.field().crop({{}, image.extent});
      observation_.fill_padding(filled);
      image = filled;
    }
    generate(
        device_, estimate_.field(),
        Signal{image, blur_.layout().image_corner, observation_.dark_level, 1e-3F * level_, 0});
  }

  void advance(Monitor& monitor) override {
    Fit fit;
    seen_ = 0;
    last_weight_ = weight_;
    const bool steers = roughness_ && roughness_->begins_round(steps_done());
    if (steers && travels()) stored_->keep_as_guide(weight_);
    for (Index number = own_.first(); number < own_.end(); ++number) {
      const Tile tile = tiles_[number];
      if (travels()) bring(tile, monitor);
      if (steers && !travels()) roughness_->steer(ahead_, tile.window.corner, level_);
      blur_.apply();
      take_ratio(tile, fit);
      blur_.adjoint();
      if (problem_.tv > 0) smooth(departure(), seam_in(tile));
      if (smooths()) roughness_->pull(ahead_, spare_);
      // The device has the back projection to work on while this waits.
      if (number + 1 == own_.end()) record_fit(stored_ ? fit.sums : blur_.sums());
      blur_.relink(update_link(estimate_, departure(), blur_.coverage()));
      if (stored_ && problem_.needs_rescaling()) seen_ += light_seen(stored_->own_part(tile));
      if (travels()) stored_->keep(tile, estimate_);
    }
    if (own_.first() == own_.end()) record_fit({});
    if (stored_) pass_on_halos();
    if (trails_) std::swap(estimate_, ahead_);
    if (momentum_.automatic()) announce_the_end(monitor);
  }

  void pass_on_halos() {
    if (problem_.needs_rescaling()) own_.add_up({&seen_, 1});
    is_scattered_ = own_.team() != nullptr;
    if (travels()) {
      stored_->replace();
      own_.exchange_halos(holder(), std::array{stored_->latest()});
    } else {
      own_.exchange_halos(device_, std::array{departure().field()});
      blur_.load(departure());
    }
  }

  void gather() {
    if (!travels()) {
      if (own_.first() < own_.end()) stored_->keep(tiles_[own_.first()], estimate_);
      stored_->replace();
    }
    own_.gather(holder(), std::array{stored_->latest()});
  }

  void bring_image(const Tile& tile) {
    upload_window(device_, observation_.image(), tile.window.corner, observed_);
    blur_.move_to(tile.window.corner.z);
  }

  // The momentum depends on the fit of all tiles, so it is applied as a tile next comes in.
  void bring(const Tile& tile, const Monitor& monitor) {
    monitor.throw_if_cancelled();
    bring_image(tile);
    if (smooths()) {
      stored_->recall_guide(tile, spare_);
      roughness_->steer(spare_, tile.window.corner, level_);
    }
    stored_->recall(0, tile, estimate_);
    if (ahead_) {
      stored_->recall(1, tile, ahead_);
      generate(device_, ahead_.field(), Ahead{estimate_, ahead_, last_weight_});
    }
    blur_.load(departure());
  }

  // Turns the prediction into the image's ratio to it. A halo must not count in the fit, so only
  // a whole volume can have this fused with the transforms.
  void take_ratio(const Tile& tile, Fit& fit) {
    if (!stored_) {
      const RatioLink ratio = ratio_link(observation_.image());
      blur_.relink(problem_.holds_out ? Link(HeldOutLink{ratio}) : ratio);
      return;
    }
    const Box core = tile.core_in_window();
    blur_.store(ratio_);
    fit.merge(reduce(
        device_, core.extent,
        TallyFit<RatioLink>{ratio_link(observed_.field().crop(core)), ratio_.field().crop(core)}));
    generate(device_, ratio_.field(), Linked<RatioLink>{ratio_link(observed_), ratio_});
    blur_.load(ratio_);
  }

  double light_seen(const Box& box) const {
    return reduce(device_, box.extent, TallySeen{estimate_, blur_.coverage(), box.corner}).sum;
  }

  // Where the volume's opposite edges meet in a window that wraps round.
  Point seam_in(const Tile& tile) const {
    Point seam;
    for (int axis = 0; axis < 3 && tiles_.wraps; ++axis)
      seam[axis] = modulo(-tile.window.corner[axis], tiles_.volume[axis]);
    return seam;
  }

  void record_fit(LinkSums sums) {
    own_.add_up(sums.value);
    const auto per_count = [&](double sum) {
      return observation_.sum > 0 ? sum / observation_.sum : 0;
    };
    momentum_.record(per_count(sums.value[0]), sums.value[1], blur_.noise());
    held_out_ = per_count(sums.value[1]) / HeldOutLink::share;
    weight_ = smooths() ? roughness_->momentum_after(steps_done() + 1) : momentum_.weight();
  }

  void announce_the_end(Monitor& monitor) const {
    const Index count = steps_done() + 1;
    if (!momentum_.settled() && count < step_limit()) return;
    monitor.notice(fmt::format("stopped{} {}; --iterations {} gives the same result",
                               place_of(item()),
                               momentum_.settled() ? "where more iterations would mostly fit noise"
                                                   : "at the limit, with the fit still improving",
                               count));
  }

  bool converged() const override { return momentum_.settled(); }

  RatioLink ratio_link(ConstField observed) const {
    constexpr float tiny = std::numeric_limits<float>::min();
    // An FFT's rounding noise scales with the largest value that goes into it.
    const float largest = steps_done() == 0 ? observation_.mean : observation_.peak;
    // One step after any start, even a lone count is predicted at about the PSF's energy.
    const double share = blur_.psf_energy() / 100 * largest / std::max(observation_.peak, tiny);
    return {observed,
            observation_.dark_level,
            observation_.pedestal,
            observation_.saturation,
            std::max(1e-7F * largest, tiny),
            static_cast<float>(share),
            1 / std::max(observation_.peak, tiny)};
  }

  Link update_link(Field estimate, Field ahead, const Coverage& seen) const {
    if (smooths()) return roughness_->link(estimate, ahead, spare_, seen, weight_);
    if (trails_) return TrailingLink{estimate, ahead, seen, last_weight_, weight_};
    if (problem_.is_accelerated()) return MomentumLink{estimate, ahead, seen, weight_};
    // Negative lobes could switch a voxel off for good, and would blow up if divided by coverage.
    if (problem_.has_own_back_projector()) return UpdateLink{estimate, 0.01F};
    if (problem_.edges == Edges::wrap) return UpdateLink{estimate, 0};
    return EdgeUpdateLink{estimate, seen};
  }

  void smooth(Buffer& field, Point seam) {
    PerAxis<float> inverse_spacing;
    double stiffness = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (problem_.image[axis] == 1) continue;
      inverse_spacing[axis] = static_cast<float>(1 / problem_.relative_spacing[axis]);
      stiffness += 4 * std::pow(inverse_spacing[axis], 2);
    }
    stencil(device_, {spare_.field()},
            TotalVariationFactor{field, inverse_spacing, static_cast<float>(problem_.tv),
                                 static_cast<float>(problem_.tv * stiffness),
                                 1 / std::max(observation_.mean, 1e-37F),
                                 as_ints(seam.z, seam.y, seam.x)});
    std::swap(field, spare_);
  }

  Device& device_;
  Deconvolution problem_;
  Momentum momentum_;
  Blur blur_;
  Tiles tiles_;
  // Whether `ahead_` holds the estimate before the latest instead.
  bool trails_;
  Observation observation_;
  std::unique_ptr<Roughness> roughness_;
  // The momentum with which the next step sets out, and that of the one under way.
  float weight_ = 0;
  float last_weight_ = 0;
  float level_ = 0;  // of the flat start
  double held_out_ = 0;
  TeamTiles own_{Tiles::whole(tiles_.volume)};
  // Other members have parts of the latest estimate.
  bool is_scattered_ = false;
  Buffer estimate_;
  Buffer ahead_;
  Buffer spare_;
  // The image and the estimates are too large by this power of two.
  int exponent_ = 0;
  double seen_ = 0;
  // Only in tiles.
  std::unique_ptr<StoredEstimate> stored_;
  Buffer observed_;
  Buffer ratio_;
};

}  // namespace

void state_richardson_lucy_memory(const Deconvolution& problem, Footprint& footprint) {
  const Layout layout(problem);
  const Extent grid = layout.grid.size;
  const Index estimates = (problem.is_accelerated() ? 2 : 1) +
                          (problem.needs_rescaling() || problem.is_adaptive() ? 1 : 0);
  const Index strata = problem.strata.count;
  footprint.spillable = float_volumes(layout.estimate, estimates);
  if (problem.is_adaptive())
    footprint.spillable = footprint.spillable + float_volumes(problem.image, 1);
  footprint.memory = footprint.spillable + float_volumes(grid, 1) +
                     float_volumes(layout.coverage, 1) +
                     float_volumes(layout.estimate, strata > 1 ? 3 : 0);
  if (problem.smoothing > 0)
    footprint.memory = footprint.memory + Roughness::memory(layout.estimate);
  footprint.cpu_scratch = float_volumes(grid, problem.has_own_back_projector() ? 2 : strata);
  footprint.gpu_scratch = problem.has_own_back_projector()
                              ? footprint.cpu_scratch
                              : gpu_spectrum_size(problem.psf, grid) * strata;
}

std::unique_ptr<Runner> make_tiled_richardson_lucy(Device& device, Device& host, const Tiles& tiles,
                                                   Deconvolution problem, std::vector<Psf> psfs) {
  problem.image = tiles.window();
  return std::make_unique<RichardsonLucy>(device, problem, std::move(psfs), &host, &tiles);
}

std::unique_ptr<Runner> make_richardson_lucy(Device& device, const Deconvolution& problem,
                                             std::vector<Psf> psfs) {
  return std::make_unique<RichardsonLucy>(device, problem, std::move(psfs));
}

}  // namespace voxmill::internal::ops
