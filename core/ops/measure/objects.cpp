#include "ops/measure/objects.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "backend/loops.hpp"
#include "ops/companion.hpp"
#include "ops/declaration.hpp"

namespace voxmill::internal::ops {
namespace {

Index slots_for(Extent window) {
  return static_cast<Index>(
      std::bit_ceil<std::size_t>(std::clamp<Index>(window.count() / 256, 256, 1 << 20)));
}

void merge(ShapeSums& own, const ShapeSums& other) {
  own.voxels += other.voxels;
  for (int axis = 0; axis < 3; ++axis) {
    own.positions[axis] += other.positions[axis];
    own.inverted_low[axis] = std::max(own.inverted_low[axis], other.inverted_low[axis]);
    own.high[axis] = std::max(own.high[axis], other.high[axis]);
  }
}

void merge(ValueSums& own, const ValueSums& other) {
  own = {own.sum + other.sum, std::max(own.inverted_least, other.inverted_least),
         std::max(own.greatest, other.greatest)};
}

template <class T>
void extend(std::vector<T>& own, std::vector<T> more) {
  if (own.empty()) std::swap(own, more);
  own.insert(own.end(), more.begin(), more.end());
}

// What tells the channels' columns apart: their names, or their numbers where those would not.
std::vector<std::string> endings_for(const Geometry& image) {
  if (image.shape.c == 1) return {""};
  std::vector<std::string> names = image.channel_names;
  names.resize(image.shape.c);
  for (std::size_t c = 0; c < names.size(); ++c)
    names[c] = "_" + (names[c].empty() ? std::to_string(c) : names[c]);
  std::vector<std::string> sorted = names;
  std::ranges::sort(sorted);
  const bool repeats = std::ranges::adjacent_find(sorted) != sorted.end();
  for (std::size_t c = 0; c < names.size() && repeats; ++c) names[c] += fmt::format("_{}", c);
  return names;
}

class MeasureRunner final : public Runner {
 public:
  MeasureRunner(Device& device, Geometry input, Extent window, std::vector<std::string> endings)
      : geometry_(std::move(input)),
        endings_(std::move(endings)),
        tally_(device, window, std::ssize(endings_)) {}

  Channels result() override { return {}; }

  std::vector<Value> take_values() override {
    const auto [shapes, values] = tally_.take();
    Table table{.kind = Table::Kind::places};
    const auto add = [&](const std::string& name, const auto& cell_of) {
      std::vector<decltype(cell_of(0))> cells(shapes.size());
      for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = cell_of(i);
      table.columns.push_back({name, std::move(cells)});
    };
    const auto voxels = [&](std::size_t i) { return static_cast<double>(shapes[i].voxels); };
    const double voxel = std::abs(WorldMap::of_grid(geometry_).determinant());
    add("label", [&](std::size_t i) { return static_cast<Index>(shapes[i].label); });
    add("voxels", [&](std::size_t i) { return static_cast<Index>(shapes[i].voxels); });
    add("volume", [&](std::size_t i) { return voxels(i) * voxel; });
    std::vector<PerAxis<double>> centres(shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      for (int axis = 0; axis < 3; ++axis)
        centres[i][axis] = static_cast<double>(shapes[i].positions[axis]) / voxels(i);
    }
    add_places(table, centres, geometry_);
    for (int axis = 0; axis < 3; ++axis) {
      add(fmt::format("{}_min", "zyx"[axis]),
          [&](std::size_t i) { return Index{~shapes[i].inverted_low[axis]}; });
      add(fmt::format("{}_max", "zyx"[axis]),
          [&](std::size_t i) { return Index{shapes[i].high[axis]}; });
    }
    for (std::size_t c = 0; c < endings_.size(); ++c) {
      const auto of = [&](std::size_t i) { return values[i * endings_.size() + c]; };
      add("mean" + endings_[c], [&](std::size_t i) { return of(i).sum / voxels(i); });
      add("min" + endings_[c],
          [&](std::size_t i) { return double{of_sort_key(~of(i).inverted_least)}; });
      add("max" + endings_[c], [&](std::size_t i) { return double{of_sort_key(of(i).greatest)}; });
      add("sum" + endings_[c], [&](std::size_t i) { return of(i).sum; });
    }
    return {std::move(table)};
  }

 private:
  void advance(Monitor&) override {
    const LabelField labels = labels_in(item(), 0);
    tally_.add(item(), labels, {item().channels.begin() + labels.count, item().channels.end()});
  }

  Geometry geometry_;
  std::vector<std::string> endings_;
  ObjectTally tally_;
};

struct Measure {
  static constexpr auto name = "measure";
  static constexpr auto summary = "List each object's size, place and brightness";
  static constexpr auto example = "objects.csv --intensity stack.tif";
  static Traits traits() {
    return {.family = Family::measurement,
            .gives = ValueKind::table,
            .input_name = "LABELS",
            .input_help = "A volume in which each object has a number, and the background 0"};
  }

  VolumeInput intensity;

  void parameters(auto& visit) {
    visit("intensity", intensity,
          "The volume whose values are measured in each object, channel by channel",
          otherwise("none"));
  }

  Index channels() const { return intensity ? intensity->shape.c : 0; }

  void check(const Geometry& input, Monitor& monitor) const {
    if (intensity) require_same_grid(input, *intensity, "intensity", monitor);
  }

