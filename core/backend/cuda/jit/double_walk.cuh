#pragma once

#include "backend/cuda/jit/walk.cuh"

namespace voxmill::internal::backend::jit {

// Which of the block's rings holds a field between two steps.
struct Ring {
  int number;
};

// For two steps in one pass. A block takes the first on its tile and a rim of one thread, a plane
// ahead, and keeps the last four planes of that in shared memory. Each of its Rows has a warp, and
// one more warp has both ends of them all. The rows of a volume that wraps are not Ragged.
template <int Rows, Boundary Edge, bool Ragged>
class DoubleWalk : public Walk<4, Edge, Ragged, true> {
  using Base = Walk<4, Edge, Ragged, true>;
  static constexpr bool wraps = Edge == Boundary::wrap;
  static constexpr int columns = 34;

 public:
  using Base::load, Base::shifted, Base::store, Base::x, Base::y;

  __device__ __forceinline__ DoubleWalk(const Frame& frame, int planes)
      : Base(frame, PerAxis<int>{planes, Rows - 2, 128}) {
    const bool has_ends = threadIdx.y == Rows;
    const int column = has_ends ? threadIdx.x % 2 * (columns - 1) : threadIdx.x + 1;
    const int row = has_ends ? smaller<int>(threadIdx.x / 2, Rows - 1) : threadIdx.y;
    x += 4 * (column - 1);
    y += row - 1;
    place_ = row * columns + column;
    owns = !has_ends && row > 0 && row < Rows - 1 && this->is_inside();
    // A thread that is not needed repeats another's work, which is faster than branching.
    x = is_needed(2, x) ? wrapped(2, x) : 0;
    y = is_needed(1, y) ? wrapped(1, y) : 0;
  }

  __device__ __forceinline__ bool is_needed(int axis, int index) const {
    const int length = this->frame_.extent[axis];
    return wraps ? index <= length : index >= 0 && index < length;
  }
  __device__ __forceinline__ int wrapped(int axis, int index) const {
    const int length = this->frame_.extent[axis];
    if (!wraps) return index;
    return index < 0 ? index + length : (index < length ? index : 0);
  }

  __device__ __forceinline__ void prefetch(const float* field, int z) const {
    if (z < this->frame_.extent.z && z <= this->z_end + 1)
      asm volatile("prefetch.global.L2 [%0];" : : "l"(this->template address<0, 0>(field, z, x)));
  }

  // `z` is not wrapped.
  __device__ __forceinline__ void store(Ring ring, int z, const Lanes<4>& lanes) const {
    *in_ring<0, 0>(ring, z) = lanes;
  }
  template <int Dz, int Dy>
  __device__ __forceinline__ Lanes<4> load(Ring ring, int z) const {
    const Lanes<4> lanes = *in_ring<Dz, Dy>(ring, z);
    return this->template is_zero<Dz>(0, z) || this->template is_zero<Dy>(1, y) ? Lanes<4>{}
                                                                                : lanes;
  }
  template <int Dz, int Dy, int Dx>
  __device__ __forceinline__ Lanes<4> shifted(const Lanes<4>& own, Ring ring, int z) const {
    return this->template shifted_by<Dz, Dy, Dx>(own, z, [&](int lane) {
      return reinterpret_cast<const float*>(
          in_ring<Dz, Dy>(ring, z))[neighbour<Dx>(2, x + lane) - x];
    });
  }

  // Whether it takes the second step too.
  bool owns;

 private:
  // The rim has wrapped round already.
  template <int Offset>
  __device__ __forceinline__ int neighbour(int axis, int index) const {
    return wraps ? index + Offset : this->template source<Offset>(axis, index);
  }
  template <int Dz, int Dy>
  __device__ __forceinline__ Lanes<4>* in_ring(Ring ring, int z) const {
    extern __shared__ Lanes<4> rings[];
    const int plane = 4 * ring.number + (neighbour<Dz>(0, z) & 3);
    return rings + (plane * Rows + neighbour<Dy>(1, y) - y) * columns + place_;
  }

  int place_;
};

}  // namespace voxmill::internal::backend::jit
