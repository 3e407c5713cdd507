#pragma once

#include <array>

#include "backend/separable.hpp"
#include "kernels/links.hpp"
#include "ops/deconvolution/problem.hpp"

namespace voxmill::internal::ops {

// A penalty that smooths along the structures of an estimate. Plain iterations come first, to show
// where those run, and then rounds that each find their directions anew.
class Roughness {
 public:
  static constexpr Index round = 20;
  // A greater one would take too long to settle.
  static constexpr double greatest_weight = 2;

  // The weight for data that is best fitted by so many plain iterations.
  static double weight_for(Index iterations);
  // How many iterations it takes to settle, the plain ones included.
  static Index iterations_for(double weight);
  // How far it reads.
  static Extent reach(PerAxis<double> relative_spacing);
  static Bytes memory(Extent estimate);

  // Its buffers have this row alignment, as the estimate's must.
  Roughness(Device& device, const Deconvolution& problem, Extent estimate, Bytes row_alignment);

  // Whether it acts in the step after so many, and whether a round begins there.
  bool acts(Index steps) const { return steps >= plain_; }
  bool begins_round(Index steps) const { return acts(steps) && (steps - plain_) % round == 0; }

  float momentum_after(Index steps) const;

  // `guide` is a window of the estimate at `corner`, with a mean of about `level`.
  void steer(ConstField guide, Point corner, float level);
  // Leaves in `scratch` what the link then reads.
  void pull(ConstField ahead, Field scratch);
  SmoothingLink link(Field estimate, Field ahead, ConstField scratch, const Coverage& coverage,
                     float next_momentum) const;

 private:
  Device& device_;
  float weight_;
  Index plain_;
  PerAxis<float> inverse_spacing_;
  Buffer diagonal_;
  Buffer mixed_;
  std::array<Buffer, 6> structure_;
  Buffer product_;
  SeparableFilter denoise_;
  SeparableFilter spread_;
};

}  // namespace voxmill::internal::ops
