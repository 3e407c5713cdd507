#pragma once

#include "kernels/components.hpp"

// The exact Euclidean distance transform, one axis at a time, in squared distances.

namespace voxmill::internal::kernels {

// The zeros of a word, and the x of the nearest before and after it in its row.
struct alignas(16) Zeros {
  static constexpr int none = 1 << 30;

  Bits bits;
  int before;
  int after;
};

// The first words of all rows lie together, and so on, so that threads write side by side.
struct FindZeros {
  Words words;
  const Bits* bits;
  Zeros* zeros;

  Index voxels() const { return words.per_row(); }
  VOXMILL_SHARED void operator()(Index row) const {
    const auto count = static_cast<int>(words.per_row());
    const Bits* own = bits + row * count;
    // The word ahead that holds the next zero.
    int ahead = 0;
    for (int i = 0, before = -Zeros::none; i < count; ++i) {
      while (ahead < count && (ahead <= i || own[ahead] == 0)) ++ahead;
      zeros[i * words.extent.rows() + row] = {
          own[i], before, ahead < count ? ahead * word_bits + lowest_one(own[ahead]) : Zeros::none};
      if (own[i] != 0) before = i * word_bits + highest_one(own[i]);
    }
  }
};

struct SquaresAlongRows {
  Extent extent;
  const Zeros* zeros;

  VOXMILL_SHARED float operator()(Point p) const {
    const auto x = static_cast<int>(p.x);
    const Zeros word = zeros[(x >> 5) * extent.rows() + p.z * extent.y + p.y];
    const Bits bit = static_cast<Bits>(x) % word_bits;
    const Bits left = word.bits << (31 - bit);
    const Bits right = word.bits >> bit;
    const int gap = smaller(left != 0 ? 31 - highest_one(left) : x - word.before,
                            right != 0 ? lowest_one(right) : word.after - x);
    return gap < Zeros::none / 2 ? static_cast<float>(gap) * static_cast<float>(gap) : INFINITY;
  }
};

// target[i] is the least of source[j] + (step (i - j))^2 along y or z. This is the GPU's way, in
// which a thread takes a stretch. The best j never falls as i rises, so it searches outwards for
// those of the stretch's two ends, and then tries only what lies between them. The search passes
// over stretches whose least value is too high, which an earlier round of the same calls has noted.
struct SpreadSquares {
  static constexpr int stretch = 16;

  ConstField source;
  Field target;
  int axis;
  float step;
  // If it is not 0, the target gets the root, times this.
  float scale;
  // One for each call, unless a line is one stretch.
  float* minima = nullptr;
  bool notes_minima = false;

  VOXMILL_SHARED int length() const {
    return static_cast<int>(axis == 0 ? source.extent.z : source.extent.y);
  }
  VOXMILL_SHARED Index stretches() const { return divide_up(length(), stretch); }
  VOXMILL_SHARED Index strips() const { return divide_up(source.extent.x, word_bits); }
  Index calls() const { return word_bits * stretches() * strips() * source.extent[1 - axis]; }
  static Index voxels() { return stretch; }
  double work() const { return 100 + length(); }
  VOXMILL_SHARED float finished(float square) const {
    return scale > 0 ? sqrtf(square) * scale : square;
  }

  // Of the line that this call has the stretch `own` of; -1 if no value on it is finite.
  VOXMILL_SHARED int likeliest_stretch(Index number, int own) const {
    int likeliest = -1;
    float least = INFINITY;
    for (int other = 0; other < static_cast<int>(stretches()); ++other) {
      const float gap = static_cast<float>((other - own) * stretch) * step;
      const float square = minima[number + Index{other - own} * word_bits] + gap * gap;
      if (square < least) likeliest = other;
      least = smaller(least, square);
    }
    return likeliest;
  }

