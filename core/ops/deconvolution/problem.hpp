#pragma once

#include <memory>
#include <optional>

#include "backend/device.hpp"
#include "ops/footprint.hpp"
#include "ops/psf/psf.hpp"
#include "ops/runner.hpp"

namespace voxmill::internal::ops {

struct Tiles;

enum class DeconvolutionMethod { accelerated, rl, wiener_butterworth, wiener };
inline std::vector<std::string> choice_names(DeconvolutionMethod) {
  return {"accelerated", "rl", "wiener-butterworth", "wiener"};
}

enum class Edges { open, zero, wrap };
inline std::vector<std::string> choice_names(Edges) { return {"open", "zero", "wrap"}; }

struct Background {
  double level = 0;
  bool automatic = false;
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
  double tv = 0;
  double alpha = 0;

  bool is_accelerated() const { return method == DeconvolutionMethod::accelerated; }
  bool has_own_back_projector() const { return method == DeconvolutionMethod::wiener_butterworth; }
  // Only the plain update keeps the amount of light by itself.
  bool needs_rescaling() const { return tv > 0 || has_own_back_projector(); }
};

// Every method but `wiener`. There is one PSF, or one for each channel, and each sums to 1.
void state_richardson_lucy_memory(const Deconvolution& problem, Footprint& footprint);
std::unique_ptr<Runner> make_richardson_lucy(Device& device, const Deconvolution& problem,
                                             std::vector<Psf> psfs);
// For `accelerated` and `rl`: see Operation::prepare_tiled.
std::unique_ptr<Runner> make_tiled_richardson_lucy(Device& device, Device& host, const Tiles& tiles,
                                                   Deconvolution problem, std::vector<Psf> psfs);

Bytes wiener_memory(const Deconvolution& problem);
std::unique_ptr<Runner> make_wiener(Device& device, const Deconvolution& problem,
                                    std::vector<Psf> psfs);

// "", or " in channel 1 at time point 4" for any item but the first.
std::string place_of(const Item& item);

// An image once its background is taken off and what falls below is set to zero.
struct Observation {
  float background = 0;
  double sum = 0;
  float mean = 0;
  float peak = 0;

  Row chosen(const Background& asked) const {
    return asked.automatic ? Row{{"background", double{background}}} : Row();
  }
};

// Finds the background if asked to, and says what it found and how much was clipped.
Observation observe(Device& device, const Item& item, const Background& background,
                    Monitor& monitor);

}  // namespace voxmill::internal::ops
