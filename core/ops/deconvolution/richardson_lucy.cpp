#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "kernels/deconvolution.hpp"
#include "ops/deconvolution/momentum.hpp"
#include "ops/deconvolution/problem.hpp"
#include "ops/operation.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::ops {
namespace {

// Where things lie. With open edges the estimate holds every voxel whose light can reach the image,
// and the PSF's last tap causes no shift, which puts the prediction in the grid's corner.
struct Layout {
  Extent estimate;
  Point psf_origin;
  Point image_corner;  // within the estimate
  ConvolutionGrid grid;
  // The smallest image that has the same Coverage, and the extent of that table.
  Extent small_image;
  Extent coverage;

  explicit Layout(const Deconvolution& problem)
      : estimate(problem.image), psf_origin(problem.psf.centre()), small_image(problem.image) {
    for (int axis = 0; axis < 3; ++axis) {
      const Index taps = problem.psf[axis];
      if (problem.edges == Edges::open) {
        estimate[axis] += taps - 1;
        psf_origin[axis] = taps - 1;
        image_corner[axis] = taps - 1 - taps / 2;
      }
      if (axis < 2)
        small_image[axis] = problem.edges == Edges::wrap ? 1 : std::min(small_image[axis], taps);
      coverage[axis] = estimate[axis] - problem.image[axis] + small_image[axis];
    }
    grid = ConvolutionGrid::around(estimate,
                                   problem.edges == Edges::open ? Extent(1, 1, 1) : problem.psf,
                                   problem.edges == Edges::wrap ? Boundary::wrap : Boundary::zero);
  }
};

bool is_accelerated(const Deconvolution& problem) {
  return problem.method == DeconvolutionMethod::accelerated;
}

bool has_own_back_projector(const Deconvolution& problem) {
  return problem.method == DeconvolutionMethod::wiener_butterworth;
}

// Only the plain update keeps the amount of light by itself.
bool needs_rescaling(const Deconvolution& problem) {
  return problem.tv > 0 || has_own_back_projector(problem);
}

class RichardsonLucy : public Runner {
 public:
  RichardsonLucy(Device& device, const Deconvolution& problem, std::vector<Psf> psfs,
                 bool fuses_ratio = true)
      : Runner(Momentum(problem).limit()),
        device_(device),
        problem_(problem),
        layout_(problem),
        psfs_(std::move(psfs)),
        momentum_(problem),
        convolver_(device.make_convolver(layout_.grid)) {
    if (fuses_ratio) convolver_->expect(RatioLink{}, problem.image);
    convolver_->expect(update_link({}, {}, {}), layout_.estimate);
    transfer_ = convolver_->make_spectrum();
    if (has_own_back_projector(problem)) back_projector_ = convolver_->make_spectrum();
    estimate_ = device.allocate(layout_.estimate);
    if (is_accelerated(problem)) ahead_ = device.allocate(layout_.estimate);
    if (needs_rescaling(problem)) spare_ = device.allocate(layout_.estimate);
    coverage_table_ = device.allocate(layout_.coverage);
  }

  Channels result() override {
    const Box image{layout_.image_corner, problem_.image};
    if (!needs_rescaling(problem_)) return {estimate_.field().crop(image)};
    const double seen = reduce(device_, layout_.estimate, TallySeen{estimate_, coverage()}).sum;
    const Field scaled = spare_.field().crop({{}, problem_.image});
    generate(device_, scaled,
             Rescale{estimate_.field().crop(image),
                     static_cast<float>(seen > 0 ? observation_.sum / seen : 1), 0});
    return {scaled};
  }

  // The I-divergence per count, of the point that the latest step set out from.
  std::optional<double> misfit() const override { return momentum_.misfit(); }

 private:
  friend class TiledRichardsonLucy;

