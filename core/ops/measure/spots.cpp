#include "kernels/spots.hpp"

#include <algorithm>
#include <map>

#include "backend/loops.hpp"
#include "ops/companion.hpp"
#include "ops/declaration.hpp"
#include "ops/filters/gaussian_kernel.hpp"
#include "ops/measure/objects.hpp"

namespace voxmill::internal::ops {
namespace {

Index room_for(Extent window) { return std::clamp<Index>(window.count() / 256, 64, 1 << 20); }

// What follows from the size of the spots, on one volume.
struct Search {
  // The Laplacian of the Gaussian, scaled so that such a spot's response is its brightness.
  std::vector<SeparableKernel> filter;
  FindSpots find{};
  FitSpots fit{};
  Extent reach;

  Search(const Lengths& lengths, std::optional<double> threshold, const Geometry& input) {
    const GaussianKernel blur(lengths, input, "sigma");
    const Extent sides = input.shape.extent();
    const int axes = (sides.z > 1 ? 1 : 0) + (sides.y > 1 ? 1 : 0) + (sides.x > 1 ? 1 : 0);
    if (axes == 0) throw Error("a single voxel has no spots");
    for (int axis = 0; axis < 3; ++axis) {
      find.gaps[axis] = 1;
      if (sides[axis] == 1) continue;
      // A spot that is thinner still shows in one voxel.
      const double sigma = std::max(blur.sigma()[axis], 0.5);
      filter.push_back(blur.derivative(axis, 2, 1 / sigma));
      for (double& weight : filter.back()[axis]) weight *= -2 * std::pow(2, axes / 2.0) / axes;
      fit.sigma[axis] = static_cast<float>(sigma);
      fit.reach[axis] = std::max<Index>(std::llround(std::ceil(2.5 * sigma)), 2);
      find.gaps[axis] = std::llround(2 * sigma);
    }
    find.threshold = static_cast<float>(threshold.value_or(NAN));
    // Some hundreds of samples give the noise to a twentieth.
    for (Index count = 0, each_way = 1; !threshold && count < 600 && each_way <= 16; ++each_way) {
      count = 1;
      for (int axis = 0; axis < 3; ++axis) {
        find.samples[axis] = std::min(each_way, (sides[axis] - 1) / find.gaps[axis]);
        count *= std::min(2 * each_way + 1, divide_up(sides[axis], find.gaps[axis]));
      }
    }
    for (int axis = 0; axis < 3; ++axis) {
      const Index of_response = std::max<Index>(find.samples[axis] * find.gaps[axis], 1);
      reach[axis] = std::max(std::max<Index>(blur.reach()[axis], 1) + of_response, fit.reach[axis]);
    }
  }
};

class SpotsRunner final : public Runner {
 public:
  SpotsRunner(Device& device, Search search, Geometry input, Extent window, bool has_labels)
      : device_(device),
        search_(std::move(search)),
        geometry_(std::move(input)),
        filter_(device, window, search_.filter, Boundary::reflect),
        response_(device.allocate(window)),
        spots_(device, room_for(window)),
        count_(device, 1) {
    if (has_labels) objects_.emplace(device, window, 0);
  }

  Channels result() override { return {}; }

  std::vector<Value> take_values() override {
    std::vector<Spot> spots = std::exchange(found_, {});
    std::ranges::sort(spots, {}, [](const Spot& spot) {
      return std::tuple(spot.voxel.z, spot.voxel.y, spot.voxel.x);
    });
    std::vector<PerAxis<double>> centres(spots.size());
    for (std::size_t i = 0; i < spots.size(); ++i) {
      for (int axis = 0; axis < 3; ++axis)
        centres[i][axis] = static_cast<double>(spots[i].voxel[axis]) + spots[i].centre[axis];
    }
    Table table{.kind = Table::Kind::places};
    add_places(table, centres, geometry_);
    const auto add = [&](const char* name, const auto& cell_of) {
      std::vector<decltype(cell_of(Spot()))> cells(spots.size());
      std::ranges::transform(spots, cells.begin(), cell_of);
      table.columns.push_back({name, std::move(cells)});
    };
    add("brightness", [](const Spot& spot) { return double{spot.brightness}; });
    add("background", [](const Spot& spot) { return double{spot.background}; });
    add("width", [](const Spot& spot) {
      return double{std::fmin(spot.sigma.y, spot.sigma.x) + std::fmax(spot.sigma.y, spot.sigma.x)} /
             2;
    });
    add("width_z", [](const Spot& spot) { return double{spot.sigma.z}; });
    add("response", [](const Spot& spot) { return double{spot.response}; });
    if (objects_) add("label", [](const Spot& spot) { return static_cast<Index>(spot.label); });
    return {std::move(table), counts_of(spots)};
  }

