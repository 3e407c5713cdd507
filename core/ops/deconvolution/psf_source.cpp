#include "ops/deconvolution/psf_source.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace voxmill::internal::ops {
namespace {

// By how many voxels its bright core moves along an axis from one plane to the next.
double lean_of(const Psf& psf, int axis) {
  const Point peak = brightest(psf);
  double along = 0;
  double depth = 0;
  for_each_point(psf.extent, [&](Point p) {
    const double weight =
        std::max(psf[p] - 0.3 * psf[peak], 0.0) * static_cast<double>(p.z - peak.z);
    along += weight * static_cast<double>(p[axis] - peak[axis]);
    depth += weight * static_cast<double>(p.z - peak.z);
  });
  return depth > 0 ? along / depth : 0;
}

// Whether the file's PSF lies on the image's skewed grid already.
bool is_skewed_already(const Volume& file, const Skew& image, const Geometry& grid,
                       Monitor& monitor) {
  const Geometry& psf = file.geometry();
  const Skew stated = skew_stated_by(psf);
  if (stated.angle) {
    const bool agrees = std::abs(*stated.angle - image.angle.value_or(0)) < 0.5 &&
                        stated.along == image.along.value_or(PlaneAxis::x);
    if (agrees) return true;
    throw Error(
        "the PSF is skewed by {:.4g} degrees along {}, which is not the image's --skew-angle",
        *stated.angle, stated.along == PlaneAxis::x ? "x" : "y");
  }
  // TIFF and others cannot state a skew.
  const Shear shear = image.shear(psf.calibrated() ? psf : grid);
  const bool leans = !psf.directions && std::abs(lean_of(Psf(file.view(0, 0)), shear.axis) +
                                                 shear.per_plane) < std::abs(shear.per_plane) / 2;
  monitor.notice(
      leans ? "the PSF leans as the scan does, so it is taken to lie on the image's skewed grid"
            : "the PSF is upright, so it is sheared onto the image's grid");
  return leans;
}

}  // namespace

PsfSource::PsfSource(const Volume& file, const Geometry& image, const Skew& skew, Edges edges,
                     Monitor& monitor)
    : image_(image), skew_(skew), edges_(edges) {
  const bool shears = skew && !is_skewed_already(file, skew, image, monitor);
  from_file_ = fit_to_image(file, shears ? skew.upright(image) : image, monitor);
  if (shears) {
    for (Psf& channel : from_file_) normalise(channel = skew.sheared(channel, image));
    trim_margins(from_file_);
  }
  extent_ = from_file_[0].extent;
  if (edges != Edges::open || image.shape.z > 1 || extent_.z == 1) return;
  // One plane cannot tell how its light is shared among depths.
  monitor.notice("the image is a single plane, so only the PSF's brightest plane is used");
  extent_.z = 1;
  for (Psf& channel : from_file_)
    normalise(channel = Psf(channel.view().crop({{brightest(channel).z, 0, 0}, extent_})));
}

PsfSource::PsfSource(const Optics& optics, const Geometry& image, const Skew& skew, Edges edges,
                     bool adapts)
    : image_(image), skew_(skew), edges_(edges), optics_(optics), adapts_(adapts) {
  optics.check();
  Optics deepest = optics;
  deepest.depth += depth_range(image.shape.z);
  upright_extent_ = psf_extent(deepest, skew.upright(image));
  extent_ = skew.sheared(upright_extent_, image);
}

// A scan along the coverslip goes no deeper from plane to plane.
double PsfSource::depth_range(Index planes) const {
  if (!adapts_ || !optics_.is_mismatched() || skew_) return 0;
  const double step = convert_length(image_.voxel_size().z, image_.unit, "um");
  const double range = static_cast<double>(planes - 1) * step * optics_.sample_index.value_or(1) /
                       optics_.immersion_index.value_or(1);
  return std::min(range, 300.0);
}

Strata PsfSource::strata(Index planes) const {
  // In micrometres, the path by which the last plane's rays differ from the first's.
  const double path = depth_range(planes) * std::abs(optics_.sample_index.value_or(0) -
                                                     optics_.immersion_index.value_or(0));
  if (path < 0.05 || edges_ == Edges::wrap) return {1, planes};
  return {path < 2 ? 3 : 5, planes};
}

Psf PsfSource::computed(Index channel, double depth, double aberration, Extent upright,
                        Monitor& monitor) const {
  Optics optics = optics_;
  optics.depth = depth;
  optics.aberration = {{aberration}};
  return skew_.sheared(unnormalised_psf(optics, optics.channels() == 1 ? 0 : channel, upright,
                                        skew_.upright(image_), monitor),
                       image_);
}

std::vector<Psf> PsfSource::computed_strata(Index channel, Index planes, double aberration,
                                            Monitor& monitor) const {
  const Index count = strata(planes).count;
  std::vector<Psf> all;
  for (Index i = 0; i < count; ++i) {
    const double share = count == 1 ? 0.5 : static_cast<double>(i) / static_cast<double>(count - 1);
    all.push_back(computed(channel, optics_.depth + share * depth_range(planes), aberration,
                           upright_extent_, monitor));
  }
  // Light that is lost with depth stays lost, so that the result makes up for it.
  const std::vector<float>& middle = all[count / 2].values;
  const double sum = std::accumulate(middle.begin(), middle.end(), 0.0);
  if (!(sum > 0)) throw Error("the PSF holds no light");
  for (Psf& psf : all) {
    for (float& tap : psf.values) tap = static_cast<float>(std::max(tap, 0.0F) * (1 / sum));
  }
  return all;
}

PsfMaker PsfSource::maker(Index channel, Index planes, Monitor& monitor) {
  if (!from_file_.empty()) {
    return {[this, channel](double) {
      return std::vector{from_file_.at(from_file_.size() == 1 ? 0 : channel)};
    }};
  }
  PsfMaker maker{.aberration = optics_.aberration.of(channel).value_or(0)};
  maker.whole = [this, channel, planes, &monitor](double aberration) {
    Kept& kept = latest_[channel];
    if (kept.strata.empty() || kept.aberration != aberration)
      kept = {aberration, computed_strata(channel, planes, aberration, monitor)};
    return kept.strata;
  };
  if (adapts_ && optics_.follows_rays() && !optics_.aberration && !optics_.is_mismatched() &&
      std::min(planes, extent_.z) >= 8) {
    maker.core = [this, channel, &monitor](double aberration) {
      Psf psf =
          computed(channel, 0, aberration, core_extent(optics_, skew_.upright(image_)), monitor);
      normalise(psf);
      return psf;
    };
  }
  return maker;
}

std::vector<Psf> PsfSource::nominal(Monitor& monitor) const {
  if (!from_file_.empty()) return from_file_;
  std::vector<Psf> channels;
  for (Index channel = 0; channel < optics_.channels(); ++channel) {
    normalise(channels.emplace_back(
        computed(channel, optics_.depth + depth_range(image_.shape.z) / 2,
                 optics_.aberration.of(channel).value_or(0), upright_extent_, monitor)));
  }
  return channels;
}

}  // namespace voxmill::internal::ops
