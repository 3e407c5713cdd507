#pragma once

#include "render/measure.hpp"

// What is left automatic in a look.

namespace voxmill::internal::render {

// The window that goes with a preset for CT, whose curves are in Hounsfield units.
std::optional<Limits> window_of(Preset preset);
bool may_be_hounsfield(const Histogram& histogram);

// With everything set.
ChannelLook resolved(ChannelLook look, const Histogram& histogram, const Geometry& geometry);
Looks resolved(Looks looks, const std::vector<Histogram>& histograms, const Geometry& geometry);

}  // namespace voxmill::internal::render
