#include <algorithm>

#include "backend/convolver.hpp"
#include "base/text.hpp"
#include "ops/companion.hpp"
#include "ops/declaration.hpp"
#include "ops/deconvolution/adaptive.hpp"
#include "ops/deconvolution/roughness.hpp"

namespace voxmill::internal::ops {

void describe(const Background&, Parameter& parameter) {
  parameter.kind = ParameterKind::text;
  parameter.default_text = "0";
}

void read(const Given& given, Background& value) {
  value.automatic = trim(given.argument.text) == "auto";
  if (value.automatic) return;
  if (!parse_real(given.argument.text)) given.refuse("a number or 'auto'");
  value.level = given.real(given.argument.text);
}

namespace {

constexpr double default_alpha = 0.02;

struct Deconvolve {
  static constexpr auto name = "deconvolve";
  static constexpr auto summary = "Undo the blur of a point spread function";
  static constexpr auto example = "--psf psf.tif";
  static Traits traits() { return {.family = Family::deconvolution, .plots = Plot::misfit}; }

  VolumeArgument psf;
  std::optional<DeconvolutionMethod> given_method;
  Edges boundary = Edges::open;
  Background background;
  std::optional<Zeros> zeros;
  double tv = 0;
  double alpha = default_alpha;
  Optics optics;
  Skew skew;
  Pinned pinned;
  VolumeArgument choose_on;
  std::optional<Picks> only_channels;

  void parameters(auto& visit) {
    visit("psf", psf, "The point spread function, with its centre at index n/2",
          otherwise("computed from the optics"));
    visit("iterations", pinned.iterations, "How many iterations to run",
          at_least(1).otherwise("until only noise is left to fit").counts_steps());
    visit("method", given_method,
          "adaptive works out what the stack needs; rl is plain Richardson-Lucy, and accelerated "
          "adds momentum to it. --iterations or --tv alone means accelerated",
          otherwise("adaptive"));
    visit("boundary", boundary, "Beyond the edge lies more specimen, nothing, or the other edge");
    visit("background", background, "A level to subtract first, or 'auto' for the darkest parts'");
    visit("tv", tv, "The weight of total variation, against noise; try 0.002",
          at_least(0).at_most(0.1));
    visit("alpha", alpha, "The Wiener methods' damping; less is sharper and noisier",
          at_least(1e-8).at_most(1));
    optics.parameters(visit);
    skew.parameters(visit);
    visit("zeros", zeros, "Whether long runs of zeros were measured, or are to be left out",
          otherwise("padding if the data ends abruptly at them"));
    visit("choose-on", choose_on,
          "Adaptive: a volume on whose first time point to choose the settings for all",
          otherwise("each stack itself"));
    pinned.parameters(visit);
  }

  DeconvolutionMethod method() const {
    const bool is_plain =
        (pinned.iterations || tv > 0) && !pinned.is_only_for_adaptive() && !choose_on;
    return given_method.value_or(is_plain ? DeconvolutionMethod::accelerated
                                          : DeconvolutionMethod::adaptive);
  }
  bool make_leaner(Monitor& monitor) {
    if (given_method || !is_adaptive() || pinned.is_only_for_adaptive() || choose_on ||
        (optics.is_mismatched() && optics.depth == 0))
      return false;
    given_method = DeconvolutionMethod::accelerated;
    monitor.warning(
        "there is too little memory for the adaptive method, so --method accelerated stands in. "
        "Give it more, or a smaller PSF");
    return true;
  }
  bool is_linear() const { return method() == DeconvolutionMethod::wiener; }
  bool is_adaptive() const { return method() == DeconvolutionMethod::adaptive; }
  bool may_smooth() const {
    return is_adaptive() && boundary != Edges::wrap &&
           (!pinned.smoothing || std::ranges::max(pinned.smoothing.values) > 0);
  }
  bool needs_tuned_solver() const {
    return is_adaptive() || (pinned.iterations.values.size() > 1 && !is_linear());
  }

  void validate(const Geometry& input) const {
    if (psf && optics.is_given())
      throw UsageError("give either --psf or the optics (--na and the rest), not both");
    if (!psf && !optics.is_given() && !input.acquisition.has_optics()) {
      throw UsageError(
          "a PSF is required: give --psf FILE, or --na, --wavelength and --immersion-index");
    }
    const bool uses_wiener = is_linear() || method() == DeconvolutionMethod::wiener_butterworth;
    if ((uses_wiener || is_adaptive()) && tv > 0)
      throw UsageError("--tv needs --method accelerated or rl");
    if (!uses_wiener && alpha != default_alpha)
      throw UsageError("--alpha needs --method wiener or wiener-butterworth");
    if (is_linear() && pinned.iterations && std::ranges::max(pinned.iterations.values) != 1)
      throw UsageError("--method wiener is a single step; leave out --iterations");
    if (psf) check_kernel(*psf, input, "psf");
    if (optics.channels() > 1 && optics.channels() != input.shape.c) {
      throw UsageError("--wavelength lists {} values; give one, or one for each of the {} channels",
                       optics.channels(), input.shape.c);
    }
    skew.check(input);
    validate_adaptive(input.shape.c);
  }

