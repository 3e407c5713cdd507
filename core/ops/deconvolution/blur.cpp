#include "ops/deconvolution/blur.hpp"

#include <numeric>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"

namespace voxmill::internal::ops {

Layout::Layout(const Deconvolution& problem)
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

Blur::Blur(Device& device, const Deconvolution& problem, std::vector<Psf> psfs)
    : device_(device),
      problem_(problem),
      layout_(problem),
      psfs_(std::move(psfs)),
      convolver_(device.make_convolver(layout_.grid)),
      coverage_table_(device.allocate(layout_.coverage)) {
  for (Index stratum = 0; stratum < problem.strata.count; ++stratum) {
    transfers_.push_back(problem.has_own_back_projector()
                             ? convolver_->make_spectrum()
                             : convolver_->make_kernel_spectrum(problem.psf, layout_.psf_origin.z));
  }
  if (problem.has_own_back_projector()) back_projector_ = convolver_->make_spectrum();
  if (!is_stratified()) return;
  for (Buffer* buffer : {&part_, &total_, &linked_}) *buffer = device.allocate(layout_.estimate);
}

std::span<const Psf> Blur::psfs_of(Index channel) const {
  const std::size_t count = transfers_.size();
  return std::span(psfs_).subspan(psfs_.size() == count ? 0 : channel * count, count);
}

StratumShare Blur::share_of(Index stratum, ConstField field, ConstField sum) const {
  const auto last = static_cast<float>(problem_.strata.count - 1);
  const float per_plane = last / static_cast<float>(problem_.strata.planes - 1);
  return {field,
          sum,
          static_cast<float>(stratum),
          per_plane * static_cast<float>(first_plane_ - layout_.image_corner.z),
          per_plane,
          last};
}

void Blur::expect(const Link& link, Extent result) {
  if (!is_stratified()) convolver_->expect(link, result);
}

void Blur::load(ConstField input) {
  loaded_ = input;
  if (!is_stratified()) convolver_->load(input);
}

void Blur::apply() {
  if (!is_stratified()) {
    convolver_->filter(transfers_[0], Direction::forward, problem_.image);
    return;
  }
  result_ = total_.field().crop({{}, problem_.image});
  const Field part = part_.field().crop({{}, problem_.image});
  for (Index stratum = 0; stratum < problem_.strata.count; ++stratum) {
    generate(device_, part_.field(), share_of(stratum, loaded_, {}));
    convolver_->convolve(part_, transfers_[stratum], Direction::forward,
                         stratum == 0 ? result_ : part);
    if (stratum > 0) generate(device_, result_, StratumShare{part, result_});
  }
}

void Blur::adjoint() {
  if (!is_stratified()) {
    convolver_->filter(back_projector_ ? back_projector_ : transfers_[0], Direction::adjoint,
                       layout_.estimate);
    return;
  }
  result_ = total_;
  for (Index stratum = 0; stratum < problem_.strata.count; ++stratum) {
    convolver_->convolve(loaded_, transfers_[stratum], Direction::adjoint, part_);
    generate(device_, result_, share_of(stratum, part_, stratum == 0 ? Field() : result_));
  }
}

void Blur::relink(const Link& link) {
  if (!is_stratified()) {
    convolver_->relink(link);
    return;
  }
  const Field output = linked_.field().crop({{}, result_.extent});
  std::visit(
      [&]<class AnyLink>(const AnyLink& any) {
        if constexpr (AnyLink::sums)
          sums_ = reduce(device_, output.extent, TallyFit<AnyLink>{any, result_}).sums;
        generate(device_, output, Linked<AnyLink>{any, result_});
      },
      link);
  loaded_ = output;
}

void Blur::store(Field output) {
  is_stratified() ? device_.copy(result_, output) : convolver_->store(output);
}

void Blur::use_channel(Index channel, Field scratch) {
  const Psf& psf = psf_of(channel);
  if (&psf == transformed_) return;
  transformed_ = nullptr;
  for (std::size_t stratum = 0; stratum < transfers_.size(); ++stratum) {
    transform_kernel(device_, *convolver_, psfs_of(channel)[stratum].view(), layout_.psf_origin,
                     transfers_[stratum]);
  }
  if (back_projector_) {
    const PerAxis<double> width = half_maximum_widths(psf);
    generate(device_, back_projector_.field(),
             WienerGain{transfers_[0],
                        layout_.grid.size,
                        static_cast<float>(problem_.alpha),
                        {static_cast<float>(width.z), static_cast<float>(width.y),
                         static_cast<float>(width.x)}});
  }
  measure_coverage(scratch);
  if (Momentum(problem_).automatic()) noise_ = measure_noise_fitting();
  psf_energy_ = std::inner_product(psf.values.begin(), psf.values.end(), psf.values.begin(), 0.0);
  transformed_ = &psf;
}

void Blur::measure_coverage(Field scratch) {
  if (problem_.edges == Edges::wrap) {
    fill(device_, coverage_table_, 1);
    return;
  }
  const Field ones = scratch.crop({{}, layout_.small_image});
  fill(device_, ones, 1);
  convolver_->convolve(ones, transfers_[0], Direction::adjoint, coverage_table_);
  for (const Spectrum& transfer : std::span(transfers_).subspan(1)) {
    const Field other = part_.field().crop({{}, layout_.coverage});
    convolver_->convolve(ones, transfer, Direction::adjoint, other);
    generate(device_, coverage_table_.field(), Larger{coverage_table_, other});
  }
  // At full speed, voxels far outside would fit the noise and drain light from the image's edges.
  if (problem_.edges == Edges::open)
    least_coverage_ = 0.1F * summarise(device_, coverage_table_).max;
}

NoiseFitting Blur::measure_noise_fitting() {
  const Extent samples(1, 1, std::min<Index>(4 * layout_.grid.size.count(), 1 << 17));
  const Buffer on_device = device_.allocate(samples);
  generate(device_, on_device.field(),
           PowerSample{transfers_[0], layout_.grid.size, transfers_[0].centre_plane.has_value()});
  Volume powers({Shape::of(samples)}, DType::float32);
  device_.download(on_device, powers.view());
  return NoiseFitting(powers.floats());
}

Coverage Blur::coverage() const {
  const Point inner = problem_.edges == Edges::wrap ? Point{} : layout_.psf_origin;
  return {coverage_table_,
          static_cast<int>(inner.z),
          static_cast<int>(inner.y),
          static_cast<int>(layout_.estimate.z - layout_.coverage.z),
          static_cast<int>(layout_.estimate.y - layout_.coverage.y),
          least_coverage_};
}

}  // namespace voxmill::internal::ops
