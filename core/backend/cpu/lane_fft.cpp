#include "backend/cpu/lane_fft.hpp"

#include <cmath>
#include <numbers>
#include <stdexcept>

#include "kernels/butterflies.hpp"

namespace voxmill::internal::backend::cpu {
namespace {

int next_radix(Index length) {
  if (length % 16 == 0 && length % 32 != 0) return 4;
  for (const int radix : {8, 4, 6, 2, 3, 5, 7}) {
    if (length % radix == 0) return radix;
  }
  throw std::logic_error("not a fast length");
}

// One stage of decimation in frequency, over `blocks` neighbouring blocks of Radix * stride.
template <int Radix, class Element>
void butterflies(Element* line, Index blocks, Index stride, const Complex* twiddles) {
  for (Index block = 0; block < blocks; ++block, line += Radix * stride) {
    for (Index j = 0; j < stride; ++j) {
      Element v[Radix];
      unrolled<Radix>([&](auto r) { v[r] = line[j + r * stride]; });
      dft<Radix>(v);
      if (j > 0)
        unrolled<Radix, 1>([&](auto r) { v[r] = v[r] * twiddles[j * (Radix - 1) + r - 1]; });
      unrolled<Radix>([&](auto r) { line[j + r * stride] = v[r]; });
    }
  }
}

template <int Width>
void run_stage(int radix, Lanes<Width>* line, Index blocks, Index stride, const Complex* twiddles) {
  Simd<Width>::run([=] {
    unrolled<9, 2>([&](auto candidate) {
      if (candidate == radix)
        butterflies<decltype(candidate)::value>(line, blocks, stride, twiddles);
    });
  });
}

}  // namespace

LaneFft::LaneFft(Index length) : places_(static_cast<std::size_t>(length)) {
  for (Index span = length; span > 1;) {
    const int radix = next_radix(span);
    Stage stage{radix, span / radix, {}};
    for (Index j = 0; j < stage.stride; ++j) {
      for (int r = 1; r < radix; ++r) {
        const double angle =
            -2 * std::numbers::pi * static_cast<double>(j * r) / static_cast<double>(span);
        stage.twiddles.push_back(
            {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))});
      }
    }
    span = stage.stride;
    stages_.push_back(std::move(stage));
  }
  for (Index frequency = 0; frequency < length; ++frequency) {
    Index digits = frequency;
    for (const Stage& stage : stages_) {
      places_[frequency] += digits % stage.radix * stage.stride;
      digits /= stage.radix;
    }
  }
}

template <int Width>
void LaneFft::run(Lanes<Width>* line) const {
  if (!stages_.empty()) run_from<Width>(0, line);
}

// Depth first until a block fits in the first-level cache, then stage by stage.
template <int Width>
void LaneFft::run_from(std::size_t stage, Lanes<Width>* line) const {  // NOLINT(misc-no-recursion)
  constexpr Index cached_length = 16384 / sizeof(Lanes<Width>);
  const Stage& first = stages_[stage];
  const bool cached = first.radix * first.stride <= cached_length;
  Index blocks = 1;
  for (std::size_t i = stage; i < (cached ? stages_.size() : stage + 1); ++i) {
    run_stage<Width>(stages_[i].radix, line, blocks, stages_[i].stride, stages_[i].twiddles.data());
    blocks *= stages_[i].radix;
  }
  if (cached) return;
  for (int r = 0; r < first.radix; ++r) run_from<Width>(stage + 1, line + r * first.stride);
}

template void LaneFft::run<4>(Lanes<4>*) const;
template void LaneFft::run<8>(Lanes<8>*) const;
template void LaneFft::run<16>(Lanes<16>*) const;

}  // namespace voxmill::internal::backend::cpu
