#pragma once

#include <memory>
#include <optional>

#include "backend/device.hpp"
#include "ops/footprint.hpp"
#include "ops/psf/psf.hpp"
#include "ops/runner.hpp"

namespace voxmill::internal::ops {

struct Tiles;

enum class DeconvolutionMethod { adaptive, accelerated, rl, wiener_butterworth, wiener };
inline std::vector<std::string> choice_names(DeconvolutionMethod) {
  return {"adaptive", "accelerated", "rl", "wiener-butterworth", "wiener"};
}

enum class Edges { open, zero, wrap };
inline std::vector<std::string> choice_names(Edges) { return {"open", "zero", "wrap"}; }

enum class Zeros { data, padding };
inline std::vector<std::string> choice_names(Zeros) { return {"data", "padding"}; }

struct Background {
  double level = 0;
  bool automatic = false;

  bool is_given() const { return automatic || level != 0; }
};

// In the image's own units.
struct Camera {
  // For each photon. With 0, no voxel is taken for hot.
  double gain = 0;
  // What it reads with no light, where no background is given. The result keeps it.
  double offset = 0;
  // Noise is that of photons counted from here, which makes read noise some more of them.
  double dark_level = 0;
};

// How the PSFs of one channel are spread over depth: evenly, from the first plane to the last.
struct Strata {
  Index count = 1;
  Index planes = 1;
  // Of the image among those planes, where it is only a sample of them.
  Index first_plane = 0;
};

// A deconvolution with everything settled but the PSF's values.
struct Deconvolution {
  DeconvolutionMethod method{};
  Edges edges{};
  Extent image;
  Extent psf;
  PerAxis<double> relative_spacing;
  std::optional<Index> iterations;
  Background background;
  std::optional<Zeros> zeros;
  double tv = 0;
  double alpha = 0;
  // The rest is for the adaptive method.
  Camera camera;
  double smoothing = 0;
  Strata strata;
  // A tenth of the voxels is not fitted, and the misfit is theirs.
  bool holds_out = false;

  bool is_adaptive() const { return method == DeconvolutionMethod::adaptive; }
  bool is_accelerated() const {
    return method == DeconvolutionMethod::accelerated || is_adaptive();
  }
  bool has_own_back_projector() const { return method == DeconvolutionMethod::wiener_butterworth; }
  // Only the plain update keeps the amount of light by itself.
  bool needs_rescaling() const { return tv > 0 || has_own_back_projector(); }
};

// Every method but `wiener`. There are PSFs for one channel or for each, and for each channel one
// to a stratum. The middle one sums to 1.
void state_richardson_lucy_memory(const Deconvolution& problem, Footprint& footprint);
std::unique_ptr<Runner> make_richardson_lucy(Device& device, const Deconvolution& problem,
                                             std::vector<Psf> psfs);
// For all but `wiener-butterworth`: see Operation::prepare_tiled.
std::unique_ptr<Runner> make_tiled_richardson_lucy(Device& device, Device& host, const Tiles& tiles,
                                                   Deconvolution problem, std::vector<Psf> psfs);

Bytes wiener_memory(const Deconvolution& problem);
std::unique_ptr<Runner> make_wiener(Device& device, const Deconvolution& problem,
                                    std::vector<Psf> psfs);

Psf downloaded(Device& device, ConstField field);

// "", or " in channel 1 at time point 4" where there are several.
std::string place_of(const Item& item);

}  // namespace voxmill::internal::ops
