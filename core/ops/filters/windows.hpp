#pragma once

#include "backend/loops.hpp"
#include "build_options.hpp"
#include "kernels/window.hpp"

namespace voxmill::internal::ops {

// Runs the rules of kernels/window.hpp. It keeps a copy of the source with the boundary written out
// around it, so that they need not look for edges.
class Windows {
 public:
  using Lanes = cpu::Simd<8>::Vector;
  static constexpr Index lanes = sizeof(Lanes) / sizeof(float);

  Windows(Device& device, Extent extent, Extent largest_window, Boundary boundary)
      : device_(&device),
        boundary_(boundary),
        buffer_(device.allocate(extended_extent(extent, largest_window))) {}

  // Rows are long enough to be read in whole vectors of any width.
  static Extent extended_extent(Extent extent, Extent window) {
    return {extent.z + window.z - 1, extent.y + window.y - 1,
            round_up(extent.x, 16) + window.x - 1};
  }
  Index offset(Point p) const { return buffer_.field().offset(p); }

  // The copy, in which the window of voxel p has its corner at p.
  ConstField extend(ConstField source, Extent window) const;

  // A window has its own voxel at index n / 2. The target may be the source.
  template <class Rule>
  void apply(ConstField source, Field target, Extent window, const Rule& rule) const {
    const Windowed<Rule> windowed{extend(source, window), window, rule};
    if (device_->info().kind != DeviceKind::cpu) {
#if VOXMILL_CUDA
      cuda::generate(*device_, target, windowed);
#endif
      return;
    }
    cpu::for_each_row(target.extent, [device = device_, windowed, target](Index z, Index y) {
      for (Index x = 0; x < target.extent.x; x += lanes)
        store(target, {z, y, x}, windowed.template operator()<Lanes>({z, y, x}));
      cpu::watch(*device, target.row(z, y), target.extent.x);
    });
  }

  // Leaves out the lanes that lie past the end of the row.
  template <class Vector>
  static void store(const Field& target, Point p, Vector values) {
    if (p.x + bytes_of<Vector> / bytes_of<float> <= target.extent.x) {
      std::memcpy(&target[p], &values, sizeof values);
    } else {
      for (Index i = 0; p.x + i < target.extent.x; ++i) (&target[p])[i] = values[i];
    }
  }

 private:
  Device* device_;
  Boundary boundary_;
  Buffer buffer_;
};

}  // namespace voxmill::internal::ops
