#include "ops/team_tiles.hpp"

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
        own_(tiles),
        stride_(stride),
        owner_(std::move(runner)),
        runner_(dynamic_cast<ResumableRunner&>(*owner_)) {
    while (inputs_.size() < fields) inputs_.push_back(device.allocate(tiles.window()));
  }

  Channels result() override {
    Channels fields = runner_.result();
    if (std::exchange(is_scattered_, false)) {
      if (own_.are_resident()) {
        make_room(latest_, fields.size());
        if (own_.first() < own_.end()) keep(tiles_[own_.first()], fields, latest_);
      }
      own_.gather(host_, std::vector<Field>(latest_.begin(), latest_.begin() + std::ssize(fields)));
    }
    for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = latest_.at(i);
    return fields;
  }
  std::vector<Value> take_values() override {
    if (Team* team = own_.team()) {
      for (const std::vector<double>& theirs : team->gather(runner_.take_tallies()))
        runner_.add_tallies(theirs);
    }
    return runner_.take_values();
  }
  Row chosen() const override { return runner_.chosen(); }

 private:
  void begin(Monitor& monitor) override {
    if (!inputs_.empty()) runner_.measure(host_, item().field(), monitor);
  }

  void advance(Monitor& monitor) override {
    const bool last = steps_done() + 1 == step_limit();
    const std::size_t kept = last ? runner_.result().size() : runner_.state().size();
    if (!own_.are_resident()) make_room(next_, kept);
    for (Index number = own_.first(); number < own_.end(); ++number) {
      const Tile tile = tiles_[number];
      if (!own_.are_resident() || steps_done() == 0) resume(tile, monitor);
      for (Index step = 0; step < stride_ && !runner_.finished(); ++step) {
        monitor.throw_if_cancelled();
        runner_.step(monitor);
        device_.keep_pace();
      }
      if (own_.are_resident()) continue;
      const std::vector<Field> state = runner_.state();
      keep(tile, {state.begin(), state.begin() + static_cast<Index>(kept)}, next_);
    }
    is_scattered_ = own_.team() != nullptr;
    if (own_.are_resident()) {
      if (!last) own_.exchange_halos(device_, runner_.state());
      return;
    }
    std::swap(latest_, next_);
    if (!last) own_.exchange_halos(host_, std::vector<Field>(latest_.begin(), latest_.end()));
  }

  void make_room(std::vector<Buffer>& wholes, std::size_t count) {
    while (wholes.size() < count) wholes.push_back(host_.allocate(tiles_.volume));
  }

  void keep(const Tile& tile, const Channels& windows, const std::vector<Buffer>& wholes) {
    for (std::size_t i = 0; i < windows.size(); ++i)
      download_box(device_, windows[i].crop(tile.core_in_window()), wholes[i], tile.core.corner);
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
  TeamTiles own_;
  Index stride_;
  std::unique_ptr<Runner> owner_;
  ResumableRunner& runner_;
  std::vector<Buffer> inputs_;
  std::vector<Buffer> latest_;
  std::vector<Buffer> next_;
  // Other members have parts of the latest iterate.
  bool is_scattered_ = false;
};

}  // namespace

std::unique_ptr<Runner> exchanging(Device& device, Device& host, const Tiles& tiles, Index stride,
                                   std::size_t fields, std::unique_ptr<Runner> resumable) {
  return std::make_unique<Exchanging>(device, host, tiles, stride, fields, std::move(resumable));
}

}  // namespace voxmill::internal::ops
