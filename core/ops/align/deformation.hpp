#pragma once

#include "ops/align/pyramid.hpp"

namespace voxmill::internal::ops {

// A smooth field of displacements over the fixed volume, which never folds. Each step finds the
// likeliest one, given the pulls and a Gaussian prior, by conjugate gradients. The prior's
// covariance is a convolution, and serves as the preconditioner.
class Deformation {
 public:
  // `smoothness` is the width of the finest detail, in the fixed volume's unit.
  Deformation(Device& device, const Geometry& fixed, std::optional<double> smoothness);
  static Bytes memory_for(const Geometry& fixed, std::optional<double> smoothness);

  void reset();
  // Adds itself to a look at the level's own samples.
  void add_to(Look& look, const Level& level) const;
  // Gives how far it moved the samples, as a share of the level's size.
  double step(const Level& level, const Pulls& pulls);
  // Itself, and then `map`.
  Warp followed_by(const WorldMap& map) const;

 private:
  struct Plan {
    Scale nodes;
    double finest;
    // On which the prior is convolved.
    Extent grid;

    Plan(const Geometry& fixed, std::optional<double> smoothness);
  };

  VectorField parts(const Buffer& stacked) const;
  double inner(const Buffer& a, const Buffer& b) const;
  void set(const Buffer& target, const Buffer& base, double times, const Buffer& other) const;
  void covariance(const Buffer& source, const Buffer& target) const;
  void solve();
  double least_jacobian(const Buffer& shifts) const;

  Device& device_;
  Plan plan_;
  std::unique_ptr<Convolver> convolver_;
  Spectrum prior_;
  // Each of these has a twin, of which it is the convolution with the prior.
  struct Twins {
    Buffer smooth;
    Buffer rough;
  };
  Twins shifts_;
  Twins change_;
  Twins direction_;
  Twins residual_;
  Buffer resisted_;
  Buffer stiffnesses_;
  Buffer trust_;
  Buffer jacobians_;
};

}  // namespace voxmill::internal::ops