  // Replaces the two ends of a stretch by the places on the line that are best for them.
  VOXMILL_SHARED void find_nearest(Index number, const float* line, Index stride,
                                   int (&ends)[2]) const {
    const int first = ends[0];
    const int last = ends[1];
    float least[2]{INFINITY, INFINITY};
    const auto squared_gap = [&](int i, int j) {
      const float gap = static_cast<float>(i - j) * step;
      return gap * gap;
    };
    const auto consider = [&](int from) {
      constexpr int count = stretch / 2;
      float values[count];
      const auto index = [&](int k) { return smaller(from + k, length() - 1); };
      VOXMILL_UNROLLED
      for (int k = 0; k < count; ++k) values[k] = line[index(k) * stride];
      VOXMILL_UNROLLED
      for (int k = 0; k < 2 * count; ++k) {
        const float square = values[k / 2] + squared_gap(k % 2 == 0 ? first : last, index(k / 2));
        if (square < least[k % 2]) ends[k % 2] = index(k / 2);
        least[k % 2] = smaller(least[k % 2], square);
      }
    };
    // Says whether one further away might still be nearer.
    const auto search = [&](int from, int to) {
      const int near = from > first ? from : to;
      const bool may_gain =
          from > first ? squared_gap(near, last) < least[1] : squared_gap(near, first) < least[0];
      if (from < 0 || from >= length() || !may_gain) return false;
      const float lowest = minima[number + Index{from / stretch - first / stretch} * word_bits];
      if (lowest + squared_gap(near, first) < least[0] ||
          lowest + squared_gap(near, last) < least[1])
        consider(from);
      return true;
    };
    constexpr int half = stretch / 2;
    consider(first);
    consider(first + half);
    // Far from any zero, each stretch on the way would be an improvement. So the likeliest goes
    // first.
    if (length() > stretch && smaller(least[0], least[1]) > squared_gap(0, 2 * stretch)) {
      const int likeliest = likeliest_stretch(number, first / stretch);
      if (likeliest < 0) return;
      consider(likeliest * stretch);
      consider(likeliest * stretch + half);
    }
    bool up = true;
    bool down = true;
    for (int away = 0; up || down; away += half) {
      up = up && search(first + stretch + away, first + stretch + away + half - 1);
      down = down && search(first - away - half, first - away - 1);
    }
  }

  // A warp takes a strip of lines, and the next warp goes on along the same ones.
  VOXMILL_SHARED void operator()(Index number) const {
    const auto warp = static_cast<unsigned>(number / word_bits);
    const unsigned strip = warp / static_cast<unsigned>(stretches());
    const int first = static_cast<int>(warp % static_cast<unsigned>(stretches())) * stretch;
    const Index across = strip / static_cast<unsigned>(strips());
    const Point start{axis == 0 ? 0 : across, axis == 0 ? across : 0,
                      (strip - across * strips()) * word_bits + number % word_bits};
    if (start.x >= source.extent.x) return;
    const Index stride = axis == 0 ? source.plane_stride : source.row_stride;
    const float* line = &source[start];
    const int last = smaller(first + stretch, length()) - 1;

    if (notes_minima) {
      float lowest = INFINITY;
      VOXMILL_UNROLLED
      for (int k = 0; k < stretch; ++k)
        lowest = fminf(lowest, line[smaller(first + k, last) * stride]);
      minima[number] = lowest;
      return;
    }

    int ends[2]{first, last};
    find_nearest(number, line, stride, ends);

    float best[stretch];
    for (float& square : best) square = INFINITY;
    for (int j = smaller(ends[0], ends[1]), end = larger(ends[0], ends[1]); j <= end; ++j) {
      const float value = line[j * stride];
      const auto behind = static_cast<float>(first - j);
      VOXMILL_UNROLLED
      for (int i = 0; i < stretch; ++i) {
        const float gap = (behind + static_cast<float>(i)) * step;
        best[i] = fminf(best[i], gap * gap + value);
      }
    }
    float* results = &target[start];
    const Index result_stride = axis == 0 ? target.plane_stride : target.row_stride;
    VOXMILL_UNROLLED
    for (int i = 0; i < stretch; ++i) {
      if (first + i <= last) results[(first + i) * result_stride] = finished(best[i]);
    }
  }
};

}  // namespace voxmill::internal::kernels
