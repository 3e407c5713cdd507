#pragma once

#include <vector>

#include "backend/device.hpp"
#include "kernels/fourier.hpp"

namespace voxmill::internal::ops {

// The exact DFT of a volume whose sides the convolver would have to pad. It is much slower
// than the convolver, but its cost stays n log n even for a prime side.
class AnySizeDft {
 public:
  AnySizeDft(Device& device, Extent extent);

  // Unnormalised and in natural order. Valid until the next call. Takes no more device memory.
  ConstComplexField transform(ConstField source);

 private:
  using Table = PitchedBuffer<Complex>;

  struct Line {
    Index length = 0;  // of the FFT
    Table roots;
    // Only for Bluestein's method, in which the DFT is a convolution at a longer, fast length.
    Table chirp;
    Table response;
  };

  Line plan(Index length);
  // Runs a rule into the spare storage, which then becomes the latest.
  template <class Rule>
  void advance(Extent extent, const Rule& rule);
  // Both replace the latest with its transform along z or y.
  void dft(int axis, const Line& line);
  void fft(int axis, const Line& line);

  Device* device_;
  PerAxis<Line> lines_;
  Table held_;
  Table spare_;
  ConstComplexField latest_;
};

}  // namespace voxmill::internal::ops
