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

// The forward model. It works on what is loaded into it, as a Convolver does, so that a solver's
// own steps can be fused with the transforms. A PSF that changes with depth takes a convolution for
// each stratum, and then links are passes of their own.
class Blur {
 public:
  Blur(Device& device, const Deconvolution& problem, std::vector<Psf> psfs);

  const Layout& layout() const { return layout_; }
  // The middle one.
  const Psf& psf_of(Index channel) const { return psfs_of(channel)[problem_.strata.count / 2]; }
  // `scratch` has the estimate's extent.
  void use_channel(Index channel, Field scratch);
  // For a tile whose window starts at this plane of the image.
  void move_to(Index plane) { first_plane_ = problem_.strata.first_plane + plane; }

  void expect(const Link& link, Extent result);
  // It must stay as it is until it has been applied.
  void load(ConstField input);
  // From an estimate to the image that it predicts, and back.
  void apply();
  void adjoint();
  void relink(const Link& link);
  void store(Field output);
  LinkSums sums() { return is_stratified() ? sums_ : convolver_->sums(); }
  bool raises_alarm() const { return convolver_->raises_alarm(); }

  // How much of each voxel's light reaches the image, or the most that it does in any stratum.
  Coverage coverage() const;
  double psf_energy() const { return psf_energy_; }
  // Only where the count of iterations is automatic.
  const NoiseFitting& noise() const { return noise_; }

 private:
  bool is_stratified() const { return transfers_.size() > 1; }
  std::span<const Psf> psfs_of(Index channel) const;
  StratumShare share_of(Index stratum, ConstField field, ConstField sum) const;
  void measure_coverage(Field scratch);
  NoiseFitting measure_noise_fitting();

  Device& device_;
  Deconvolution problem_;
  Layout layout_;
  std::vector<Psf> psfs_;
  std::unique_ptr<Convolver> convolver_;
  std::vector<Spectrum> transfers_;
  Spectrum back_projector_;
  Buffer coverage_table_;
  const Psf* transformed_ = nullptr;
  float least_coverage_ = 1e-3F;  // below this, rounding noise would swamp a full step
  double psf_energy_ = 0;
  NoiseFitting noise_;
  // Only with strata. The result is in the corner of `total_`, and a link's in that of `linked_`.
  Index first_plane_ = problem_.strata.first_plane;
  ConstField loaded_;
  Field result_;
  Buffer part_;
  Buffer total_;
  Buffer linked_;
  LinkSums sums_;
};

}  // namespace voxmill::internal::ops
