#include "backend/field_tools.hpp"
#include "backend/loops.hpp"
#include "kernels/deconvolution.hpp"
#include "ops/convolution/scaling.hpp"
#include "ops/deconvolution/observation.hpp"
#include "ops/operation.hpp"

namespace voxmill::internal::ops {
namespace {

// A linear filter cannot estimate what lies outside, so open edges are continued by reflection.
ConvolutionGrid grid_for(const Deconvolution& problem) {
  const Boundary beyond = problem.edges == Edges::open ? Boundary::reflect : Boundary::zero;
  // The filter reaches further than the PSF does.
  Extent reach = problem.psf;
  for (int axis = 0; axis < 3; ++axis) {
    if (reach[axis] > 1) reach[axis] = std::max<Index>(2 * reach[axis] - 1, 33);
  }
  return ConvolutionGrid::around(problem.image, reach,
                                 problem.edges == Edges::wrap ? Boundary::wrap : beyond);
}

class Wiener final : public Runner {
 public:
  Wiener(Device& device, const Deconvolution& problem, std::vector<Psf> psfs)
      : device_(device),
        problem_(problem),
        psfs_(std::move(psfs)),
        convolver_(device.make_convolver(grid_for(problem))),
        gain_(convolver_->make_spectrum()),
        output_(device.allocate(problem.image)),
        observation_(device, problem) {}

  Channels result() override { return {output_}; }
  bool raises_alarm() const override { return true; }
  Row chosen() const override { return observation_.chosen(); }

 private:
  void begin(Monitor& monitor) override {
    const Psf* psf = &psfs_.at(psfs_.size() == 1 ? 0 : item().first_channel);
    observation_.take(item(), *psf, monitor);
    if (psf == transformed_) return;
    transformed_ = nullptr;
    transform_kernel(device_, *convolver_, psf->view(), problem_.psf.centre(), gain_);
    generate(device_, gain_.field(),
             WienerGain{gain_, convolver_->grid().size, static_cast<float>(problem_.alpha), {}});
    transformed_ = psf;
  }

  void advance(Monitor&) override {
    // Without its mean, the image makes a smaller step where the padding ends.
    const float mean = problem_.edges == Edges::zero ? 0 : observation_.mean;
    if (observation_.is_padded()) observation_.fill_padding(output_);
    const ConstField image = observation_.is_padded() ? ConstField(output_) : item().field();
    generate(device_, output_.field(), Signal{image, {}, observation_.dark_level, 0, -mean});
    filter_at_safe_scale(device_, output_, output_, [this](ConstField in, Field out) {
      convolver_->convolve(in, gain_, Direction::adjoint, out);
    });
    generate(device_, output_.field(), Rescale{output_, 1, mean});
    observation_.clear_padding(output_);
  }

  Device& device_;
  Deconvolution problem_;
  std::vector<Psf> psfs_;
  std::unique_ptr<Convolver> convolver_;
  Spectrum gain_;
  Buffer output_;
  const Psf* transformed_ = nullptr;
  Observation observation_;
};

}  // namespace

Bytes wiener_memory(const Deconvolution& problem) {
  return float_volumes(grid_for(problem).size, 2) + float_volumes(problem.image, 1);
}

std::unique_ptr<Runner> make_wiener(Device& device, const Deconvolution& problem,
                                    std::vector<Psf> psfs) {
  return std::make_unique<Wiener>(device, problem, std::move(psfs));
}

}  // namespace voxmill::internal::ops
