#pragma once

#include "ops/deconvolution/psf_source.hpp"
#include "ops/deconvolution/tuning.hpp"
#include "ops/tiles.hpp"

namespace voxmill::internal::ops {

// A deconvolution whose settings are known only once its stack is.
struct OpenDeconvolution {
  Deconvolution problem;
  PsfSource psfs;
  Pinned pinned;
  // The settings are chosen on its first time point, if there is one, and not on each stack.
  VolumeArgument reference;
};

// With `tiles`, as Operation::prepare_tiled has it.
std::unique_ptr<Runner> make_tuned_solver(Device& device, OpenDeconvolution open,
                                          Device* host = nullptr, const Tiles* tiles = nullptr);

}  // namespace voxmill::internal::ops
