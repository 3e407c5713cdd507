#include "ops/deconvolution/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "backend/field_tools.hpp"
#include "base/text.hpp"
#include "kernels/links.hpp"
#include "ops/deconvolution/camera.hpp"
#include "ops/deconvolution/roughness.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr Index most_plain_iterations = 100;
constexpr Index iterations_to_compare_psfs = 60;
// With fewer voxels, a tenth of them says nothing.
constexpr Index least_sample = 500;
constexpr Index iterations_by_default = 10;

struct Score {
  Index iterations = 1;
  double misfit = INFINITY;
  // The last estimate's sum of squares, which sharp points dominate.
  double energy = 0;
};

struct Schedule {
  Index iterations = 1;
  double smoothing = 0;
};

// Solves the sample again and again, without the voxels by which each solution is judged.
class Trials {
 public:
  Trials(Device& device, ConstField sample, const Deconvolution& problem, const Monitor& monitor)
      : device_(device), sample_(sample), problem_(problem), monitor_(monitor) {
    problem_.holds_out = true;
  }

  // The best count of those up to `iterations`, with the stop soon after it; or else the last.
  Score run(std::vector<Psf> psfs, Index iterations, double smoothing = 0,
            bool to_the_end = false) const {
    Deconvolution problem = problem_;
    problem.psf = psfs[0].extent;
    problem.strata.count = std::ssize(psfs);
    problem.iterations = iterations;
    problem.smoothing = smoothing;
    const auto solver = make_richardson_lucy(device_, problem, std::move(psfs));
    Monitor silent;
    solver->start({.channels = {sample_}}, silent);
    Score best;
    while (!solver->finished() && solver->steps_done() < best.iterations + 5) {
      monitor_.throw_if_cancelled();
      solver->step(silent);
      const double misfit = solver->misfit().value_or(0);
      if (misfit < best.misfit || to_the_end) best = {solver->steps_done(), misfit};
    }
    const Psf estimate = downloaded(device_, solver->result()[0]);
    for (const float value : estimate.values)
      best.energy += std::pow(value - problem.camera.offset, 2);
    return best;
  }

  Schedule schedule(const std::vector<Psf>& psfs, bool may_smooth) const {
    const Score plain = run(psfs, most_plain_iterations);
    std::optional<Schedule> closest;
    // In a tie, the smoother estimate is the safer.
    double least = 1.001 * plain.misfit;
    // Finely sampled data needs more than the usual weight.
    for (const double strength : {1, 3, 10}) {
      const double weight = to_digits(strength * Roughness::weight_for(plain.iterations), 3);
      if (!may_smooth || weight > Roughness::greatest_weight) break;
      const Index count = Roughness::iterations_for(weight);
      const Score smooth = run(psfs, count, weight, true);
      // Beads, which smoothing spreads out, can show a small gain in the background between them.
      const bool spreads_points = smooth.energy < 0.75 * plain.energy;
      if (smooth.misfit < (spreads_points ? 0.995 : 1) * plain.misfit) return {count, weight};
      if (spreads_points || smooth.misfit > 1.02 * plain.misfit) break;
      if (smooth.misfit < least) closest = Schedule{count, weight};
      least = std::min(least, smooth.misfit);
    }
    return closest ? *closest : Schedule{plain_count(psfs, plain)};
  }

  // True points go on sharpening long after the prediction can tell, and fit hardly any noise.
  Index plain_count(const std::vector<Psf>& psfs, const Score& best) const {
    const Index longer = std::min(2 * best.iterations, most_iterations());
    const auto excess = [&](Index count) { return run(psfs, count, 0, true).misfit - best.misfit; };
    return excess(longer) < 0.07 * excess(divide_up(best.iterations, 2)) ? longer : best.iterations;
  }

  // Walks downhill from none in even steps, and ends with a parabola.
  double aberration(const std::function<Psf(double)>& psf_with) const {
    constexpr double step = 0.07;
    constexpr int most_steps = 6;
    std::map<int, double> known;
    const auto misfit = [&](int steps) {
      if (!known.contains(steps))
        known[steps] = run({psf_with(step * steps)}, iterations_to_compare_psfs).misfit;
      return known[steps];
    };
    const int way = misfit(1) < misfit(-1) ? 1 : -1;
    int best = 0;
    while (std::abs(best) < most_steps && misfit(best + way) < misfit(best)) best += way;
    // By a likelihood ratio, the gain must be four standard errors.
    const double held_out = HeldOutLink::share * static_cast<double>(sample_.extent.count());
    if (!(misfit(best) < misfit(0) * (1 - std::max(64 / held_out, 0.001)))) return 0;
    if (std::abs(best) == most_steps) return step * best;
    const double before = misfit(best - 1) - misfit(best);
    const double after = misfit(best + 1) - misfit(best);
    return step * (best + (before - after) / (2 * (before + after)));
  }

