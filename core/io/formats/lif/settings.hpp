#pragma once

#include "data/geometry.hpp"
#include "io/xml.hpp"

namespace voxmill::internal::io {

// The optics, names and colours of a LIF image. `channels` are its ChannelDescriptions, in the
// order of the volume's.
void describe_lif_acquisition(const Xml& image, const std::vector<Xml>& channels,
                              Geometry& geometry);

}  // namespace voxmill::internal::io