  Footprint footprint(const Geometry& input) const {
    return {.output = input,
            .memory = ObjectTally::memory_for(input.shape.extent(), channels()),
            .uses_position = true,
            .keeps_range = true,
            .takes_any_input = true,
            .needs =
                [count = channels(),
                 is_series = intensity && intensity->shape.t > 1](const Part& part) {
                  std::vector<Need> all{{0, part}};
                  for (Index c = 0; c < count; ++c)
                    all.push_back({1, {is_series ? part.time_point : 0, c, part.box}});
                  return all;
                },
            .label_input = 0};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input,
                                  const Window& window) const {
    return std::make_unique<MeasureRunner>(
        device, input, window.input,
        intensity ? endings_for(*intensity) : std::vector<std::string>());
  }
};

}  // namespace

OperationType measure_operation() { return declare<Measure>(); }

LabelField labels_in(const Item& item, std::size_t first) {
  const DType type = item.label_type.value_or(DType::uint16);
  LabelField labels{{},
                    static_cast<int>(size_of(type) / Bytes(2)),
                    type == DType::int32 ? ~0U >> 1U : ~0ULL >> 1U};
  for (int word = 0; word < labels.count; ++word)
    labels.words[word] = item.channels.at(first + word);
  return labels;
}

void in_parts_that_fit(const Box& whole, const std::function<bool(const Box&)>& work) {
  for (std::vector left{whole}; !left.empty();) {
    Box box = left.back();
    left.pop_back();
    if (work(box)) continue;
    const int axis = std::ranges::max({0, 1, 2}, {}, [&](int one) { return box.extent[one]; });
    Box rest = box;
    box.extent[axis] /= 2;
    rest.corner[axis] += box.extent[axis];
    rest.extent[axis] -= box.extent[axis];
    left.insert(left.end(), {rest, box});
  }
}

void add_places(Table& table, const std::vector<PerAxis<double>>& voxels,
                const Geometry& geometry) {
  const WorldMap to_world = WorldMap::of_grid(geometry);
  for (int column = 0; column < 6; ++column) {
    const int axis = column % 3;
    std::vector<double> cells(voxels.size());
    std::ranges::transform(voxels, cells.begin(), [&](const PerAxis<double>& p) {
      return column < 3 ? p[axis] : to_world({p.x, p.y, p.z})[2 - axis];
    });
    table.columns.push_back(
        {fmt::format("{}{}", column < 3 ? "" : "world_", "zyx"[axis]), std::move(cells)});
  }
}

ObjectTally::ObjectTally(Device& device, Extent window, Index channels)
    : device_(device),
      channels_(channels),
      shapes_(device, slots_for(window)),
      values_(device, shapes_.size() * channels),
      taken_(device, shapes_.size() / 2),
      state_(device, 1),
      listed_shapes_(device, taken_.size()),
      listed_values_(device, taken_.size() * channels) {
  shapes_.clear();
  values_.clear();
}

Bytes ObjectTally::memory_for(Extent window, Index channels) {
  return (bytes_of<ShapeSums> + bytes_of<ValueSums> * channels + Bytes(2)) *
         (slots_for(window) * 3 / 2);
}

void ObjectTally::add(const Item& item, const LabelField& labels, const Channels& values) {
  const ObjectTable table{static_cast<Bits>(shapes_.size()), shapes_.data(), values_.data(),
                          taken_.data(), state_.data()};
  in_parts_that_fit(item.core, [&](const Box& box) {
    const Lines lines = Lines::suiting(is_gpu(device_), box.extent, 128);
    state_.clear();
    for (Index c = 0; c < std::max<Index>(channels_, 1); ++c) {
      for_each(device_, lines.count(),
               TallyObjects{lines, box.corner, item.origin, labels,
                            values.empty() ? ConstField() : values[c], c, table});
    }
    const auto [used, has_flawed_label, has_flawed_value] = state_.first();
    if (has_flawed_label != 0) {
      throw Error(
          "labels must be whole numbers from 0, and above 2^24 of an integer type, but these are "
          "not{}. "
          "Make them with threshold and label",
          item.place());
    }
    if (has_flawed_value != 0) {
      throw Error(
          "--intensity holds NaN or infinity in an object{}. Replace them first, with 'voxmill "
          "convert --replace-nan VALUE'",
          item.place());
    }
    if (used > taken_.size()) {
      shapes_.clear();
      values_.clear();
      return false;
    }
    for_each(device_, used,
             TakeObjects{table, channels_, listed_shapes_.data(), listed_values_.data()});
    extend(found_.shapes, listed_shapes_.read(used));
    extend(found_.values, listed_values_.read(used * channels_));
    if (found_.shapes.size() > 2 * (combined_ + taken_.size())) combine();
    return true;
  });
}

void ObjectTally::combine() {
  std::vector<std::pair<WideBits, Index>> order;
  order.reserve(found_.shapes.size());
  for (const ShapeSums& shape : found_.shapes) order.emplace_back(shape.label, std::ssize(order));
  std::ranges::sort(order);
  Objects sorted;
  for (const auto& [label, number] : order) {
    if (sorted.shapes.empty() || sorted.shapes.back().label != label) {
      sorted.shapes.push_back({label});
      sorted.values.resize(sorted.values.size() + channels_);
    }
    merge(sorted.shapes.back(), found_.shapes[number]);
    for (Index c = 0; c < channels_; ++c)
      merge(sorted.values[sorted.values.size() - channels_ + c],
            found_.values[number * channels_ + c]);
  }
  found_ = std::move(sorted);
  combined_ = found_.shapes.size();
}

Objects ObjectTally::take() {
  combine();
  combined_ = 0;
  return std::exchange(found_, {});
}

}  // namespace voxmill::internal::ops