  void meet_item(Device& holder, Monitor& monitor) {
    momentum_ = Momentum(problem_);
    observation_ = observe(holder, item(), problem_.background, monitor);
    use_psf(psfs_.at(psfs_.size() == 1 ? 0 : item().first_channel));
  }

  void begin(Monitor& monitor) override {
    meet_item(device_, monitor);
    if (has_own_back_projector(problem_)) {
      generate(device_, estimate_.field(),
               Signal{item().field(), layout_.image_corner, observation_.background,
                      1e-3F * observation_.mean, 0});
    } else {
      fill(device_, estimate_, observation_.mean);
    }
    if (ahead_) fill(device_, ahead_, observation_.mean);
    convolver_->load(estimate_);
  }

  void advance(Monitor& monitor) override {
    convolver_->filter(transfer_, Direction::forward, problem_.image);
    convolver_->relink(ratio_link());
    convolver_->filter(back_projector_ ? back_projector_ : transfer_, Direction::adjoint,
                       layout_.estimate);
    if (problem_.tv > 0) smooth(ahead_ ? ahead_ : estimate_);
    // The device has the back projection to work on while this waits.
    record_fit(convolver_->sums());
    convolver_->relink(update_link(estimate_, ahead_ ? ahead_ : estimate_, coverage()));
    if (momentum_.automatic()) announce_the_end(monitor);
  }

  void record_fit(const LinkSums& sums) {
    momentum_.record(observation_.sum > 0 ? sums.value[0] / observation_.sum : 0, sums.value[1],
                 noise_);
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

  void use_psf(const Psf& psf) {
    if (&psf == transformed_) return;
    transformed_ = nullptr;
    transform_kernel(device_, *convolver_, psf.view(), layout_.psf_origin, transfer_);
    if (back_projector_) {
      const PerAxis<double> width = half_maximum_widths(psf);
      generate(device_, back_projector_.field(),
               WienerGain{transfer_,
                          layout_.grid.size,
                          static_cast<float>(problem_.alpha),
                          {static_cast<float>(width.z), static_cast<float>(width.y),
                           static_cast<float>(width.x)}});
    }
    if (problem_.edges == Edges::wrap) {
      fill(device_, coverage_table_, 1);
    } else {
      const Field ones = estimate_.field().crop({{}, layout_.small_image});
      fill(device_, ones, 1);
      convolver_->convolve(ones, transfer_, Direction::adjoint, coverage_table_);
    }
    // At full speed, voxels far outside would fit the noise and drain light from the image's edges.
    if (problem_.edges == Edges::open)
      least_coverage_ = 0.1F * summarise(device_, coverage_table_).max;
    if (momentum_.automatic()) noise_ = measure_noise_fitting();
    psf_energy_ = std::inner_product(psf.values.begin(), psf.values.end(), psf.values.begin(), 0.0);
    transformed_ = &psf;
  }

  NoiseFitting measure_noise_fitting() {
    const Extent samples(1, 1, std::min<Index>(4 * layout_.grid.size.count(), 1 << 17));
    const Buffer on_device = device_.allocate(samples);
    generate(device_, on_device.field(), PowerSample{transfer_, layout_.grid.size});
    Volume powers({Shape::of(samples)}, DType::float32);
    device_.download(on_device, powers.view());
    return NoiseFitting(powers.floats());
  }

  Coverage coverage() const {
    const Point inner = problem_.edges == Edges::wrap ? Point{} : layout_.psf_origin;
    return {coverage_table_,
            static_cast<int>(inner.z),
            static_cast<int>(inner.y),
            static_cast<int>(layout_.estimate.z - layout_.coverage.z),
            static_cast<int>(layout_.estimate.y - layout_.coverage.y),
            least_coverage_};
  }

  RatioLink ratio_link() const {
    constexpr float tiny = std::numeric_limits<float>::min();
    // An FFT's rounding noise scales with the largest value that goes into it.
    const float largest = steps_done() == 0 ? observation_.mean : observation_.peak;
    // One step after any start, even a lone count is predicted at about the PSF's energy.
    const double share = psf_energy_ / 100 * largest / std::max(observation_.peak, tiny);
    return {item().field(), observation_.background, std::max(1e-7F * largest, tiny),
            static_cast<float>(share), 1 / std::max(observation_.peak, tiny)};
  }

  Link update_link(Field estimate, Field ahead, const Coverage& seen) const {
    if (is_accelerated(problem_)) return MomentumLink{estimate, ahead, seen, momentum_.weight()};
    // Negative lobes could switch a voxel off for good, and would blow up if divided by coverage.
    if (has_own_back_projector(problem_)) return UpdateLink{estimate, 0.01F};
    if (problem_.edges == Edges::wrap) return UpdateLink{estimate, 0};
    return EdgeUpdateLink{estimate, seen};
  }

  void smooth(Buffer& field, Point seam = {}) {
    PerAxis<float> inverse_spacing;
    double stiffness = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (problem_.image[axis] == 1) continue;
      inverse_spacing[axis] = static_cast<float>(1 / problem_.relative_spacing[axis]);
      stiffness += 4 * std::pow(inverse_spacing[axis], 2);
    }
    generate(device_, spare_.field(),
             TotalVariationFactor{field, inverse_spacing, static_cast<float>(problem_.tv),
                                  static_cast<float>(problem_.tv * stiffness),
                                  1 / std::max(observation_.mean, 1e-37F), seam});
    std::swap(field, spare_);
  }