 private:
  Device& device_;
  ConstField sample_;
  Deconvolution problem_;
  const Monitor& monitor_;
};

// Rare photons, or a camera that is not what it seems, would have many voxels taken for hot.
bool finds_too_many_hot(Device& device, ConstField sample, const Deconvolution& problem,
                        const Psf& psf) {
  Observation observation(device, problem);
  Monitor silent;
  observation.take({.channels = {sample}}, psf, silent);
  return observation.hot_voxels > std::max<Index>(sample.extent.count() / 100, sample.extent.z);
}

// A saturated object takes many iterations to grow to its true brightness, which the rest of the
// stack should not be given. Where it is saturated all over, there is no rest.
void hide_saturated_objects(Psf& sample, float saturation, const Psf& psf) {
  const PerAxis<double> width = half_maximum_widths(psf);
  Psf hidden = sample;
  for (float& value : hidden.values) value = value == saturation ? -INFINITY : value;
  for (int axis = 0; axis < 3; ++axis) {
    const Psf before = hidden;
    const Index reach = std::lround(1.5 * width[axis]);
    for_each_point(sample.extent, [&](Point p) {
      if (!is_left_out(before[p])) return;
      const Index end = std::min(p[axis] + reach + 1, sample.extent[axis]);
      for (p[axis] = std::max<Index>(p[axis] - reach, 0); p[axis] < end; ++p[axis])
        hidden[p] = -INFINITY;
    });
  }
  if (4 * std::ranges::count_if(hidden.values, is_left_out) < sample.extent.count())
    sample = std::move(hidden);
}

Camera rounded(const Camera& camera) {
  return {to_digits(camera.gain, 3), to_digits(camera.offset, 5), to_digits(camera.dark_level, 5)};
}

}  // namespace

Index most_iterations() {
  return Roughness::iterations_for(Roughness::weight_for(most_plain_iterations));
}

Tuning choose_tuning(Device& device, const Stack& stack, Deconvolution problem,
                     const PsfMaker& psfs, const Pinned& pinned, Index channel, Monitor& monitor) {
  const auto iterations = pinned.iterations.of(channel);
  // The penalty does not wrap round.
  const auto smoothing = problem.edges == Edges::wrap ? 0 : pinned.smoothing.of(channel);
  const auto with_pins = [&](const Camera& camera) {
    const double offset = pinned.offset.of(channel).value_or(camera.offset);
    return Camera{pinned.gain.of(channel).value_or(camera.gain), offset,
                  pinned.dark_level.of(channel).value_or(camera.dark_level)};
  };
  Tuning tuning{iterations.value_or(iterations_by_default), smoothing.value_or(0), psfs.aberration,
                with_pins({})};
  if (pinned.is_complete(problem.background) && !psfs.core) return tuning;

  const Box box = informative_part(stack);
  std::vector parts{stack[box]};
  for (const Box& part : scattered_parts(stack.extent)) parts.push_back(stack[part]);
  if (!std::ranges::all_of(parts[0].values, [](float value) { return is_finite(value); }))
    return tuning;
  const Buffer sample = uploaded(device, parts[0].view());
  const Flaws flaws = flaws_of(device, sample, problem.zeros);
  const CameraFit fit = fit_camera(parts, flaws, problem.background);
  problem.image = box.extent;
  problem.strata.first_plane += box.corner.z;
  problem.camera = with_pins(rounded(fit.camera));
  // The sample itself may have no empty part.
  if (problem.background.automatic) problem.background = {fit.darkest};
  const Psf nominal = psfs.core ? psfs.core(0) : psfs.whole(psfs.aberration)[0];
  if (!pinned.gain && finds_too_many_hot(device, sample, problem, nominal)) problem.camera.gain = 0;
  tuning.camera = problem.camera;
  if (box.extent.count() < least_sample) return tuning;

  if (flaws.saturation) {
    hide_saturated_objects(parts[0], *flaws.saturation, nominal);
    device.upload(parts[0].view(), sample);
  }
  const Trials trials(device, sample, problem, monitor);
  if (psfs.core) tuning.aberration = std::round(1000 * trials.aberration(psfs.core)) / 1000;
  if (iterations && smoothing) return tuning;
  if (smoothing > 0) {
    tuning.iterations = Roughness::iterations_for(tuning.smoothing);
    return tuning;
  }
  const Schedule best = trials.schedule(psfs.whole(tuning.aberration), !smoothing);
  tuning.iterations = iterations.value_or(best.iterations);
  tuning.smoothing = best.smoothing;
  return tuning;
}

}  // namespace voxmill::internal::ops
