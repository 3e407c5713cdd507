#pragma once

#include "backend/convolver.hpp"
#include "kernels/deconvolution.hpp"
#include "ops/deconvolution/momentum.hpp"

namespace voxmill::internal::ops {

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

  explicit Layout(const Deconvolution& problem);
};

// The forward model of one PSF for each channel. It works on what is loaded into its chain, so that
// a solver's own steps can be fused with the transforms.
class Blur {
 public:
  Blur(Device& device, const Deconvolution& problem, std::vector<Psf> psfs);

  const Layout& layout() const { return layout_; }
  Convolver& chain() const { return *convolver_; }
  // `scratch` has the estimate's extent.
  void use_channel(Index channel, Field scratch);

  // From an estimate to the image that it predicts, and back.
  void apply() const;
  void adjoint() const;
  // How much of each voxel's light reaches the image.
  Coverage coverage() const;

  double psf_energy() const { return psf_energy_; }
  // Only where the count of iterations is automatic.
  const NoiseFitting& noise() const { return noise_; }

 private:
  NoiseFitting measure_noise_fitting();

  Device& device_;
  Deconvolution problem_;
  Layout layout_;
  std::vector<Psf> psfs_;
  std::unique_ptr<Convolver> convolver_;
  Spectrum transfer_;
  Spectrum back_projector_;
  Buffer coverage_table_;
  const Psf* transformed_ = nullptr;
  float least_coverage_ = 1e-3F;  // below this, rounding noise would swamp a full step
  double psf_energy_ = 0;
  NoiseFitting noise_;
};

}  // namespace voxmill::internal::ops