  Device& device_;
  Deconvolution problem_;
  Layout layout_;
  std::vector<Psf> psfs_;
  Momentum momentum_;
  std::unique_ptr<Convolver> convolver_;
  Spectrum transfer_;
  Spectrum back_projector_;
  Buffer estimate_;
  Buffer ahead_;
  Buffer spare_;
  Buffer coverage_table_;
  const Psf* transformed_ = nullptr;
  float least_coverage_ = 1e-3F;  // below this, rounding noise would swamp a full step
  double psf_energy_ = 0;
  NoiseFitting noise_;
  Observation observation_;
};

// The same iterations on a volume that stays on the host, with the base class set up for a window.
// The momentum depends on the fit of all tiles, so it is applied as a tile next comes in.
class TiledRichardsonLucy final : public RichardsonLucy {
 public:
  TiledRichardsonLucy(Device& device, Device& host, const Tiles& tiles, const Deconvolution& window,
                      std::vector<Psf> psfs)
      : RichardsonLucy(device, window, std::move(psfs), false),
        host_(host),
        tiles_(tiles),
        observed_(device.allocate(window.image)),
        ratio_(device.allocate(window.image)) {
    for (int axis = 0; axis < 3; ++axis)
      whole_[axis] = tiles.volume[axis] + layout_.estimate[axis] - window.image[axis];
    use_psf(psfs_.front());
  }

  Channels result() override {
    const Box image{layout_.image_corner, tiles_.volume};
    if (!needs_rescaling(problem_)) return {latest_.field().crop(image)};
    generate(host_, next_.field().crop(image),
             Rescale{latest_.field().crop(image),
                     static_cast<float>(seen_ > 0 ? observation_.sum / seen_ : 1), 0});
    return {next_.field().crop(image)};
  }

 private:
  void begin(Monitor& monitor) override {
    meet_item(host_, monitor);
    if (latest_) return;
    next_ = host_.allocate(whole_);
    if (ahead_) before_ = host_.allocate(whole_);
    latest_ = host_.allocate(whole_);
  }

  void advance(Monitor& monitor) override {
    Fit fit;
    seen_ = 0;
    for (Index number = 0; number < tiles_.count(); ++number) {
      monitor.throw_if_cancelled();
      fit.merge(advance_tile(tiles_[number]));
    }
    record_fit(fit.sums);
    std::swap(latest_, next_);
    if (ahead_) std::swap(before_, next_);
    if (momentum_.automatic()) announce_the_end(monitor);
  }

