#pragma once

#include "kernels/flaws.hpp"
#include "ops/deconvolution/problem.hpp"

namespace voxmill::internal::ops {

// Which voxels of an image are not what they seem.
struct Flaws {
  bool is_padded = false;
  std::optional<float> saturation;
};
Flaws flaws_of(Device& device, ConstField image, std::optional<Zeros> zeros);

// An image as a solver sees it: its levels, and which of its voxels count.
class Observation {
 public:
  Observation(Device& device, const Deconvolution& problem);

  // Finds the background if asked to, and says what it found and how much is left out or clipped.
  void take(const Item& item, const Psf& psf, Monitor& monitor);
  // Multiplies the image and its levels by a power of two if they are too far from 1 for an FFT,
  // and returns the exponent.
  int take_to_safe_scale();

  // Voxels that do not count are marked, as is_left_out tells.
  ConstField image() const { return is_copied_ ? ConstField(copy_) : input_; }
  bool is_padded() const { return is_padded_; }
  // The image, with its padding filled in.
  void fill_padding(Field target) const;
  // Puts the padding's zeros back.
  void clear_padding(Field result) const;
  const Row& chosen() const { return chosen_; }

  float dark_level = 0;
  // From there to the level of no light.
  float pedestal = 0;
  float saturation = INFINITY;
  // Of what lies above the dark level.
  double sum = 0;
  float mean = 0;
  float peak = 0;
  Index hot_voxels = 0;

 private:
  Field own_copy();
  void leave_out(float gain, const Psf& psf);
  void warn_of_clipping(const Tally& signal, const std::string& place, Monitor& monitor) const;

  Device& device_;
  Deconvolution problem_;
  ConstField input_;
  Buffer copy_;
  bool is_copied_ = false;
  bool is_padded_ = false;
  Row chosen_;
};

}  // namespace voxmill::internal::ops
