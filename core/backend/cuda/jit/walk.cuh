#pragma once

#include "kernels/frame.hpp"
#include "kernels/functions.hpp"

// What the kernel of a rule's pass is made of when it is compiled at run time.

namespace voxmill::internal::backend::jit {

// Each list has a spare entry, since none may be empty.
template <int Reads, int Writes, int Keys, int Uniforms>
struct PassArguments {
  Frame frame;
  const float* reads[Reads + 1];
  float* writes[Writes + 1];
  RandomKey keys[Keys + 1];
  float uniforms[Uniforms + 1];
};

template <int Count>
struct alignas(4 * Count) Lanes {
  float at[Count];
};

// Notices a value that is not finite, at one instruction for each.
class Watch {
 public:
  __device__ __forceinline__ void see(float value) { zero_ = fmaf(value, 0, zero_); }
  __device__ __forceinline__ void report(const Frame& frame, int channel) const {
    if (zero_ != 0) atomicMin(frame.failure, frame.failure_base + channel);
  }

 private:
  float zero_ = 0;
};

// Joins every thread's value into the block's column. All threads of the block must call it.
template <double (*Join)(double, double, double, double)>
__device__ __forceinline__ void store_total(const Frame& frame, int row, double value) {
  __shared__ double per_warp[32];
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (int distance = 16; distance > 0; distance /= 2)
    value = Join(value, __shfl_down_sync(~0U, value, distance), 0, 0);
  __syncthreads();
  if (thread % 32 == 0) per_warp[thread / 32] = value;
  __syncthreads();
  if (thread > 0) return;
  for (unsigned warp = 1; warp < blockDim.x * blockDim.y / 32; ++warp)
    value = Join(value, per_warp[warp], 0, 0);
  frame.partial_totals[{0, row, frame.first_block + blockIdx.x}] = value;
}

// A thread owns Count neighbours in x, and marches along z. Rows are whole multiples of 16 bytes,
// so where they are Ragged its last lanes may lie in their padding. A Lean walk saves registers by
// knowing that the window has no halo, and that 32 bits reach all of a plane.
template <int Count, Boundary Edge, bool Ragged, bool Lean = false>
class Walk {
 public:
  __device__ __forceinline__ Walk(const Frame& frame, int planes)
      : Walk(frame, {planes, static_cast<int>(blockDim.y), static_cast<int>(Count * blockDim.x)}) {
    x += static_cast<int>(Count * threadIdx.x);
    y += static_cast<int>(threadIdx.y);
  }

  __device__ __forceinline__ bool is_inside() const {
    return x < frame_.extent.x && y < frame_.extent.y;
  }
  __device__ __forceinline__ bool in_core(int z, int lane) const {
    if (Lean) return !Ragged || x + lane < frame_.extent.x;
    return frame_.in_core(0, z) && frame_.in_core(1, y) && frame_.in_core(2, x + lane);
  }

  template <int Dz, int Dy>
  __device__ __forceinline__ Lanes<Count> load(const float* field, int z) const {
    const float* from = address<Dz, Dy>(field, z, x);
    Lanes<Count> lanes;
    if constexpr (Count == 4) {
      asm("ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];"
          : "=f"(lanes.at[0]), "=f"(lanes.at[1]), "=f"(lanes.at[2]), "=f"(lanes.at[3])
          : "l"(from));
    } else {
      lanes.at[0] = load_one(from);
    }
    return is_zero<Dz>(0, z) || is_zero<Dy>(1, y) ? Lanes<Count>{} : lanes;
  }

  // The lanes that lie Dx from `own`, which `load` gave.
  template <int Dz, int Dy, int Dx>
  __device__ __forceinline__ Lanes<Count> shifted(const Lanes<Count>& own, const float* field,
                                                  int z) const {
    return shifted_by<Dz, Dy, Dx>(own, z, [&](int lane) {
      return load_one(address<Dz, Dy>(field, z, source<Dx>(2, x + lane)));
    });
  }

