#include "backend/convolver.hpp"
#include "base/text.hpp"
#include "ops/companion.hpp"
#include "ops/declaration.hpp"
#include "ops/deconvolution/problem.hpp"
#include "ops/psf/optics.hpp"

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
  std::optional<Index> iterations;
  DeconvolutionMethod method = DeconvolutionMethod::accelerated;
  Edges boundary = Edges::open;
  Background background;
  double tv = 0;
  double alpha = default_alpha;
  Optics optics;
  std::optional<Picks> only_channels;

  void parameters(auto& visit) {
    visit("psf", psf, "The point spread function, with its centre at index n/2",
          otherwise("computed from the optics"));
    visit("iterations", iterations, "How many iterations to run",
          at_least(1).otherwise("until only noise is left to fit").counts_steps());
    visit("method", method, "rl is plain Richardson-Lucy, and accelerated adds momentum to it");
    visit("boundary", boundary, "Beyond the edge lies more specimen, nothing, or the other edge");
    visit("background", background, "A level to subtract first, or 'auto' for the darkest parts'");
    visit("tv", tv, "The weight of total variation, against noise; try 0.002",
          at_least(0).at_most(0.1));
    visit("alpha", alpha, "The Wiener methods' damping; less is sharper and noisier",
          at_least(1e-8).at_most(1));
    optics.parameters(visit);
  }

  bool is_linear() const { return method == DeconvolutionMethod::wiener; }

  void validate(const Geometry& input) const {
    if (psf && optics.is_given())
      throw UsageError("give either --psf or the optics (--na and the rest), not both");
    if (!psf && !optics.is_given() && !input.acquisition.has_optics()) {
      throw UsageError(
          "a PSF is required: give --psf FILE, or --na, --wavelength and --immersion-index");
    }
    const bool uses_wiener = is_linear() || method == DeconvolutionMethod::wiener_butterworth;
    if (uses_wiener && tv > 0) throw UsageError("--tv needs --method accelerated or rl");
    if (!uses_wiener && alpha != default_alpha)
      throw UsageError("--alpha needs --method wiener or wiener-butterworth");
    if (is_linear() && iterations.value_or(1) != 1)
      throw UsageError("--method wiener is a single step; leave out --iterations");
    if (psf) check_kernel(*psf, input, "psf");
    if (optics.channels() > 1 && optics.channels() != input.shape.c) {
      throw UsageError("--wavelength lists {} values; give one, or one for each of the {} channels",
                       optics.channels(), input.shape.c);
    }
  }

  CompletedOptics optics_for(const Geometry& input) const {
    return {optics, input, only_channels.value_or(Picks{"only-channels", ":"}).channels_of(input)};
  }

  void check(const Geometry& input, Monitor& monitor) const {
    validate(input);
    if (!psf) optics_for(input).announce(monitor);
  }

  std::vector<Psf> given_psfs(const Geometry& input, Monitor& monitor) const {
    std::vector<Psf> channels = fit_to_image(*psf, input, monitor);
    const Extent size = channels[0].extent;
    if (boundary != Edges::open || input.shape.z > 1 || size.z == 1) return channels;
    // One plane cannot tell how its light is shared among depths.
    monitor.notice("the image is a single plane, so only the PSF's brightest plane is used");
    for (Psf& channel : channels) {
      channel = Psf(channel.view().crop({{brightest(channel).z, 0, 0}, {1, size.y, size.x}}));
      normalise(channel);
    }
    return channels;
  }

  std::vector<Psf> psfs(const Geometry& input, Monitor& monitor) const {
    if (!psf) return compute_psfs(optics_for(input).optics, input, monitor);
    std::vector<Psf> channels = given_psfs(input, monitor);
    warn_of_flaws(*psf, monitor);
    return channels;
  }

  Deconvolution problem(const Geometry& input, Extent psf_size) const {
    return {.method = method,
            .edges = boundary,
            .image = input.shape.extent(),
            .psf = psf_size,
            .relative_spacing = input.relative_spacing(),
            .iterations = iterations,
            .background = background,
            .tv = tv,
            .alpha = alpha};
  }

  Footprint footprint(const Geometry& input) const {
    validate(input);
    Monitor silent;
    const Extent size =
        psf ? given_psfs(input, silent)[0].extent : psf_extent(optics_for(input).optics, input);
    const Deconvolution planned = problem(input, size);
    // Wiener's filter is made in the frequency domain, and has no edge.
    const bool bounded = !is_linear() && method != DeconvolutionMethod::wiener_butterworth;
    // An iteration convolves twice, but open edges already take in what the first reads.
    Extent reach;
    for (int axis = 0; axis < 3; ++axis)
      reach[axis] = size[axis] / 2 * (boundary == Edges::open ? 1 : 2);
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

  std::unique_ptr<Runner> prepare_tiled(Device& device, Device& host, const Tiles& tiles,
                                        const Geometry& input, Monitor& monitor) const {
    std::vector<Psf> channels = psfs(input, monitor);
    const Deconvolution planned = problem(input, channels[0].extent);
    return make_tiled_richardson_lucy(device, host, tiles, planned, std::move(channels));
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, Monitor& monitor) const {
    std::vector<Psf> channels = psfs(input, monitor);
    const Deconvolution planned = problem(input, channels[0].extent);
    return is_linear() ? make_wiener(device, planned, std::move(channels))
                       : make_richardson_lucy(device, planned, std::move(channels));
  }

  VolumeArgument used_kernel(const Geometry& input, Monitor& monitor) const {
    validate(input);
    return std::make_shared<const Volume>(psf_volume(psfs(input, monitor), input));
  }
};

}  // namespace

OperationType deconvolve_operation() { return declare<Deconvolve>(); }

}  // namespace voxmill::internal::ops
