#include "render/light_grid.hpp"

#include "backend/loops.hpp"

namespace voxmill::internal::render {

LightGrid::LightGrid(Device& device, const Obstruction& obstruction)
    : device_(device),
      lattice_(obstruction.lattice),
      scratch_(device.allocate(lattice_.cells)),
      ambient_(device.make_texture<float>(lattice_.cells)),
      key_reaching_(device.make_texture<float>(lattice_.cells)) {
  generate(device, scratch_.field(), obstruction);
  std::vector<Buffer> coarser;
  ConstField level = scratch_;
  for (auto& texture : obstruction_) {
    if (&texture != obstruction_.data()) {
      const auto [z, y, x] = static_cast<Point>(level.extent);
      coarser.push_back(device.allocate({divide_up(z, 2), divide_up(y, 2), divide_up(x, 2)}));
      generate(device, coarser.back().field(), Halved{level});
      level = coarser.back();
    }
    texture = device.make_texture<float>(level.extent);
    texture->load(level);
  }
  illuminate({.directions = 14, .spread = 0.27F, .reach = 90 / lattice_.side}, *ambient_);
  device.synchronize();
}

Lights LightGrid::lights(Float3 key) {
  if (std::exchange(key_, key) != key)
    illuminate({.towards_light = key, .directions = 1, .spread = 0.13F, .reach = 1e4F},
               *key_reaching_);
  return {key, true, lattice_, key_reaching_->sampler(), ambient_->sampler()};
}

void LightGrid::illuminate(Illuminate rule, Texture<float>& target) const {
  for (int level = 0; level < Illuminate::levels; ++level)
    rule.obstruction[level] = obstruction_.at(level)->sampler();
  rule.cells = lattice_.cells;
  generate(device_, scratch_.field(), rule);
  target.load(scratch_);
}

}  // namespace voxmill::internal::render
