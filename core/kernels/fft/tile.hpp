#pragma once

#include "kernels/butterflies.hpp"
#include "kernels/maths.hpp"

// The FFT that a GPU block does on a tile of lines in shared memory, in two or three stages.
//
// It is in place: a butterfly writes where it read, so a stage needs one barrier and no register
// outlives it. A position on a line has the digits (a, b, c), one per stage, and is
// (a * middle + b) * last + c. After the forward stages it holds frequency (c * middle + b) *
// first + a. The inverse runs the stages backwards on swapped real and imaginary parts.
//
// A Block offers `phase(body)`, which calls body(thread) for every thread and then waits for all.
// Tests supply one that loops on the CPU.

namespace voxmill::internal::kernels::fft {

struct TileShape {
  int first;   // the radix of each stage
  int middle;  // 1 for a transform of two stages
  int last;
  int lines;
  int threads_per_line;
  bool rows;  // a line is contiguous in memory; otherwise neighbouring lines are

  constexpr int length() const { return first * middle * last; }
  constexpr int threads() const { return (lines * threads_per_line + 31) / 32 * 32; }
  // Odd pitches spread each stage's accesses over the banks; 16 columns fill all of them anyway.
  constexpr int padding() const { return rows || lines < 16 ? 1 : 0; }
  constexpr int b_pitch() const { return last | padding(); }
  constexpr int a_pitch() const { return middle * b_pitch() | padding(); }
  constexpr int elements() const { return lines * first * a_pitch(); }
  // Twiddle factors are stored in pairs, the first stage's and then the middle one's.
  constexpr int first_twiddle_pairs() const { return first / 2 * middle * last; }
  constexpr int twiddle_pairs() const { return first_twiddle_pairs() + middle / 2 * last; }

  friend constexpr bool operator==(const TileShape&, const TileShape&) = default;
};

// For the outputs 2i + 1 and 2i + 2 of butterfly j, at index i * butterflies + j.
struct alignas(16) TwiddlePair {
  Complex odd;
  Complex even;
};

// For data that no kernel writes while it is being read.
template <class T>
VOXMILL_SHARED T load_constant(const T* address) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 16) {
    const float4 value = __ldg(reinterpret_cast<const float4*>(address));
    return {{value.x, value.y}, {value.z, value.w}};
  } else if constexpr (sizeof(T) == 8) {
    const float2 value = __ldg(reinterpret_cast<const float2*>(address));
    return {value.x, value.y};
  } else {
    return __ldg(address);
  }
#else
  return *address;
#endif
}

// One thread's share of one line.
template <TileShape shape>
class Line {
 public:
  static constexpr int first = shape.first;
  static constexpr int middle = shape.middle;
  static constexpr int last = shape.last;
  // The distance between the positions, or the frequencies, that one butterfly holds.
  static constexpr int position_step = middle * last;
  static constexpr int frequency_step = first * middle;

  VOXMILL_SHARED Line(int thread, Complex* tile, const TwiddlePair* twiddles)
      : index_(shape.rows ? thread / shape.threads_per_line : thread % shape.lines),
        rank_(shape.rows ? thread % shape.threads_per_line : thread / shape.lines),
        cells_(tile + (shape.rows ? index_ * first * shape.a_pitch() : index_)),
        twiddles_(twiddles) {}

  // The threads that only fill up the last warp have no line.
  static VOXMILL_SHARED bool exists(int thread) {
    return shape.threads() == shape.lines * shape.threads_per_line ||
           thread < shape.lines * shape.threads_per_line;
  }
  VOXMILL_SHARED int index() const { return index_; }
  VOXMILL_SHARED int rank() const { return rank_; }

  VOXMILL_SHARED Line in_next_tile() const {
    Line next = *this;
    next.cells_ += shape.elements();
    return next;
  }

  // Shares out the items [0, Count) among the line's threads.
  template <int Count, class Body>
  VOXMILL_SHARED void share(const Body& body) const {
    if constexpr (Count <= shape.threads_per_line) {
      if (Count == shape.threads_per_line || rank_ < Count) body(rank_);
    } else {
      VOXMILL_ROLLED
      for (int item = rank_; item < Count; item += shape.threads_per_line) body(item);
    }
  }

