#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "ops/deconvolution/problem.hpp"

namespace voxmill::internal::ops {

// How fast iterating would fit pure noise. After t plain steps, the residual at a frequency that
// the PSF passes with power h has shrunk by about exp(-t h).
class NoiseFitting {
 public:
  NoiseFitting() = default;
  // From an even sample of the transfer function's power.
  explicit NoiseFitting(std::span<const float> powers) {
    for (const float power : powers) {
      const double bin = -bins_per_octave * std::log2(std::max(power, 1e-20F));
      counts_.at(static_cast<std::size_t>(std::clamp(bin, 0.0, bins - 1.0))) += 1;
    }
  }

  // The slope -d log(squared residual) / d log(t), or `most` if that is less.
  double slope(double t, double most) const {
    double left = 0;
    double falling = 0;
    for (int bin = 0; bin < bins; ++bin) {
      const double decay = 2 * t * std::exp2(-(bin + 0.5) / bins_per_octave);
      const double residual = counts_.at(bin) * std::exp(-decay);
      left += residual;
      falling += residual * decay;
    }
    return falling < most * left ? falling / left : most;
  }

 private:
  static constexpr int bins = 128;
  static constexpr double bins_per_octave = 4;

  std::array<double, bins> counts_{};
};

// Decides, from the fit of each step, how much momentum the next one has and when to stop.
class Momentum {
 public:
  explicit Momentum(const Deconvolution& problem) : accelerated_(problem.is_accelerated()) {
    if (problem.method == DeconvolutionMethod::wiener_butterworth) {
      limit_ = problem.iterations.value_or(2);
    } else {
      automatic_ = !problem.iterations;
      limit_ = problem.iterations.value_or(accelerated_ ? 100 : 1000);
    }
  }

  Index limit() const { return limit_; }
  bool automatic() const { return automatic_; }
  bool settled() const { return slow_steps_ >= 3; }
  std::optional<double> misfit() const { return divergence_; }
  float weight() const { return accelerated_ ? static_cast<float>((run_ - 1) / (run_ + 2)) : 0; }

  void record(double divergence, double squared_residual, const NoiseFitting& noise) {
    // Momentum that has made the fit worse, by more than rounding could, starts again from nothing.
    run_ = divergence_ && divergence > *divergence_ * 1.0001 + 1e-9 ? 1 : run_ + 1;
    divergence_ = divergence;
    if (automatic_ && distance_ > stride_) {
      // Generalised cross-validation is at its minimum where the residual falls only twice as fast
      // as that of noise. Stopping takes three such steps, so the count starts a little before.
      const double slope = 3 * noise.slope(distance_, 0.15);
      const bool slow = squared_residual >=
                        squared_residual_ * std::pow((distance_ - stride_) / distance_, slope);
      slow_steps_ = slow || divergence < 1e-12 ? slow_steps_ + 1 : 0;
    }
    squared_residual_ = squared_residual;
    stride_ = 1 + weight() * stride_;
    distance_ += stride_;
  }

 private:
  bool accelerated_;
  bool automatic_ = false;
  Index limit_;
  double run_ = 0;  // steps since the momentum started
  // The latest step, and all so far, counted in plain steps.
  double stride_ = 0;
  double distance_ = 0;
  int slow_steps_ = 0;
  std::optional<double> divergence_;
  double squared_residual_ = 0;
};

}  // namespace voxmill::internal::ops
