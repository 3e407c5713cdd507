#include "ops/deconvolution/stored_estimate.hpp"

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"

namespace voxmill::internal::ops {

void StoredEstimate::start(float level, bool keeps_previous) {
  level_ = level;
  replacements_ = 0;
  keeps_previous_ = keeps_previous;
}

Field StoredEstimate::spare() {
  if (!next_) next_ = host_.allocate(extent_);
  return next_;
}

TeamTiles StoredEstimate::team_tiles() const {
  return {tiles_, extent_, [this](const Tile& tile) {
            const Box own = own_part(tile);
            Box window = tile.window;
            for (int axis = 0; axis < 3; ++axis)
              window.extent[axis] += extent_[axis] - tiles_.volume[axis];
            return Tile{{window.corner + own.corner, own.extent}, window};
          }};
}

void StoredEstimate::recall(Index age, const Tile& tile, Field target) const {
  if (replacements_ > age) {
    upload_window(device_, age == 0 ? latest_ : previous_, tile.window.corner, target);
  } else {
    fill(device_, target, level_);
  }
}

void StoredEstimate::keep_as_guide(float momentum) {
  if (!guide_) guide_ = host_.allocate(extent_);
  generate(host_, guide_.field(),
           Ahead{latest_, replacements_ > 1 ? previous_ : latest_, momentum});
}

void StoredEstimate::recall_guide(const Tile& tile, Field target) const {
  upload_window(device_, guide_, tile.window.corner, target);
}

Box StoredEstimate::own_part(const Tile& tile) const {
  Box own = tile.core_in_window();
  for (int axis = 0; axis < 3; ++axis) {
    const Index before = image_corner_[axis];
    const Index after = extent_[axis] - tiles_.volume[axis] - before;
    (tile.core.corner[axis] == 0 ? own.extent[axis] : own.corner[axis]) += before;
    if (tile.core.corner[axis] + tile.core.extent[axis] == tiles_.volume[axis])
      own.extent[axis] += after;
  }
  return own;
}

void StoredEstimate::keep(const Tile& tile, ConstField window) {
  const Box own = own_part(tile);
  download_box(device_, window.crop(own), spare(), tile.window.corner + own.corner);
}

void StoredEstimate::replace() {
  spare();
  std::swap(latest_, next_);
  if (keeps_previous_) std::swap(previous_, next_);
  ++replacements_;
}

}  // namespace voxmill::internal::ops
