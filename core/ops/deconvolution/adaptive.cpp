#include "ops/deconvolution/adaptive.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "backend/devices.hpp"
#include "ops/team_tiles.hpp"

namespace voxmill::internal::ops {
namespace {

Index step_limit_of(const Pinned& pinned) {
  return pinned.iterations ? std::ranges::max(pinned.iterations.values) : most_iterations();
}

// For each stack, it settles what was left open, and then hands over to a solver made for that.
class TunedSolver final : public Runner {
 public:
  TunedSolver(Device& device, OpenDeconvolution open, Device* host, const Tiles* tiles)
      : Runner(step_limit_of(open.pinned)),
        device_(device),
        host_(host),
        tiles_(tiles ? std::optional(*tiles) : std::nullopt),
        open_(std::move(open)),
        room_before_spilling_(device.room_before_spilling) {
    // The largest solver proves the plan, and its kernels are compiled while the input is read.
    Deconvolution largest = open_.problem;
    largest.iterations = 1;
    Psf blank(largest.psf);
    blank[largest.psf.centre()] = 1;
    make_solver(largest, std::vector(largest.strata.count, blank));
  }

  Channels result() override { return solver_->result(); }
  std::optional<double> misfit() const override {
    return solver_ ? solver_->misfit() : std::nullopt;
  }
  bool raises_alarm() const override { return solver_ && solver_->raises_alarm(); }
  std::vector<Exhibit> exhibits() override { return solver_->exhibits(); }

  Row chosen() const override {
    if (!solver_) return {};
    Row row = settings_;
    for (const auto& own : solver_->chosen()) row.push_back(own);
    return row;
  }

 private:
  void make_solver(const Deconvolution& problem, std::vector<Psf> psfs) {
    device_.room_before_spilling = room_before_spilling_;
    solver_ = tiles_
                  ? make_tiled_richardson_lucy(device_, *host_, *tiles_, problem, std::move(psfs))
                  : make_richardson_lucy(device_, problem, std::move(psfs));
  }

  Tuning choose_on(Device& device, const Deconvolution& problem, const PsfMaker& psfs,
                   Monitor& monitor) {
    const Index channel = item().first_channel;
    const Stack stack = open_.reference ? Stack::of(open_.reference->view(0, channel))
                                        : Stack::on(host_ ? *host_ : device_, item().field());
    device.room_before_spilling.reset();
    return choose_tuning(device, stack, problem, psfs, open_.pinned, channel, monitor);
  }

  Tuning choose(Deconvolution problem, const PsfMaker& psfs, Monitor& monitor) {
    if (open_.reference) problem.strata.first_plane = 0;
    try {
      return choose_on(device_, problem, psfs, monitor);
    } catch (const OutOfMemory&) {
      // The sample is the same whatever the tiles are, so it can be larger than one of them.
      return choose_on(*open_device({DeviceKind::cpu}, monitor), problem, psfs, monitor);
    }
  }

  // Members of a team must take the same steps, however their devices round.
  Tuning agreed(const std::function<Tuning()>& choose) const {
    if (!tiles_ || tiles_->team == nullptr) return choose();
    const Tuning own = tiles_->team->leads() ? choose() : Tuning{.iterations = 0};
    std::array values{static_cast<double>(own.iterations),
                      own.smoothing,
                      own.aberration,
                      own.camera.gain,
                      own.camera.offset,
                      own.camera.dark_level};
    TeamTiles(*tiles_).add_up(values);
    return {static_cast<Index>(values[0]), values[1], values[2], {values[3], values[4], values[5]}};
  }

  void begin(Monitor& monitor) override {
    // Its memory serves the trials.
    solver_.reset();
    const Index channel = item().first_channel;
    const Index planes = item().geometry ? item().geometry->shape.z : open_.problem.image.z;
    Deconvolution problem = open_.problem;
    problem.strata = open_.psfs.strata(planes);
    problem.strata.first_plane = item().corners.empty() ? 0 : item().corners[0].z;
    const PsfMaker psfs = open_.psfs.maker(channel, planes, monitor);

    Tuning tuning{open_.pinned.iterations.of(channel).value_or(1), 0, psfs.aberration};
    if (problem.is_adaptive()) {
      if (!open_.reference) chosen_once_.clear();
      if (!chosen_once_.contains(channel))
        chosen_once_[channel] = agreed([&] { return choose(problem, psfs, monitor); });
      tuning = chosen_once_[channel];
      announce(tuning, psfs.core != nullptr, monitor);
    }
    problem.iterations = tuning.iterations;
    problem.smoothing = tuning.smoothing;
    problem.camera = tuning.camera;
    make_solver(problem, psfs.whole(tuning.aberration));
    solver_->start(item(), monitor);
  }

  void announce(const Tuning& tuning, bool fits_aberration, Monitor& monitor) {
    settings_.clear();
    if (!fits_aberration && open_.pinned.is_complete(open_.problem.background)) return;
    settings_ = {{"method", "adaptive"},
                 {"iterations", tuning.iterations},
                 {"smoothing", tuning.smoothing},
                 {"gain", tuning.camera.gain},
                 {"dark-level", tuning.camera.dark_level}};
    if (!open_.problem.background.is_given())
      settings_.emplace_back("offset", tuning.camera.offset);
    if (fits_aberration) settings_.emplace_back("aberration", tuning.aberration);
    std::vector<std::string> flags;
    for (const auto& [name, value] : settings_)
      flags.push_back(fmt::format("--{} {}", name, to_string(value)));
    monitor.notice(fmt::format("chose{}: {}", place_of(item()), fmt::join(flags, " ")));
  }

  void advance(Monitor& monitor) override { solver_->step(monitor); }
  bool converged() const override { return solver_->finished(); }

  Device& device_;
  Device* host_;
  std::optional<Tiles> tiles_;
  OpenDeconvolution open_;
  std::optional<Bytes> room_before_spilling_;
  std::map<Index, Tuning> chosen_once_;
  Row settings_;
  std::unique_ptr<Runner> solver_;
};

}  // namespace

std::unique_ptr<Runner> make_tuned_solver(Device& device, OpenDeconvolution open, Device* host,
                                          const Tiles* tiles) {
  return std::make_unique<TunedSolver>(device, std::move(open), host, tiles);
}

}  // namespace voxmill::internal::ops
