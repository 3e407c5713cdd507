#include <cuda_fp16.h>

#include <limits>

#include "backend/cuda/loops.cuh"
#include "kernels/summary.hpp"

// Between float32 buffers and other libraries' GPU arrays, by the rules of copy_converting.

namespace voxmill::internal::backend::cuda {
namespace {

// The type is chosen voxel by voxel, which costs little beside the memory and saves 20 kernels.
struct Foreign {
  using Result = VoxelCount;

  std::byte* data;
  DType dtype;
  Point strides;

  explicit Foreign(ConstStridedView view)
      : data(const_cast<std::byte*>(view.data)),
        dtype(view.dtype),
        strides{view.strides.z.count(), view.strides.y.count(), view.strides.x.count()} {}

  VOXMILL_SHARED std::byte* voxel(Point p) const {
    return data + p.z * strides.z + p.y * strides.y + p.x * strides.x;
  }
  template <class Visit>
  static VOXMILL_SHARED bool with_voxel(std::byte* at, DType dtype, const Visit& visit) {
    // clang-format off
    switch (dtype) {
      case DType::uint8:   return visit(*reinterpret_cast<std::uint8_t*>(at));
      case DType::int8:    return visit(*reinterpret_cast<std::int8_t*>(at));
      case DType::uint16:  return visit(*reinterpret_cast<std::uint16_t*>(at));
      case DType::int16:   return visit(*reinterpret_cast<std::int16_t*>(at));
      case DType::uint32:  return visit(*reinterpret_cast<std::uint32_t*>(at));
      case DType::int32:   return visit(*reinterpret_cast<std::int32_t*>(at));
      case DType::uint64:  return visit(*reinterpret_cast<std::uint64_t*>(at));
      case DType::int64:   return visit(*reinterpret_cast<std::int64_t*>(at));
      case DType::float16: return visit(*reinterpret_cast<__half*>(at));
      case DType::float32: return visit(*reinterpret_cast<float*>(at));
      default:             return visit(*reinterpret_cast<double*>(at));
    }
    // clang-format on
  }
};

// Masks and cameras' counts are so small that only several loads at once keep the memory busy.
template <class T>
struct GatherSmall : Foreign {
  static constexpr int batch = 8;

  VOXMILL_SHARED float operator()(Point p) const { return *reinterpret_cast<const T*>(voxel(p)); }
};

struct Gather : Foreign {
  Field target;

  VOXMILL_SHARED bool operator()(Point p) const {
    return with_voxel(voxel(p), dtype, [&]<class T>(T value) {
      target[p] = static_cast<float>(value);
      if constexpr (std::is_same_v<T, double>)
        return fabs(value) > std::numeric_limits<float>::max() && value - value == 0;
      return false;
    });
  }
  static VOXMILL_SHARED void add(bool clipped, VoxelCount& total) {
    total.count += clipped ? 1 : 0;
  }
};

struct Scatter : Foreign {
  // Stored only once all of a batch is loaded.
  struct Pending {
    float value;
    DType dtype;
    std::byte* at;
  };

  ConstField source;

  VOXMILL_SHARED Pending operator()(Point p) const { return {source[p], dtype, voxel(p)}; }
  static VOXMILL_SHARED void add(const Pending& one, VoxelCount& total) {
    const bool is_clipped = with_voxel(one.at, one.dtype, [value = one.value]<class T>(T& voxel) {
      if constexpr (std::is_integral_v<T>) {
        constexpr T lowest = std::numeric_limits<T>::lowest();
        constexpr T highest = std::numeric_limits<T>::max();
        constexpr float past_highest = static_cast<float>((highest >> 1) + 1) * 2;
        const float rounded = rintf(value);
        const bool fits = rounded >= static_cast<float>(lowest) && rounded < past_highest;
        voxel = value < 0 ? lowest : T{};
        if (value > 0) voxel = highest;
        if (fits) voxel = static_cast<T>(rounded);
        return !fits;
      } else {
        constexpr float largest_half = 65504;
        const bool clipped = sizeof(T) == 2 && fabsf(value) > largest_half && is_finite(value);
        voxel = static_cast<T>(clipped ? copysignf(largest_half, value) : value);
        return clipped;
      }
    });
    total.count += is_clipped ? 1 : 0;
  }
};

}  // namespace

Index CudaDevice::gather(ConstStridedView source, Field target) {
  if (source.dtype == DType::uint8 || source.dtype == DType::uint16) {
    source.dtype == DType::uint8
        ? cuda::generate(*this, target, GatherSmall<std::uint8_t>{Foreign(source)})
        : cuda::generate(*this, target, GatherSmall<std::uint16_t>{Foreign(source)});
    return 0;
  }
  return cuda::reduce(*this, target.extent, Gather{Foreign(source), target}).count;
}

Index CudaDevice::scatter(ConstField source, StridedView target) {
  return cuda::reduce(*this, source.extent, Scatter{Foreign(target), source}).count;
}

}  // namespace voxmill::internal::backend::cuda
