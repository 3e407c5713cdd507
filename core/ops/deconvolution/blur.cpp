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
      transfer_(problem.has_own_back_projector()
                    ? convolver_->make_spectrum()
                    : convolver_->make_kernel_spectrum(problem.psf, layout_.psf_origin.z)),
      coverage_table_(device.allocate(layout_.coverage)) {
  if (problem.has_own_back_projector()) back_projector_ = convolver_->make_spectrum();
}

void Blur::apply() const { convolver_->filter(transfer_, Direction::forward, problem_.image); }

void Blur::adjoint() const {
  convolver_->filter(back_projector_ ? back_projector_ : transfer_, Direction::adjoint,
                     layout_.estimate);
}

void Blur::use_channel(Index channel, Field scratch) {
  const Psf& psf = psfs_.at(psfs_.size() == 1 ? 0 : channel);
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
    const Field ones = scratch.crop({{}, layout_.small_image});
    fill(device_, ones, 1);
    convolver_->convolve(ones, transfer_, Direction::adjoint, coverage_table_);
  }
  // At full speed, voxels far outside would fit the noise and drain light from the image's edges.
  if (problem_.edges == Edges::open)
    least_coverage_ = 0.1F * summarise(device_, coverage_table_).max;
  if (Momentum(problem_).automatic()) noise_ = measure_noise_fitting();
  psf_energy_ = std::inner_product(psf.values.begin(), psf.values.end(), psf.values.begin(), 0.0);
  transformed_ = &psf;
}

NoiseFitting Blur::measure_noise_fitting() {
  const Extent samples(1, 1, std::min<Index>(4 * layout_.grid.size.count(), 1 << 17));
  const Buffer on_device = device_.allocate(samples);
  generate(device_, on_device.field(),
           PowerSample{transfer_, layout_.grid.size, transfer_.centre_plane.has_value()});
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
