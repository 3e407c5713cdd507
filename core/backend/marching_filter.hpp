#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "kernels/marching.hpp"

namespace voxmill::internal::backend {

// out[i] is the sum of weights[k] * in[i + first + k].
struct AxisTaps {
  Index first = 0;
  std::vector<float> weights;

  // A box that has its own voxel at index n / 2.
  static AxisTaps box(Index side) { return {-(side / 2), std::vector<float>(side, 1)}; }
  Index count() const { return std::ssize(weights); }
  bool is_identity() const { return first == 0 && count() == 1 && weights[0] == 1; }
  friend bool operator==(const AxisTaps&, const AxisTaps&) = default;
};

// The same memory, with y and z swapped.
template <class T>
FieldOf<T> turned(const FieldOf<T>& field) {
  return {field.data,
          {field.extent.y, field.extent.z, field.extent.x},
          field.plane_stride,
          field.row_stride};
}

// How far each of `columns` should march along an axis in one go. Shorter stretches fill the GPU
// more evenly, but each has to warm up.
Index stretch_for(Index length, Index columns, Index warm_up, Index resident);

struct WindowJob {
  Gathering kind;
  // At most three. For a dense filter or a median, one that gives the window.
  std::vector<PerAxis<AxisTaps>> terms;
  Boundary boundary;
  // For a dense filter, with x fastest.
  std::vector<float> weights{};

  static WindowJob over_box(Gathering kind, Extent sides, Boundary boundary);
  bool can_march(Extent extent) const;
  std::string kernel_source() const;
};

// A GPU kernel that is compiled for one size of window, and takes one pass over memory. It raises
// the device's alarm.
class MarchingFilter {
 public:
  virtual ~MarchingFilter() = default;

  // Null on the CPU, and wherever the general way should be taken.
  static std::unique_ptr<MarchingFilter> make(Device& device, Extent extent, const WindowJob& job);
  // Until it is, the general way has to stand in.
  virtual bool is_ready() = 0;
  // For two different fields of that extent.
  virtual void apply(ConstField source, Field target) = 0;
};

}  // namespace voxmill::internal::backend
