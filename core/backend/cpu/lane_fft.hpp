#pragma once

#include <vector>

#include "backend/cpu/simd.hpp"
#include "kernels/complex.hpp"

namespace voxmill::internal::backend::cpu {

template <int Width>
using Lanes = ComplexOf<typename Simd<Width>::Vector>;

// A forward FFT of one independent line in each SIMD lane, in place. It leaves the frequencies in
// digit-reversed order, which callers undo for free as they copy them out.
class LaneFft {
 public:
  // `length` must be a fast length.
  explicit LaneFft(Index length);

  template <int Width>
  void run(Lanes<Width>* line) const;

  // Where `run` leaves a frequency.
  Index place_of(Index frequency) const { return places_[frequency]; }

 private:
  struct Stage {
    int radix;
    Index stride;
    std::vector<Complex> twiddles;  // radix - 1 for each butterfly
  };

  template <int Width>
  void run_from(std::size_t stage, Lanes<Width>* line) const;

  std::vector<Stage> stages_;
  std::vector<Index> places_;
};

}  // namespace voxmill::internal::backend::cpu
