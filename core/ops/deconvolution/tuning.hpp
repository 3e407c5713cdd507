#pragma once

#include "ops/declare/parameter_types.hpp"
#include "ops/deconvolution/sample.hpp"

namespace voxmill::internal::ops {

// All that the adaptive method chooses for one stack.
struct Tuning {
  Index iterations = 1;
  double smoothing = 0;
  double aberration = 0;
  Camera camera;
};

// What of that the user has set.
struct Pinned {
  PerChannel<Index> iterations;
  PerChannel<double> smoothing;
  PerChannel<double> gain;
  PerChannel<double> offset;
  PerChannel<double> dark_level;

  void parameters(auto& visit) {
    const std::string chosen = "chosen";
    visit("smoothing", smoothing, "Adaptive: the weight of roughness along the structures",
          at_least(0).at_most(10).otherwise(chosen));
    visit("gain", gain,
          "Adaptive: the camera's counts for a photon; with 0 no voxel is taken for hot",
          at_least(0).otherwise(chosen));
    visit("offset", offset, "Adaptive: the camera's level with no light, which stays in the result",
          otherwise(chosen));
    visit("dark-level", dark_level, "Adaptive: the level at which the noise would vanish",
          otherwise(chosen));
  }

  void check(Index channels) const {
    iterations.check("iterations", channels);
    smoothing.check("smoothing", channels);
    gain.check("gain", channels);
    offset.check("offset", channels);
    dark_level.check("dark-level", channels);
  }
  bool is_complete(const Background& background) const {
    return iterations && smoothing && gain && dark_level && (offset || background.is_given());
  }
  bool is_only_for_adaptive() const { return smoothing || gain || offset || dark_level; }
};

// Where one channel's PSFs come from.
struct PsfMaker {
  // One for each stratum.
  std::function<std::vector<Psf>(double aberration)> whole;
  // A small one, for comparing aberrations. Null if none is to be fitted.
  std::function<Psf(double aberration)> core;
  double aberration = 0;  // where it is not
};

// The most iterations that are ever chosen.
Index most_iterations();

// Tries settings on a sample of the stack, and keeps those that best predict voxels held out of it.
// `problem` has all but the tuning and the image.
Tuning choose_tuning(Device& device, const Stack& stack, Deconvolution problem,
                     const PsfMaker& psfs, const Pinned& pinned, Index channel, Monitor& monitor);

}  // namespace voxmill::internal::ops
