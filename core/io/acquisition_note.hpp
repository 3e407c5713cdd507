#pragma once

#include "data/geometry.hpp"
#include "io/json.hpp"

// The acquisition as JSON: what `info --json` prints, and what a file gets where its format has no
// fields for it.

namespace voxmill::internal::io {

// An object with `optics`, `pinhole_airy`, `pinhole_um`, `channel_colours` and `labels`, as far as
// they are known.
std::string acquisition_json(const Geometry& geometry);
// The same with a `version`, or "" if nothing is known.
std::string acquisition_note(const Geometry& geometry);
// Takes over what the note has.
void apply_acquisition_note(const Json& note, Geometry& geometry);

}  // namespace voxmill::internal::io
