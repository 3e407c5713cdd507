#pragma once

#include "render/layer.hpp"
#include "render/look.hpp"
#include "render/view.hpp"

namespace voxmill::internal::render {

// How a layer lies over those beneath it on a slice. In 3D the opacity thins its clouds.
struct Blend {
  double opacity = 1;
  bool adds = false;  // its light, and dims nothing

  friend bool operator==(const Blend&, const Blend&) = default;
};

struct PointList {
  std::vector<Vec3> places;
  // Otherwise they are in the world.
  bool are_in_voxels = false;
};

// Balls in 3D, and rings on the slices that they touch.
struct Points {
  std::shared_ptr<const PointList> list;
  std::uint32_t colour = 0xFFD24A;
  double radius = 3;  // in the frame's finest voxels

  friend bool operator==(const Points&, const Points&) = default;
};

// What a picture shows: layers on any grids, each where it lies in the world, with resolved looks.
struct Contents {
  struct Part {
    std::shared_ptr<const Layer> layer;
    Looks looks;
    Blend blend{};
    // A finer piece of the layer, which stands in for it on a slice.
    std::shared_ptr<const Layer> detail{};
    // The part that its looks mean by another layer.
    std::optional<std::size_t> colouring{};
  };

  Geometry frame;
  std::vector<Part> parts;  // the lowest first
  std::vector<Points> points{};

  // Calls visit(part, channel, look) for all channels in turn.
  template <class Visit>
  void for_each_channel(const Visit& visit) const {
    for (const Part& part : parts) {
      for (std::size_t c = 0; c < part.looks.size(); ++c)
        visit(part, part.layer->channels.at(c), part.looks[c]);
    }
  }
  Affine to_voxels(const Part& part) const { return frame_to_voxels(frame, part.layer->geometry); }
  // For each channel, counted through all parts, the one that colours it or -1.
  std::vector<int> colourings() const;
  // Of all that is seen, or else of the frame.
  Bounds bounds() const;
  // What is left of those. The fractions are of the frame.
  Bounds kept_by(const Clipping& clipping) const;
  // In the frame, with their radius.
  std::pair<std::vector<Vec3>, double> placed(const Points& some) const;
  // The first; null if there is none.
  const Part* vector_field() const;
};

// A view's rays in some space, which `map` leads to from the frame. `step` is in the frame.
Rays rays_of(const View& view, const Bounds& kept, const Affine& map, double step);
// The length in the frame of a step that suits this part.
double step_for(const Contents& contents, const Contents::Part& part, const View& view);
VectorVoxels vectors_of(const Layer& layer, const Affine& to_voxels);

}  // namespace voxmill::internal::render
