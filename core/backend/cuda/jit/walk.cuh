#pragma once

#include "kernels/frame.hpp"
#include "kernels/functions.hpp"

// All that the kernel of a rule's pass includes when it is compiled at run time.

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

inline constexpr int no_failure = 1 << 20;

__device__ __forceinline__ void report_failure(const Frame& frame, int channel) {
  if (channel != no_failure) atomicMin(frame.failure, frame.failure_base + channel);
}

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
  frame.partial_totals[{0, row, blockIdx.x}] = value;
}

// A thread owns Count neighbours in x, and marches along z through Planes planes. Rows are whole
// multiples of 16 bytes, so where they are Ragged its last lanes may lie in their padding.
template <int Count, int Planes, Boundary Edge, bool Ragged>
class Walk {
 public:
  explicit __device__ __forceinline__ Walk(const Frame& frame) : frame_(frame) {
    const unsigned across = (frame.extent.x + Count * blockDim.x - 1) / (Count * blockDim.x);
    const unsigned down = (frame.extent.y + blockDim.y - 1) / blockDim.y;
    x = static_cast<int>(Count * (blockIdx.x % across * blockDim.x + threadIdx.x));
    y = static_cast<int>(blockIdx.x / across % down * blockDim.y + threadIdx.y);
    z_begin = static_cast<int>(blockIdx.x / across / down * Planes);
    z_end = smaller(z_begin + Planes, frame.extent.z);
  }

  __device__ __forceinline__ bool is_inside() const {
    return x < frame_.extent.x && y < frame_.extent.y;
  }
  __device__ __forceinline__ bool in_core(int z, int lane) const {
    return frame_.in_core(0, z) && frame_.in_core(1, y) && frame_.in_core(2, x + lane);
  }

  template <int Dz, int Dy>
  __device__ __forceinline__ Lanes<Count> load(const float* field, int z) const {
    const float* from = row<Dz, Dy>(field, z) + x;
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
    Lanes<Count> lanes;
#pragma unroll
    for (int lane = 0; lane < Count; ++lane) {
      const int from = lane + Dx;
      if (from >= 0 && from < Count && (!Ragged || Dx <= 0 || x + from < frame_.extent.x)) {
        lanes.at[lane] = own.at[from];
      } else {
        const float value = load_one(row<Dz, Dy>(field, z) + source<Dx>(2, x + lane));
        lanes.at[lane] =
            is_zero<Dz>(0, z) || is_zero<Dy>(1, y) || is_zero<Dx>(2, x + lane) ? 0 : value;
      }
    }
    return lanes;
  }

  __device__ __forceinline__ void store(float* field, int z, const Lanes<Count>& lanes) const {
    *reinterpret_cast<Lanes<Count>*>(field + frame_.offset(z, y, x)) = lanes;
  }

  int x;
  int y;
  int z_begin;
  int z_end;

 private:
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

  template <int Dz, int Dy>
  __device__ __forceinline__ const float* row(const float* field, int z) const {
    return field + frame_.offset(source<Dz>(0, z), source<Dy>(1, y), 0);
  }

  const Frame& frame_;
};

}  // namespace voxmill::internal::backend::jit
