#include "backend/cpu/lane_fft.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "backend/convolver.hpp"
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

// exp(-2 pi i part / whole)
Complex turned(Index part, Index whole) {
  const double angle =
      -2 * std::numbers::pi * static_cast<double>(part % whole) / static_cast<double>(whole);
  return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
}

}  // namespace

LaneFft::LaneFft(Index length) {
  is_fast_length(length) ? plan_stages(length) : plan_chirp(length);
}

void LaneFft::plan_chirp(Index length) {
  const Index padded = fast_length_from(2 * length - 1);
  plan_stages(padded);
  inner_places_ = std::exchange(places_, std::vector<Index>(static_cast<std::size_t>(length)));
  std::iota(places_.begin(), places_.end(), 0);
  std::vector<Lanes<4>> line(static_cast<std::size_t>(padded));
  for (Index k = 0; k < length; ++k) {
    const Complex tap = chirp_.emplace_back(turned(k * k, 2 * length)).conjugate();
    line[k].re[0] = tap.re;
    line[k].im[0] = tap.im;
    line[(padded - k) % padded] = line[k];
  }
  run_from<4>(0, line.data());
  for (const Index place : inner_places_)
    response_.push_back(Complex{line[place].re[0], line[place].im[0]} *
                        (1 / static_cast<float>(padded)));
}

void LaneFft::plan_stages(Index length) {
  places_.resize(static_cast<std::size_t>(length));
  for (Index span = length; span > 1;) {
    const int radix = next_radix(span);
    Stage stage{radix, span / radix, {}};
    for (Index j = 0; j < stage.stride; ++j) {
      for (int r = 1; r < radix; ++r) stage.twiddles.push_back(turned(j * r, span));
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
  if (!chirp_.empty()) {
    run_by_chirp<Width>(line);
  } else if (!stages_.empty()) {
    run_from<Width>(0, line);
  }
}

template <int Width>
void LaneFft::run_by_chirp(Lanes<Width>* line) const {
  const Index length = std::ssize(chirp_);
  const Index padded = std::ssize(response_);
  Lanes<Width>* const product = line + padded;
  Simd<Width>::run([&] {
    for (Index k = 0; k < padded; ++k) line[k] = k < length ? line[k] * chirp_[k] : Lanes<Width>{};
    run_from<Width>(0, line);
    // Swapped parts make the second transform an inverse one.
    for (Index k = 0; k < padded; ++k)
      product[k] = (line[inner_places_[k]] * response_[k]).swapped();
    run_from<Width>(0, product);
    for (Index k = 0; k < length; ++k) line[k] = product[inner_places_[k]].swapped() * chirp_[k];
  });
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
