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
  explicit LaneFft(Index length);

  // The elements that a line must have room for. That is its length, if it is a fast one.
  Index room() const { return chirp_.empty() ? std::ssize(places_) : 2 * std::ssize(response_); }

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

  void plan_stages(Index length);
  void plan_chirp(Index length);
  template <int Width>
  void run_by_chirp(Lanes<Width>* line) const;
  template <int Width>
  void run_from(std::size_t stage, Lanes<Width>* line) const;

  std::vector<Stage> stages_;
  std::vector<Index> places_;
  // Bluestein's method makes any other length a convolution at a fast one, which the stages are
  // for.
  std::vector<Complex> chirp_;
  std::vector<Complex> response_;
  std::vector<Index> inner_places_;
};

}  // namespace voxmill::internal::backend::cpu
