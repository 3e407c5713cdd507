#include "ops/tiles.hpp"

#include <algorithm>

#include "backend/cpu/host_view.hpp"

namespace voxmill::internal::ops {
namespace {

class Exchanging final : public Runner {
 public:
  Exchanging(Device& device, Device& host, const Tiles& tiles, Index stride, std::size_t fields,
             std::unique_ptr<Runner> runner)
      : Runner(divide_up(runner->step_limit(), stride)),
        device_(device),
        host_(host),
        tiles_(tiles),
        stride_(stride),
        owner_(std::move(runner)),
        runner_(dynamic_cast<ResumableRunner&>(*owner_)) {
    while (inputs_.size() < fields) inputs_.push_back(device.allocate(tiles.window()));
  }

  Channels result() override {
    Channels fields = runner_.result();
    for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = latest_.at(i);
    return fields;
  }
  std::vector<Value> take_values() override { return runner_.take_values(); }

 private:
  void begin(Monitor& monitor) override {
    if (!inputs_.empty()) runner_.measure(host_, item().field(), monitor);
  }

  void advance(Monitor& monitor) override {
    const bool last = steps_done() + 1 == step_limit();
    const std::size_t kept = last ? runner_.result().size() : runner_.state().size();
    while (next_.size() < kept) next_.push_back(host_.allocate(tiles_.volume));
    for (Index number = 0; number < tiles_.count(); ++number) {
      const Tile tile = tiles_[number];
      resume(tile, monitor);
      for (Index step = 0; step < stride_ && !runner_.finished(); ++step) {
        monitor.throw_if_cancelled();
        runner_.step(monitor);
        device_.keep_pace();
      }
      const std::vector<Field> state = runner_.state();
      for (std::size_t i = 0; i < kept; ++i)
        download_box(device_, state[i].crop(tile.core_in_window()), next_[i], tile.core.corner);
    }
    std::swap(latest_, next_);
  }

  void resume(const Tile& tile, Monitor& monitor) {
    const Point corner = tile.window.corner;
    Item window = item();
    window.core = tile.core_in_window();
    window.targets.clear();
    window.origin = corner;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      upload_window(device_, item().channels[i], corner, inputs_[i]);
      window.channels[i] = inputs_[i];
      window.corners[i] = corner;
    }
    runner_.resume(window, steps_done() * stride_, monitor);
    if (steps_done() == 0) return;
    const std::vector<Field> state = runner_.state();
    for (std::size_t i = 0; i < state.size(); ++i)
      upload_window(device_, latest_.at(i), corner, state[i]);
  }

  Device& device_;
  Device& host_;
  Tiles tiles_;
  Index stride_;
  std::unique_ptr<Runner> owner_;
  ResumableRunner& runner_;
  std::vector<Buffer> inputs_;
  std::vector<Buffer> latest_;
  std::vector<Buffer> next_;
};

}  // namespace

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

std::unique_ptr<Runner> exchanging(Device& device, Device& host, const Tiles& tiles, Index stride,
                                   std::size_t fields, std::unique_ptr<Runner> resumable) {
  return std::make_unique<Exchanging>(device, host, tiles, stride, fields, std::move(resumable));
}

}  // namespace voxmill::internal::ops
