#include "ops/align/aligner.hpp"
#include "ops/companion.hpp"
#include "ops/grid/resampler.hpp"
#include "ops/single_step.hpp"

namespace voxmill::internal::ops {
namespace {

struct AlignChannels : Interpolated {
  static constexpr auto name = "align-channels";
  static constexpr auto summary = "Remove chromatic shift, by lining every channel up with one";
  static constexpr auto example = "--beads beads.tif --save-transform shifts.tfm";
  static Traits traits() {
    return {.family = Family::alignment,
            .keeps_grid = false,
            .further_outputs = {{"transform", ValueKind::transform, "a transform for each channel"},
                                {"shifts", ValueKind::table, "each channel's shift, in voxels"}}};
  }

  Picks reference{"reference", "0"};
  LinearModel model = LinearModel::translation;
  VolumeArgument beads;
  std::optional<Transform> transform;
  // For each channel, in a world whose origin is the middle of the field of view. So they hold at
  // any stage position.
  std::vector<Mapping> mappings;

  void parameters(auto& visit) {
    visit("reference", reference, "The channel that stays", otherwise("0"));
    visit("model", model, "How the channels differ; affine allows for magnification");
    visit("beads", beads, "A volume with the same channels, on which the shifts are measured",
          otherwise("the input's first time point"));
    visit("transform", transform, "Transforms that were saved before, in place of measuring");
    Interpolated::parameters(visit);
  }

  static Geometry centred(Geometry geometry) {
    geometry.origin = {};
    const WorldVector middle = Scale{geometry.shape.extent(), WorldMap::of_grid(geometry)}.centre();
    geometry.origin = {-middle[0], -middle[1], -middle[2]};
    return geometry;
  }

  // The beads' geometry, in the input's unit. Without a voxel size, they have the input's.
  Geometry grid_of_beads(const Geometry& input) const {
    Geometry grid = with_extent(input, beads->extent());
    for (int axis = 0; axis < 3 && input.calibrated() && beads->geometry().calibrated(); ++axis) {
      grid.spacing[axis] =
          convert_length(beads->geometry().voxel_size()[axis], beads->geometry().unit, input.unit);
    }
    return grid;
  }

  std::vector<Match> measure(Device& device, const Inputs& inputs, Monitor& monitor) {
    const Geometry& input = inputs.geometry(0);
    const Geometry whole = centred(beads ? grid_of_beads(input) : input);
    const Box box = middle_that_fits(whole, model_of(model), inputs.room);
    const Geometry grid = cropped(whole, box);
    const Buffer fixed = device.allocate(box.extent);
    const Buffer moving = device.allocate(box.extent);
    const auto load = [&](Index channel, Field target) {
      if (!beads) inputs.load(device, {0, {0, channel, box}}, target);
      if (beads) device.upload(beads->view(0, channel).crop(box), target);
    };
    const Index staying = reference.channel_of(input);
    load(staying, fixed);
    Aligner aligner(device, {grid, grid, model_of(model)});
    mappings.resize(input.shape.c);
    std::vector<Match> matches(input.shape.c, {1, 1});
    for (Index c = 0; c < input.shape.c; ++c) {
      if (c == staying) continue;
      load(c, moving);
      aligner.run(fixed, moving, monitor);
      mappings[c] = aligner.mapping();
      matches[c] = aligner.match();
      warn_if_poor(matches[c], fmt::format("channel {}", c), monitor);
    }
    return matches;
  }

  Results study(Device& device, const std::shared_ptr<const Inputs>& inputs, Monitor& monitor) {
    const Geometry& input = inputs->geometry(0);
    if (beads && transform) throw UsageError("give --beads or --transform, not both");
    if (input.shape.c == 1)
      throw Error(
          "the input has one channel. Merge it with the others first, or name its axes with "
          "--axes");
    if (beads && beads->shape().c != input.shape.c) {
      throw Error("--beads has {} channels and the input {}, but they must be the same ones",
                  beads->shape().c, input.shape.c);
    }
    if (beads) require_finite(*beads, "beads");
    if (transform) {
      require_affine_series(*transform, input.shape.c, "channels");
      mappings = transform->series;
    }
    const std::vector<Match> matches =
        transform ? std::vector(input.shape.c, Match{NAN, NAN}) : measure(device, *inputs, monitor);
    Table shifts;
    for (Index c = 0; c < input.shape.c; ++c) {
      const auto [z, y, x] = shift_of(mappings[c].affine, centred(input));
      shifts.add({{"channel", c}, {"z", z}, {"y", y}, {"x", x}, {"match", matches[c].quality}});
    }
    return {{Value(), Transform{mappings, centred(input)}, shifts}};
  }

  std::vector<Resampling> resamplings(const Geometry& input) const {
    std::vector all(mappings.size(), resampling_of(input));
    for (std::size_t c = 0; c < all.size(); ++c)
      all[c].follow(mappings[c], centred(input), centred(input));
    return all;
  }

  // Every channel reads a box of the same extent.
  Footprint footprint(const Geometry& input) const {
    std::vector<Footprint> each;
    for (const Resampling& job : resamplings(input)) each.push_back(job.footprint(input));
    Resampling between = resampling_of(input);
    between.map.offset = {0.5, 0.5, 0.5};
    each.push_back(between.footprint(input));
    Footprint result = each.back();
    result.output = input;
    result.needs = [each](const Part& part) {
      Need need = each.at(part.channel).needs(part).at(0);
      const Extent own = need.part.box.extent;
      for (const Footprint& other : each) {
        const Extent sides = other.needs(part).at(0).part.box.extent;
        for (int axis = 0; axis < 3; ++axis)
          need.part.box.extent[axis] = std::max(need.part.box.extent[axis], sides[axis]);
      }
      for (int axis = 0; axis < 3; ++axis)
        need.part.box.corner[axis] -= (need.part.box.extent[axis] - own[axis]) / 2;
      return std::vector{need};
    };
    return result;
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    return single_step(device, window.output,
                       [&device, jobs = resamplings(input), still = mappings,
                        resampler = Resampler(device, resampling_of(input), input, window.input,
                                              true)](const Item& item, Field out) mutable {
                         const Point corner = item.corners.at(0);
                         if (still.at(item.first_channel) == Mapping()) {
                           device.copy(item.field().crop({item.origin - corner, out.extent}), out);
                           return;
                         }
                         Resampling& job = jobs.at(item.first_channel);
                         job.fill = item.fill;
                         resampler.apply(job, item.field(), out, corner, item.origin);
                       });
  }
};

}  // namespace

OperationType align_channels_operation() { return declare<AlignChannels>(); }

}  // namespace voxmill::internal::ops