  __device__ __forceinline__ void store(float* field, int z, const Lanes<Count>& lanes) const {
    auto* target = reinterpret_cast<Lanes<Count>*>(address<0, 0>(field, z, x));
    __builtin_assume(__isGlobal(target));
    *target = lanes;
  }

  int x;
  int y;
  int z_begin;
  int z_end;

 protected:
  // At the first corner of its block's tile.
  __device__ __forceinline__ Walk(const Frame& frame, PerAxis<int> tile) : frame_(frame) {
    const unsigned across = (frame.extent.x + tile.x - 1U) / tile.x;
    const unsigned down = (frame.extent.y + tile.y - 1U) / tile.y;
    const unsigned block = frame.first_block + blockIdx.x;
    x = static_cast<int>(block % across) * tile.x;
    y = static_cast<int>(block / across % down) * tile.y;
    z_begin = static_cast<int>(block / across / down) * tile.z;
    z_end = smaller(z_begin + tile.z, frame.extent.z);
  }

  // `fetch` gives what a lane needs from beyond `own`.
  template <int Dz, int Dy, int Dx, class Fetch>
  __device__ __forceinline__ Lanes<Count> shifted_by(const Lanes<Count>& own, int z,
                                                     const Fetch& fetch) const {
    Lanes<Count> lanes;
#pragma unroll
    for (int lane = 0; lane < Count; ++lane) {
      const int from = lane + Dx;
      if (from >= 0 && from < Count && (!Ragged || Dx <= 0 || x + from < frame_.extent.x)) {
        lanes.at[lane] = own.at[from];
      } else {
        const float value = fetch(lane);
        lanes.at[lane] =
            is_zero<Dz>(0, z) || is_zero<Dy>(1, y) || is_zero<Dx>(2, x + lane) ? 0 : value;
      }
    }
    return lanes;
  }

  // Unlike __ldg, this may be dropped or shared.
  static __device__ __forceinline__ float load_one(const float* from) {
    float value = 0;
    asm("ld.global.nc.f32 %0, [%1];" : "=f"(value) : "l"(from));
    return value;
  }

  template <int Offset>
  __device__ __forceinline__ bool is_zero(int axis, int index) const {
    return Edge == Boundary::zero && Offset != 0 &&
           (index + Offset < 0 || index + Offset >= frame_.extent[axis]);
  }

  // An offset crosses an edge only once. What this gives is always safe to read.
  template <int Offset>
  __device__ __forceinline__ int source(int axis, int index) const {
    const int last = frame_.extent[axis] - 1;
    const int at = (axis == 2 && Ragged ? smaller(index, last) : index) + Offset;
    const int edge = Offset < 0 ? 0 : last;
    const int outwards = Offset < 0 ? -1 : 1;
    if (Offset == 0 || (at - edge) * outwards <= 0) return at;
    if (Edge == Boundary::wrap) return at - outwards * (last + 1);
    if (Edge == Boundary::reflect) return 2 * edge + outwards - at;
    return Edge == Boundary::mirror ? 2 * edge - at : edge;
  }

  template <int Dz, int Dy, class T>
  __device__ __forceinline__ T* address(T* field, int z, int column) const {
    if (!Lean) return field + frame_.offset(source<Dz>(0, z), source<Dy>(1, y), column);
    // In plain C++ the compiler would keep a 64-bit pointer for each neighbour in each field.
    T* found = nullptr;
    asm("mad.wide.u32 %0, %1, 1, %2;"
        : "=l"(found)
        : "r"(4 * (source<Dy>(1, y) * static_cast<unsigned>(frame_.row_stride) + column)),
          "l"(field + source<Dz>(0, z) * frame_.plane_stride));
    return found;
  }

  const Frame& frame_;
};

}  // namespace voxmill::internal::backend::jit
