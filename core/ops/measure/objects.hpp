#pragma once

#include "backend/list.hpp"
#include "kernels/objects.hpp"
#include "ops/runner.hpp"

namespace voxmill::internal::ops {

// Those of the footprint's `label_input`, which start at this field of the item.
LabelField labels_in(const Item& item, std::size_t first);

// Calls work(box), and for a box on which that gives false, on its halves.
void in_parts_that_fit(const Box& whole, const std::function<bool(const Box&)>& work);

// Appends z, y and x, and the same places in the world.
void add_places(Table& table, const std::vector<PerAxis<double>>& voxels, const Geometry& geometry);

// In the order of their labels.
struct Objects {
  std::vector<ShapeSums> shapes;
  // All the channels of one object, and then those of the next.
  std::vector<ValueSums> values;
};

// Adds up the objects of a label volume, tile by tile.
class ObjectTally {
 public:
  ObjectTally(Device& device, Extent window, Index channels);
  static Bytes memory_for(Extent window, Index channels);

  // The item's core. Throws for what is no label, and for NaN in an object.
  void add(const Item& item, const LabelField& labels, const Channels& values);
  Objects take();

 private:
  void combine();

  Device& device_;
  Index channels_;
  List<ShapeSums> shapes_;
  List<ValueSums> values_;
  List<Bits> taken_;
  List<TallyState> state_;
  List<ShapeSums> listed_shapes_;
  List<ValueSums> listed_values_;
  // An object may be there several times, beyond the first `combined_`.
  Objects found_;
  std::size_t combined_ = 0;
};

}  // namespace voxmill::internal::ops
