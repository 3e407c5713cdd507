#include "ops/filters/any_size_dft.hpp"

#include <algorithm>
#include <numbers>

#include "backend/field_tools.hpp"
#include "backend/loops.hpp"

namespace voxmill::internal::ops {
namespace {

// Past this, a pass that adds up every term costs more than Bluestein's two longer transforms.
constexpr Index largest_radix = 61;

// Nothing if a prime factor is too large.
std::optional<std::vector<Index>> radices_of(Index length) {
  std::vector<Index> radices;
  for (Index radix = 8; radix > 1; --radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  for (Index radix = 11; radix <= largest_radix; radix += 2) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

Index fft_length(Index length) {
  return radices_of(length) ? length : fast_length_from(2 * length - 1);
}

// exp(-2 pi i part / whole)
Complex turned(Index part, Index whole) {
  const double angle =
      -2 * std::numbers::pi * static_cast<double>(part % whole) / static_cast<double>(whole);
  return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

template <class Value>
PitchedBuffer<Complex> table_of(Device& device, Index count, const Value& value) {
  std::vector<Complex> values(static_cast<std::size_t>(count));
  for (Index k = 0; k < count; ++k) values[k] = value(k);
  auto table = device.allocate<Complex>({1, 1, count});
  const Field parts = as_floats(table.field());
  device.upload(ConstStridedView::dense(reinterpret_cast<const std::byte*>(values.data()),
                                        DType::float32, parts.extent),
                parts);
  return table;
}

FieldOf<Complex> dense(Complex* data, Extent extent) {
  return {data, extent, extent.x, extent.y * extent.x};
}

template <class Rule>
void run(Device& device, FieldOf<Complex> target, const Rule& rule) {
  generate(device, target, rule);
}

// The CPU adds up whole rows, which it can vectorise.
void run(Device& device, FieldOf<Complex> target, const FourierPass& pass) {
  if (device.info().kind != DeviceKind::cpu) {
#if VOXMILL_CUDA
    cuda::generate(device, target, pass);
#endif
    return;
  }
  cpu::for_each_row(target.extent, [target, pass](Index z, Index y) {
    float* sums = &target.row(z, y)->re;
    const Index count = 2 * target.extent.x;
    std::fill_n(sums, count, 0.0F);
    pass.for_each_term({z, y, 0}, [&](const Complex* row, Complex root) {
      const float* terms = &row->re;
      VOXMILL_INDEPENDENT
      for (Index i = 0; i < count; i += 2) {
        const float re = terms[i];
        const float im = terms[i + 1];
        sums[i] += re * root.re + im * -root.im;
        sums[i + 1] += im * root.re + re * root.im;
      }
    });
  });
}

Extent with_side(Extent extent, int axis, Index length) {
  extent[axis] = length;
  return extent;
}

}  // namespace

AnySizeDft::AnySizeDft(Device& device, Extent extent) : device_(&device) {
  Index count = 0;
  for (int axis = 0; axis < 3; ++axis)
    count = std::max(count, with_side(extent, axis, fft_length(extent[axis])).count());
  // Each pass lays out this storage afresh, without padding.
  const Extent storage(1, divide_up(count, 1024), 1024);
  held_ = device.allocate<Complex>(storage);
  spare_ = device.allocate<Complex>(storage);
  for (int axis = 0; axis < 3; ++axis) lines_[axis] = plan(extent[axis]);
}

template <class Rule>
void AnySizeDft::advance(Extent extent, const Rule& rule) {
  const FieldOf<Complex> target = dense(spare_.field().data, extent);
  run(*device_, target, rule);
  latest_ = target;
  std::swap(held_, spare_);
}

AnySizeDft::Line AnySizeDft::plan(Index length) {
  const Index padded = fft_length(length);
  Line line{padded, table_of(*device_, padded, [&](Index k) { return turned(k, padded); })};
  if (padded == length) return line;
  const auto chirp = [&](Index k) { return turned(k * k, 2 * length); };
  line.chirp = table_of(*device_, length, chirp);
  line.response = table_of(*device_, padded, [&](Index k) {
    const Index distance = std::min(k, padded - k);
    return distance < length ? chirp(distance).conjugate() * (1 / static_cast<float>(padded))
                             : Complex{};
  });
  const FieldOf<Complex> column = dense(line.response.field().data, {1, padded, 1});
  latest_ = column;
  fft(1, line);
  // A pass of radix 1 is a copy.
  run(*device_, column, FourierPass{latest_, line.roots.field().data, 1, 1, 1});
  return line;
}

void AnySizeDft::fft(int axis, const Line& line) {
  Index span = 1;
  for (const Index radix : radices_of(line.length).value_or(std::vector<Index>{})) {
    advance(latest_.extent, FourierPass{latest_, line.roots.field().data, axis,
                                        static_cast<int>(radix), static_cast<int>(span)});
    span *= radix;
  }
}

void AnySizeDft::dft(int axis, const Line& line) {
  if (!line.chirp) {
    fft(axis, line);
    return;
  }
  const Extent extent = latest_.extent;
  const Extent padded = with_side(extent, axis, line.length);
  advance(padded, Modulate{latest_, line.chirp.field().data, axis, false});
  fft(axis, line);
  advance(padded, Modulate{latest_, line.response.field().data, axis, false});
  fft(axis, line);
  advance(extent, Modulate{latest_, line.chirp.field().data, axis, true});
}

ConstComplexField AnySizeDft::transform(ConstField source) {
  const Extent extent = source.extent;
  advance(extent, AsComplex{source});
  dft(0, lines_.z);
  dft(1, lines_.y);
  advance({extent.z, extent.x, extent.y}, Transpose{latest_});
  dft(1, lines_.x);
  advance(extent, Transpose{latest_});
  return latest_;
}

}  // namespace voxmill::internal::ops
