#pragma once

#include <map>

#include "ops/deconvolution/tuning.hpp"
#include "ops/psf/optics.hpp"
#include "ops/psf/skew.hpp"

namespace voxmill::internal::ops {

// The PSFs for an image, on its own grid: from a file, or from the optics.
class PsfSource {
 public:
  PsfSource(const Volume& file, const Geometry& image, const Skew& skew, Edges edges,
            Monitor& monitor);
  // If it `adapts`, the depth is that of the first plane, and an aberration may be fitted.
  PsfSource(const Optics& optics, const Geometry& image, const Skew& skew, Edges edges,
            bool adapts);

  Extent extent() const { return extent_; }
  // For a stack of so many planes.
  Strata strata(Index planes) const;
  PsfMaker maker(Index channel, Index planes, Monitor& monitor);
  // One for each channel or for all, at the middle depth.
  std::vector<Psf> nominal(Monitor& monitor) const;

 private:
  double depth_range(Index planes) const;
  Psf computed(Index channel, double depth, double aberration, Extent upright,
               Monitor& monitor) const;
  std::vector<Psf> computed_strata(Index channel, Index planes, double aberration,
                                   Monitor& monitor) const;

  struct Kept {
    double aberration = 0;
    std::vector<Psf> strata;
  };

  Geometry image_;
  Skew skew_;
  Edges edges_;
  std::vector<Psf> from_file_;
  Optics optics_;
  bool adapts_ = false;
  Extent upright_extent_;
  Extent extent_;
  std::map<Index, Kept> latest_;  // by channel
};

}  // namespace voxmill::internal::ops
