#pragma once

#include "render/layer.hpp"
#include "render/look.hpp"
#include "render/view.hpp"

namespace voxmill::internal::render {

// What a picture shows: layers on any grids, each where it lies in the world, with resolved looks.
struct Contents {
  struct Part {
    std::shared_ptr<const Layer> layer;
    Looks looks;
  };

  Geometry frame;
  std::vector<Part> parts;

  // Calls visit(part, channel, look) for all channels in turn.
  template <class Visit>
  void for_each_channel(const Visit& visit) const {
    for (const Part& part : parts) {
      for (std::size_t c = 0; c < part.looks.size(); ++c)
        visit(part, part.layer->channels.at(c), part.looks[c]);
    }
  }
  Affine to_voxels(const Part& part) const { return frame_to_voxels(frame, part.layer->geometry); }
  // Of the first part, and of any other that is seen.
  Bounds bounds() const;
  // The first; null if there is none.
  const Part* vector_field() const;
};

// A view's rays in some space, which `map` leads to from the frame. `step` is in the frame.
Rays rays_of(const View& view, const Bounds& scene, const Affine& map, double step);
// The length in the frame of a step that suits this part.
double step_for(const Contents& contents, const Contents::Part& part, const View& view);
VectorVoxels vectors_of(const Layer& layer, const Affine& to_voxels);

}  // namespace voxmill::internal::render
