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

// A line of squares, as the thread that has its places `first` to `last` searches it. The least of
// values[j] + (step (i - j))^2 is wanted for each i of them. The best j never falls as i rises, so
// it finds those of the two ends, and then tries only what lies between them.
struct LineSearch {
  static constexpr int stretch = 16;
  static constexpr int half = stretch / 2;

  const float* values;
  Index stride;
  int length;
  float step;
  int first;
  int last;
  // The least value of each stretch, a warp apart, by which most are passed over.
  const float* minima;
  // For the two ends: the best place so far, and what it gives.
  int nearest[2]{-1, -1};
  float least[2]{INFINITY, INFINITY};

  VOXMILL_SHARED float raised(float value, float places) const {
    const float gap = places * step;
    return gap * gap + value;
  }
  VOXMILL_SHARED float lowest_from(int from) const {
    return minima[Index{from} * (word_bits / stretch)];
  }

  VOXMILL_SHARED void consider_half(int from) {
    const float* place = values + from * stride;
    float read[half];
    VOXMILL_UNROLLED
    for (int k = 0; k < half; ++k) read[k] = k < length - from ? place[k * stride] : INFINITY;
    VOXMILL_UNROLLED
    for (int end = 0; end < 2; ++end) {
      const float start = static_cast<float>(from - (end == 0 ? first : last)) * step;
      int best = nearest[end] - from;
      VOXMILL_UNROLLED
      for (int k = 0; k < half; ++k) {
        const float gap = start + static_cast<float>(k) * step;
        const float square = gap * gap + read[k];
        if (square < least[end]) best = k;
        least[end] = fminf(least[end], square);
      }
      nearest[end] = from + best;
    }
  }

  VOXMILL_SHARED void consider(int from) {
    consider_half(from);
    consider_half(from + half);
  }

  // Where it starts; -1 if no value on the line is finite.
  VOXMILL_SHARED int likeliest_stretch() const {
    int likeliest = -1;
    float lowest = INFINITY;
    for (int from = 0; from < length; from += stretch) {
      const float square = raised(lowest_from(from), static_cast<float>(from - first));
      if (square < lowest) likeliest = from;
      lowest = fminf(lowest, square);
    }
    return likeliest;
  }

  template <bool Up>
  VOXMILL_SHARED void search_outwards(int considered) {
    constexpr int near_end = Up ? 1 : 0;
    const auto span = static_cast<float>(last - first);
    for (int away = stretch; away < (Up ? length - first : first + 1); away += stretch) {
      const int from = Up ? first + away : first - away;
      const auto gap = static_cast<float>(away - (stretch - 1));
      if (raised(0, gap) >= least[near_end]) break;
      const float lowest = lowest_from(from);
      const auto may_gain = [&](float places) {
        return raised(lowest, places) < least[near_end] ||
               raised(lowest, places + span) < least[1 - near_end];
      };
      if (from == considered || !may_gain(gap)) continue;
      consider_half(Up ? from : from + half);
      if (may_gain(gap + half)) consider_half(Up ? from + half : from);
    }
  }

  VOXMILL_SHARED void find_nearest() {
    if (length <= stretch || lowest_from(first) < INFINITY) consider(first);
    if (length <= stretch) return;
    // Far from any zero, each stretch on the way would be an improvement. So the likeliest goes
    // first.
    int likeliest = first;
    if (fminf(least[0], least[1]) > raised(0, 2 * stretch)) likeliest = likeliest_stretch();
    if (likeliest < 0) return;
    if (likeliest != first) consider(likeliest);
    search_outwards<true>(likeliest);
    search_outwards<false>(likeliest);
  }

  // Calls use(j, value) for each j from `low` to `high` that may be the best somewhere. Such a one
  // lies below the parabolas of those two where they cross.
  template <class Use>
  VOXMILL_SHARED void for_contenders(int low, int high, const Use& use) const {
    const float at_low = values[low * stride];
    const float at_high = values[high * stride];
    // A few are sooner tried than tested.
    if (high - low < 2 * stretch) {
      for (int j = low; j <= high; ++j) use(j, values[j * stride]);
      return;
    }
    use(low, at_low);
    use(high, at_high);
    const auto apart = static_cast<float>(high - low);
    const float crossing = ((at_high - at_low) / (apart * step * step) + apart) / 2;
    const float ceiling = raised(at_low, crossing) * (1 + 1e-6F);
    for (int j = low + 1; j < high;) {
      const int from = j / stretch * stretch;
      const int end = smaller(from + stretch, high);
      const float middle = static_cast<float>(from - low) + (stretch - 1) / 2.F;
      if (raised(lowest_from(from), fmaxf(fabsf(middle - crossing) - half, 0)) < ceiling) {
        for (; j < end; ++j) {
          const float value = values[j * stride];
          if (raised(value, static_cast<float>(j - low) - crossing) < ceiling) use(j, value);
        }
      }
      j = end;
    }
  }

  VOXMILL_SHARED void find(float (&best)[stretch]) {
    for (float& square : best) square = INFINITY;
    find_nearest();
    if (nearest[0] < 0) return;
    const auto lower = [&](int j, float value) {
      const auto behind = static_cast<float>(first - j);
      VOXMILL_UNROLLED
      for (int i = 0; i < stretch; ++i)
        best[i] = fminf(best[i], raised(value, behind + static_cast<float>(i)));
    };
    for_contenders(smaller(nearest[0], nearest[1]), larger(nearest[0], nearest[1]), lower);
  }
};

// target[i] is the least of source[j] + (step (i - j))^2 along y or z. This is the GPU's way, in
// which a thread takes a stretch, once an earlier round of the same calls has noted their minima.
struct SpreadSquares {
  static constexpr int stretch = LineSearch::stretch;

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

    const float* own_minima =
        stretches() > 1 ? minima + number - Index{first / stretch} * word_bits : nullptr;
    float best[stretch];
    LineSearch{line, stride, length(), step, first, last, own_minima}.find(best);
    float* results = &target[start];
    const Index result_stride = axis == 0 ? target.plane_stride : target.row_stride;
    VOXMILL_UNROLLED
    for (int i = 0; i < stretch; ++i) {
      if (first + i <= last) results[(first + i) * result_stride] = finished(best[i]);
    }
  }
};

}  // namespace voxmill::internal::kernels