  void validate_adaptive(Index channels) const {
    pinned.check(channels);
    optics.aberration.check("aberration", channels);
    if (!is_adaptive() && (pinned.is_only_for_adaptive() || choose_on))
      throw UsageError(
          "--smoothing, --gain, --offset, --dark-level and --choose-on need --method adaptive");
    if (pinned.offset && background.is_given())
      throw UsageError("give either --background, which is subtracted, or --offset, which stays");
    if (boundary == Edges::wrap && pinned.smoothing &&
        std::ranges::max(pinned.smoothing.values) > 0)
      throw UsageError("--smoothing needs --boundary open or zero");
    if (choose_on && choose_on->shape().c != channels) {
      throw Error("--choose-on has {} channels, and the input {}. Give a volume like the input",
                  choose_on->shape().c, channels);
    }
  }

  CompletedOptics optics_for(const Geometry& input) const {
    return {optics, input, only_channels.value_or(Picks{"only-channels", ":"}).channels_of(input)};
  }

  void check(const Geometry& input, Monitor& monitor) const {
    validate(input);
    if (psf) return;
    const CompletedOptics completed = optics_for(input);
    completed.announce(monitor);
    warn_of_mismatch(completed.optics, skew.upright(input), true, monitor);
  }

  PsfSource psf_source(const Geometry& input, Monitor& monitor) const {
    if (psf) return {*psf, input, skew, boundary, monitor};
    const Optics completed = optics_for(input).optics;
    completed.check();
    if (!is_adaptive()) completed.check_depth();
    return {completed, input, skew, boundary, is_adaptive()};
  }

  // For the adaptive method, the one that takes the most memory.
  Deconvolution problem(const Geometry& input, const PsfSource& psfs) const {
    return {.method = method(),
            .edges = boundary,
            .image = input.shape.extent(),
            .psf = psfs.extent(),
            .relative_spacing = skew.upright(input).relative_spacing(),
            .iterations = pinned.iterations.of(0),
            .background = background,
            .zeros = zeros,
            .tv = tv,
            .alpha = alpha,
            .smoothing = may_smooth() ? 1.0 : 0,
            .strata = psfs.strata(input.shape.z)};
  }

  Footprint footprint(const Geometry& input) const {
    validate(input);
    Monitor silent;
    const Deconvolution planned = problem(input, psf_source(input, silent));
    const Extent size = planned.psf;
    // Wiener's filter is made in the frequency domain, and has no edge.
    const bool bounded = !is_linear() && method() != DeconvolutionMethod::wiener_butterworth;
    // An iteration convolves twice, but open edges already take in what the first reads.
    Extent reach = planned.smoothing > 0 ? Roughness::reach(planned.relative_spacing) : Extent();
    for (int axis = 0; axis < 3; ++axis)
      reach[axis] = std::max(reach[axis], size[axis] / 2 * (boundary == Edges::open ? 1 : 2));
    Footprint footprint{.output = input,
                        .reach = bounded ? std::optional(reach) : std::nullopt,
                        .memory = is_linear() ? wiener_memory(planned) : Bytes(),
                        .needs_finite_input = true,
                        .steps_alone = 1,
                        .margin = size,
                        .takes_any_pitch = true};
    if (!is_linear()) state_richardson_lucy_memory(planned, footprint);
    return footprint;
  }

  OpenDeconvolution open(const Geometry& input, Monitor& monitor) const {
    PsfSource psfs = psf_source(input, monitor);
    if (psf) warn_of_flaws(*psf, monitor);
    return {problem(input, psfs), std::move(psfs), pinned, choose_on};
  }

  std::unique_ptr<Runner> prepare_tiled(Device& device, Device& host, const Tiles& tiles,
                                        const Geometry& input, Monitor& monitor) const {
    OpenDeconvolution job = open(input, monitor);
    if (needs_tuned_solver()) return make_tuned_solver(device, std::move(job), &host, &tiles);
    return make_tiled_richardson_lucy(device, host, tiles, job.problem, job.psfs.nominal(monitor));
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor& monitor) const {
    OpenDeconvolution job = open(input, monitor);
    if (needs_tuned_solver()) return make_tuned_solver(device, std::move(job));
    return is_linear() ? make_wiener(device, job.problem, job.psfs.nominal(monitor))
                       : make_richardson_lucy(device, job.problem, job.psfs.nominal(monitor));
  }

  VolumeArgument used_kernel(const Geometry& input, Monitor& monitor) const {
    validate(input);
    return std::make_shared<const Volume>(
        psf_volume(open(input, monitor).psfs.nominal(monitor), input));
  }
};

}  // namespace

OperationType deconvolve_operation() { return declare<Deconvolve>(); }

}  // namespace voxmill::internal::ops
