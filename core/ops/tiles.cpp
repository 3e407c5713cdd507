#include "ops/tiles.hpp"

#include <algorithm>

#include "backend/cpu/host_view.hpp"

namespace voxmill::internal::ops {

std::vector<std::string> ResumableRunner::state_names() {
  std::vector<std::string> names(state().size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  return names;
}

Box Tile::core_in_window() const { return {core.corner - window.corner, core.extent}; }

Extent Tiles::counts() const {
  return {divide_up(volume.z, core.z), divide_up(volume.y, core.y), divide_up(volume.x, core.x)};
}

Extent Tiles::window() const {
  Extent sides;
  for (int axis = 0; axis < 3; ++axis) {
    const Index neighbours = counts()[axis] == 2 && !wraps ? 1 : 2;
    // Operations leave out an axis of one voxel.
    sides[axis] = std::min(std::max<Index>(core[axis] + neighbours * halo[axis], 2), volume[axis]);
  }
  return sides;
}

Index Tiles::number_at(Point voxel) const {
  const Extent all = counts();
  return (voxel.z / core.z * all.y + voxel.y / core.y) * all.x + voxel.x / core.x;
}

Tile Tiles::operator[](Index number) const {
  Tile tile{{}, {{}, window()}};
  for (int axis = 2; axis >= 0; --axis) {
    const Index start = number % counts()[axis] * core[axis];
    number /= counts()[axis];
    tile.core.corner[axis] = start;
    tile.core.extent[axis] = std::min(core[axis], volume[axis] - start);
    const Index slack = volume[axis] - tile.window.extent[axis];
    tile.window.corner[axis] =
        wraps && slack > 0 ? start - halo[axis] : std::clamp<Index>(start - halo[axis], 0, slack);
  }
  return tile;
}

std::vector<WindowPart> parts_of(const Box& window, Extent volume) {
  std::vector<WindowPart> parts{{window, {}}};
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<WindowPart> cut;
    for (WindowPart part : parts) {
      for (Index done = 0; done < window.extent[axis]; done += part.source.extent[axis]) {
        const Index start = modulo(window.corner[axis] + done, volume[axis]);
        part.offset[axis] = done;
        part.source.corner[axis] = start;
        part.source.extent[axis] = std::min(window.extent[axis] - done, volume[axis] - start);
        cut.push_back(part);
      }
    }
    parts = std::move(cut);
  }
  return parts;
}

void upload_window(Device& device, ConstField volume, Point corner, Field target) {
  for (const auto& [source, offset] : parts_of({corner, target.extent}, volume.extent)) {
    device.upload(host_view<const std::byte>(volume.crop(source)),
                  target.crop({offset, source.extent}));
  }
}

void download_box(Device& device, ConstField source, Field volume, Point corner) {
  device.download(source, host_view<std::byte>(volume.crop({corner, source.extent})));
}

}  // namespace voxmill::internal::ops