  VOXMILL_SHARED Complex& at_position(unsigned position) const {
    return cell(position / position_step, position / last % middle, position % last);
  }
  // Frequency Shift + k. Adding digit by digit lets all shifts share the divisions of k.
  template <int Shift = 0>
  VOXMILL_SHARED Complex& at_frequency(unsigned k) const {
    const unsigned a = k % first;
    const unsigned b = k / first % middle;
    constexpr int a_shift = Shift % first;
    constexpr int b_shift = Shift / first % middle;
    const bool a_carries = a >= first - a_shift;
    const bool b_carries = middle > 1 && b + (a_carries ? 1 : 0) >= middle - b_shift;
    constexpr int a_carry = (middle > 1 ? shape.b_pitch() : 1) - first * shape.a_pitch();
    constexpr int b_carry = 1 - middle * shape.b_pitch();
    static_assert(shape.rows);
    return (&cell(a, b, k / frequency_step))[(a_carries ? a_carry : 0) + (b_carries ? b_carry : 0) +
                                             a_shift * shape.a_pitch() + b_shift * shape.b_pitch() +
                                             Shift / frequency_step];
  }

  // Butterfly j of the first stage takes the positions j + r * position_step.
  VOXMILL_SHARED void forward_first(unsigned j, Complex (&v)[first]) const {
    dft<first>(v);
    twiddle<first, position_step>(v, twiddles_ + j);
    unrolled<first>([&](auto a) { cell(a, j / last, j % last) = v[a]; });
  }
  VOXMILL_SHARED void inverse_first(unsigned j, Complex (&v)[first]) const {
    unrolled<first>([&](auto a) { v[a] = cell(a, j / last, j % last); });
    twiddle<first, position_step>(v, twiddles_ + j);
    dft<first>(v);
    unrolled<first>([&](auto a) { v[a] = v[a].swapped(); });
  }

  template <bool forward>
  VOXMILL_SHARED void middle_stage() const {
    share<first * last>([&](unsigned j) {
      Complex v[middle];
      unrolled<middle>([&](auto b) { v[b] = cell(j / last, b, j % last); });
      if constexpr (forward) dft<middle>(v);
      twiddle<middle, last>(v, twiddles_ + shape.first_twiddle_pairs() + j % last);
      if constexpr (!forward) dft<middle>(v);
      unrolled<middle>([&](auto b) { cell(j / last, b, j % last) = v[b]; });
    });
  }

  // Butterfly k of the last stage gives the frequencies k + r * frequency_step.
  VOXMILL_SHARED void read_last(unsigned k, Complex (&v)[last]) const {
    unrolled<last>([&](auto c) { v[c] = cell(k % first, k / first, c); });
  }
  VOXMILL_SHARED void write_last(unsigned k, const Complex (&v)[last]) const {
    unrolled<last>([&](auto c) { cell(k % first, k / first, c) = v[c]; });
  }

 private:
  VOXMILL_SHARED Complex& cell(unsigned a, unsigned b, unsigned c) const {
    const int offset =
        static_cast<int>(a * shape.a_pitch() + b * shape.b_pitch()) + static_cast<int>(c);
    const int spread = offset * (shape.rows ? 1 : shape.lines);
    return cells_[spread];
  }

  template <int Radix, int Butterflies>
  static VOXMILL_SHARED void twiddle(Complex (&v)[Radix], const TwiddlePair* pairs) {
    unrolled<Radix / 2>([&](auto i) {
      constexpr int odd = 2 * decltype(i)::value + 1;
      const TwiddlePair pair = load_constant(pairs + i * Butterflies);
      v[odd] = v[odd] * pair.odd;
      if constexpr (odd + 1 < Radix) v[odd + 1] = v[odd + 1] * pair.even;
    });
  }

  int index_;
  int rank_;
  Complex* cells_;
  const TwiddlePair* twiddles_;
};

// Runs body(line) on every thread that has a line, and waits for all.
template <TileShape shape, class Block, class Body>
VOXMILL_SHARED void on_lines(Block& block, const TwiddlePair* twiddles, const Body& body) {
  block.phase([&](int thread) {
    if (Line<shape>::exists(thread)) body(Line<shape>(thread, block.tile(), twiddles));
  });
}

template <TileShape shape, bool forward, class Block>
VOXMILL_SHARED void middle_phase(Block& block, const TwiddlePair* twiddles) {
  if constexpr (shape.middle > 1) {
    on_lines<shape>(block, twiddles,
                    [](const Line<shape>& line) { line.template middle_stage<forward>(); });
  }
}

}  // namespace voxmill::internal::kernels::fft
