#pragma once

#include <array>

#include "render/glyphs.hpp"
#include "shaders/lighting.hpp"

namespace voxmill::internal::render {

// How much light reaches each part of a scene. Only the key light's share depends on the camera.
class LightGrid {
 public:
  LightGrid(Device& device, const Obstruction& obstruction);

  Lights lights(Float3 key);

 private:
  void illuminate(Illuminate rule, Texture<float>& target) const;

  Device& device_;
  Lattice lattice_;
  Buffer scratch_;
  std::array<std::unique_ptr<Texture<float>>, Illuminate::levels> obstruction_;
  std::unique_ptr<Texture<float>> ambient_;
  std::unique_ptr<Texture<float>> key_reaching_;
  std::optional<Float3> key_;
};

}  // namespace voxmill::internal::render