  Fit advance_tile(const Tile& tile) {
    const Point corner = tile.window.corner;
    upload_window(device_, item().field(), corner, observed_);
    recall(latest_, steps_done(), corner, estimate_);
    if (ahead_) {
      recall(before_, steps_done() - 1, corner, ahead_);
      generate(device_, ahead_.field(), Ahead{estimate_, ahead_, momentum_.weight()});
    }
    Buffer& start = ahead_ ? ahead_ : estimate_;
    convolver_->convolve(start, transfer_, Direction::forward, ratio_);

    RatioLink link = ratio_link();
    const Box core = tile.core_in_window();
    link.observed = observed_.field().crop(core);
    const Fit fit = reduce(device_, core.extent, TallyFit{link, ratio_.field().crop(core)});
    link.observed = observed_;
    generate(device_, ratio_.field(), Ratio{link, ratio_});

    convolver_->load(ratio_);
    convolver_->filter(transfer_, Direction::adjoint, layout_.estimate);
    Point seam;
    for (int axis = 0; axis < 3 && tiles_.wraps; ++axis)
      seam[axis] = modulo(-corner[axis], tiles_.volume[axis]);
    if (problem_.tv > 0) smooth(start, seam);
    convolver_->relink(update_link(estimate_, start, coverage()));

    const Box own = own_part(tile);
    if (needs_rescaling(problem_))
      seen_ += reduce(device_, own.extent, TallySeen{estimate_, coverage(), own.corner}).sum;
    download_box(device_, estimate_.field().crop(own), next_, corner + own.corner);
    return fit;
  }

  // A window of the estimate after `steps` iterations.
  void recall(const Buffer& estimate, Index steps, Point corner, Field target) {
    if (steps > 0) {
      upload_window(device_, estimate, corner, target);
    } else {
      fill(device_, target, observation_.mean);
    }
  }

  // Within the window's estimate: the core, and what lies beyond it outside the image.
  Box own_part(const Tile& tile) const {
    Box own = tile.core_in_window();
    for (int axis = 0; axis < 3; ++axis) {
      const Index before = layout_.image_corner[axis];
      const Index after = whole_[axis] - tiles_.volume[axis] - before;
      (tile.core.corner[axis] == 0 ? own.extent[axis] : own.corner[axis]) += before;
      if (tile.core.corner[axis] + tile.core.extent[axis] == tiles_.volume[axis])
        own.extent[axis] += after;
    }
    return own;
  }

  Device& host_;
  Tiles tiles_;
  Extent whole_;  // of the estimate
  Buffer observed_;
  Buffer ratio_;
  // On the host.
  Buffer before_;
  Buffer latest_;
  Buffer next_;
  double seen_ = 0;
};

}  // namespace

Bytes richardson_lucy_memory(const Deconvolution& problem) {
  const Layout layout(problem);
  const Index estimates = (is_accelerated(problem) ? 2 : 1) + (needs_rescaling(problem) ? 1 : 0);
  return float_volumes(layout.grid.size, has_own_back_projector(problem) ? 3 : 2) +
         float_volumes(layout.estimate, estimates) + float_volumes(layout.coverage, 1);
}

std::unique_ptr<Runner> make_tiled_richardson_lucy(Device& device, Device& host, const Tiles& tiles,
                                                   Deconvolution problem, std::vector<Psf> psfs) {
  problem.image = tiles.window();
  return std::make_unique<TiledRichardsonLucy>(device, host, tiles, problem, std::move(psfs));
}

std::unique_ptr<Runner> make_richardson_lucy(Device& device, const Deconvolution& problem,
                                             std::vector<Psf> psfs) {
  return std::make_unique<RichardsonLucy>(device, problem, std::move(psfs));
}

}  // namespace voxmill::internal::ops