 private:
  // On a face of the volume a mere slope makes a peak too, whose fit fails or leads outside.
  bool is_inside(const Spot& spot) const {
    const Extent sides = geometry_.shape.extent();
    return std::ranges::all_of(std::array{0, 1, 2}, [&](int axis) {
      const double from_middle =
          static_cast<double>(2 * spot.voxel[axis] - sides[axis] + 1) / 2 + spot.centre[axis];
      return sides[axis] <= 2 || 2 * std::abs(from_middle) <
                                     static_cast<double>(sides[axis] - (spot.is_fitted ? 0 : 1));
    });
  }

  // Every object has a row, and so has the background.
  Table counts_of(const std::vector<Spot>& spots) {
    std::map<WideBits, Index> counts{{0, 0}};
    for (const ShapeSums& shape : objects_ ? objects_->take().shapes : std::vector<ShapeSums>())
      counts[shape.label] = 0;
    for (const Spot& spot : spots) ++counts[spot.label];
    Table table;
    for (const auto& [label, count] : counts)
      table.add({{"label", static_cast<Index>(label)}, {"spots", count}});
    return table;
  }

  void advance(Monitor&) override {
    FindSpots find = search_.find;
    FitSpots fit = search_.fit;
    find.image = fit.image = item().field();
    find.response = fit.response = response_;
    find.spots = fit.spots = spots_.data();
    find.room = static_cast<Bits>(spots_.size());
    find.count = count_.data();
    if (objects_) {
      fit.labels = labels_in(item(), 1);
      objects_->add(item(), fit.labels, {});
    }
    filter_.apply(item().field(), response_);
    in_parts_that_fit(item().core, [&](const Box& box) {
      const Lines lines = Lines::suiting(is_gpu(device_), box.extent, 8);
      find.corner = box.corner;
      count_.clear();
      for_each(device_, lines.count(), EachVoxel{lines, find});
      const Index count = count_.first();
      if (count > spots_.size()) return false;
      for_each(device_, count, fit);
      for (Spot spot : spots_.read(count)) {
        spot.voxel = spot.voxel + item().origin;
        if (is_inside(spot)) found_.push_back(spot);
      }
      return true;
    });
  }

  Device& device_;
  Search search_;
  Geometry geometry_;
  SeparableFilter filter_;
  Buffer response_;
  List<Spot> spots_;
  List<Bits> count_;
  std::optional<ObjectTally> objects_;
  std::vector<Spot> found_;
};

struct Spots {
  static constexpr auto name = "spots";
  static constexpr auto summary =
      "Find bright points, and fit each one's place, brightness and width";
  static constexpr auto example = "spots.csv --sigma 0.3,0.12,0.12um";
  static Traits traits() {
    return {.family = Family::measurement,
            .gives = ValueKind::table,
            .further_outputs = {
                {"counts", ValueKind::table, "how many spots lie in each object of --within"}}};
  }

  Lengths sigma;
  std::optional<double> threshold;
  VolumeInput within;

  void parameters(auto& visit) {
    visit("sigma", sigma, "The spots' standard deviation, in voxels or with a unit",
          above(0).required().starting_at("1.5"));
    visit("threshold", threshold, "The least brightness of a spot over its surroundings",
          at_least(0).otherwise("six times the noise around each"));
    visit("within", within, "Labelled objects on the same grid; each spot is told which it lies in",
          otherwise("none"));
  }

  void check(const Geometry& input, Monitor& monitor) const {
    if (within) require_same_grid(input, *within, "within", monitor);
    if (within && within->shape.c > 1)
      throw Error("--within must have one channel. Select one first");
  }

  Footprint footprint(const Geometry& input) const {
    const Extent extent = input.shape.extent();
    return {.output = input,
            .reach = Search(sigma, threshold, input).reach,
            .memory = float_volumes(extent, 2) + List<Spot>::memory_for(room_for(extent)) +
                      (within ? ObjectTally::memory_for(extent, 0) : Bytes()),
            .needs_finite_input = true,
            .uses_position = true,
            .keeps_range = true,
            .takes_any_pitch = true,
            .needs =
                [labels = within](const Part& part) {
                  std::vector<Need> all{{0, part}};
                  if (labels)
                    all.push_back({1, {labels->shape.t > 1 ? part.time_point : 0, 0, part.box}});
                  return all;
                },
            .label_input = within ? std::optional<std::size_t>(1) : std::nullopt,
            .copies_lines = true,
            .gpu_scratch = float_volumes(extent, 1)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    return std::make_unique<SpotsRunner>(device, Search(sigma, threshold, input), input,
                                         window.input, within != nullptr);
  }
};

}  // namespace

OperationType spots_operation() { return declare<Spots>(); }

}  // namespace voxmill::internal::ops
