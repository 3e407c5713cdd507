#include "backend/separable.hpp"

#include <algorithm>
#include <cstring>

#include "backend/cpu/loops.hpp"
#include "backend/cpu/simd.hpp"
#include "base/parallel.hpp"
#include "build_options.hpp"
#include "kernels/selection.hpp"

namespace voxmill::internal::backend {
namespace {

// An offset of at most `length` that reads the same voxel as `offset` does, from every position.
Index equivalent_offset(Index offset, Index length, Boundary boundary) {
  if (boundary == Boundary::zero) return offset;
  if (boundary == Boundary::nearest || length == 1)
    return std::clamp(offset, 1 - length, length - 1);
  Index period = length;
  if (boundary != Boundary::wrap) period = 2 * (boundary == Boundary::mirror ? length - 1 : length);
  return modulo(offset + period / 2, period) - period / 2;
}

// Taps that always read the same voxel are added up, so the axis bounds the work.
AxisTaps folded(const std::vector<double>& kernel, Index length, Boundary boundary) {
  const Index reach = std::min(std::ssize(kernel) / 2, length);
  std::vector<double> sums(static_cast<std::size_t>(2 * reach + 1));
  Index first = 0;
  Index last = 0;
  for (Index tap = 0; tap < std::ssize(kernel); ++tap) {
    const Index offset = equivalent_offset(std::ssize(kernel) / 2 - tap, length, boundary);
    if (boundary == Boundary::zero && std::abs(offset) >= length) continue;
    sums[reach + offset] += kernel[tap];
    first = std::min(first, offset);
    last = std::max(last, offset);
  }
  return {first, {sums.begin() + reach + first, sums.begin() + reach + last + 1}};
}

using Vector = cpu::Simd<8>::Vector;
constexpr Index vectors_per_block = 8;
constexpr Index block = vectors_per_block * 8;
// The rows under a kernel of usual length fit in the first cache at this width.
constexpr Index strip = 4 * block;

struct alignas(64) Block {
  float values[block];
};

// out[x] gathers in[k * stride + x] over the taps. It reads `in` in whole blocks.
template <Gathering Kind>
void gather_taps(const AxisTaps& taps, const float* in, Index stride, float* out, Index width) {
  for (Index x = 0; x < width; x += block) {
    Vector sums[vectors_per_block] = {};
    const float* at = in + x;
    if constexpr (is_extreme(Kind)) std::memcpy(sums, at, sizeof sums);
    for (const float weight : taps.weights) {
#pragma GCC unroll 8
      for (Index i = 0; i < vectors_per_block; ++i) {
        Vector values;
        std::memcpy(&values, at + 8 * i, sizeof values);
        if constexpr (Kind == Gathering::sum) sums[i] += weight * values;
        if constexpr (Kind == Gathering::minimum) sums[i] = lesser(sums[i], values);
        if constexpr (Kind == Gathering::maximum) sums[i] = greater(sums[i], values);
      }
      at += stride;
    }
    float rest[block];
    float* to = x + block <= width ? out + x : rest;
#pragma GCC unroll 8
    for (Index i = 0; i < vectors_per_block; ++i) {
      const Vector sum = sums[i];
      std::memcpy(to + 8 * i, &sum, sizeof sum);
    }
    if (to == rest) std::copy_n(rest, width - x, out + x);
  }
}

// Copies `count` values of a row from `first` on, which may lie beyond either end.
void extend_row(const float* row, Index length, Index first, Index count, Boundary boundary,
                float* out) {
  const Index begin = std::clamp<Index>(-first, 0, count);
  const Index end = std::clamp(length - first, begin, count);
  const auto beyond = [&](Index i) {
    const Index from = source_index(first + i, length, boundary);
    out[i] = from == outside ? 0 : row[from];
  };
  for (Index i = 0; i < begin; ++i) beyond(i);
  std::copy_n(row + first + begin, end - begin, out + begin);
  for (Index i = end; i < count; ++i) beyond(i);
}

// Filters each plane along x and y, a strip of columns at a time. A strip is read whole before it
// is written, so with nothing to do along x the target may be the source.
template <Gathering Kind>
void filter_planes(Device& device, ConstField source, Field target, const AxisTaps& along_y,
                   const AxisTaps& along_x, Boundary boundary) {
  const Extent extent = source.extent;
  const Index strips = divide_up(extent.x, strip);
  const Index stride = std::min(strip, round_up(extent.x, block));
  const Index height = extent.y + along_y.count() - 1;
  parallel_for(extent.z * strips, grain_for(height * stride), [&](Index begin, Index end) {
    std::vector<Block> storage(static_cast<std::size_t>(height * stride / block));
    std::vector<float> line(static_cast<std::size_t>(stride + along_x.count()));
    auto* rows = reinterpret_cast<float*>(storage.data());
    const auto load_row = [&](const float* row, Index x, Index width, float* out) {
      // An extreme may pass over NaN, and a sum may overflow.
      if constexpr (is_extreme(Kind)) cpu::watch(device, row + x, width);
      if (along_x.is_identity()) {
        std::copy_n(row + x, width, out);
        return;
      }
      extend_row(row, extent.x, x + along_x.first, width + along_x.count() - 1, boundary,
                 line.data());
      gather_taps<Kind>(along_x, line.data(), 1, out, width);
    };
    cpu::run_vectorised([&] {
      for (Index task = begin; task < end; ++task) {
        const Index z = task / strips;
        const Index x = task % strips * strip;
        const Index width = std::min(strip, extent.x - x);
        for (Index i = 0; i < height; ++i) {
          const Index y = source_index(i + along_y.first, extent.y, boundary);
          // A row of zeros is the same one in every task, and is never written.
          if (y != outside) load_row(source.row(z, y), x, width, rows + i * stride);
        }
        for (Index y = 0; y < extent.y; ++y) {
          gather_taps<Kind>(along_y, rows + y * stride, stride, target.row(z, y) + x, width);
          if constexpr (!is_extreme(Kind)) cpu::watch(device, target.row(z, y) + x, width);
        }
      }
    });
  });
}

template <Gathering Kind>
void filter_term(Device& device, ConstField source, Field target, const PerAxis<AxisTaps>& taps,
                 Boundary boundary) {
  filter_planes<Kind>(device, source, target, taps.y, taps.x, boundary);
  if (!taps.z.is_identity())
    filter_planes<Kind>(device, turned(target), turned(target), taps.z, {0, {1}}, boundary);
}

}  // namespace

WindowJob SeparableFilter::job_of(Extent extent, const std::vector<SeparableKernel>& terms,
                                  Boundary boundary, Gathering kind) {
  WindowJob job{kind, {}, boundary};
  for (const SeparableKernel& kernel : terms) {
    job.terms.push_back({folded(kernel.z, extent.z, boundary), folded(kernel.y, extent.y, boundary),
                         folded(kernel.x, extent.x, boundary)});
  }
  return job;
}

SeparableFilter::SeparableFilter(Device& device, Extent extent,
                                 const std::vector<SeparableKernel>& terms, Boundary boundary,
                                 Gathering kind)
    : SeparableFilter(device, extent, job_of(extent, terms, boundary, kind)) {}

SeparableFilter::SeparableFilter(Device& device, Extent extent, WindowJob job,
                                 const SeparableFilter* sharing_scratch_with)
    : device_(&device),
      job_(std::move(job)),
      scratch_(sharing_scratch_with ? sharing_scratch_with->scratch_
                                    : std::make_shared<std::array<Buffer, 2>>()) {
#if VOXMILL_CUDA
  if (device.info().kind == DeviceKind::cuda) {
    prepare_gpu(extent);
    return;
  }
#endif
  if (job_.terms.size() > 1) scratch_->front() = device.allocate(extent);
}

void SeparableFilter::apply(ConstField source, Field target) {
#if VOXMILL_CUDA
  if (device_->info().kind == DeviceKind::cuda) {
    apply_on_gpu(source, target);
    return;
  }
#endif
  apply_on_cpu(source, target);
}

void SeparableFilter::apply_on_cpu(ConstField source, Field target) {
  using enum Gathering;
  auto* filter = filter_term<sum>;
  if (job_.kind == minimum) filter = filter_term<minimum>;
  if (job_.kind == maximum) filter = filter_term<maximum>;
  filter(*device_, source, target, job_.terms.at(0), job_.boundary);
  for (std::size_t number = 1; number < job_.terms.size(); ++number) {
    const Field term = scratch_->front();
    filter(*device_, source, term, job_.terms[number], job_.boundary);
    if (job_.kind == sum) {
      cpu::generate<true>(*device_, target, [=](Point p) { return target[p] + term[p]; });
      continue;
    }
    // In float64, so that it overflows only if the result does.
    cpu::generate<true>(*device_, target, [=](Point p) {
      const double a = target[p];
      const double b = term[p];
      return static_cast<float>(std::sqrt(a * a + b * b));
    });
  }
}

}  // namespace voxmill::internal::backend
