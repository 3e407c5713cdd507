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

struct FindZeros {
  Words words;
  const Bits* bits;
  Zeros* zeros;

  Index voxels() const { return words.per_row(); }
  VOXMILL_SHARED void operator()(Index row) const {
    const auto count = static_cast<int>(words.per_row());
    const Bits* own = bits + row * count;
    Zeros* found = zeros + row * count;
    for (int i = 0, before = -Zeros::none; i < count; ++i) {
      found[i] = {own[i], before, 0};
      if (own[i] != 0) before = i * word_bits + highest_one(own[i]);
    }
    for (int i = count - 1, after = Zeros::none; i >= 0; --i) {
      found[i].after = after;
      if (own[i] != 0) after = i * word_bits + lowest_one(own[i]);
    }
  }
};

// What the pass along y starts from.
struct AlongRows {
  Words words;
  const Zeros* zeros;
  float spacing;

  struct Line {
    const Zeros* first;
    Index stride;
    int x;
    float spacing;

    VOXMILL_SHARED float operator()(int i) const {
      const Zeros word = first[i * stride];
      const Bits bit = static_cast<Bits>(x) % word_bits;
      const Bits left = word.bits << (31 - bit);
      const Bits right = word.bits >> bit;
      const int gap = smaller(left != 0 ? 31 - highest_one(left) : x - word.before,
                              right != 0 ? lowest_one(right) : word.after - x);
      const float length = static_cast<float>(gap) * spacing;
      return gap < Zeros::none / 2 ? length * length : INFINITY;
    }
  };
  VOXMILL_SHARED Line line(Point start) const {
    return {zeros + words.holding(start), words.per_row(), static_cast<int>(start.x), spacing};
  }
};

// What the pass along z starts from.
struct WithinPlanes {
  ConstField squares;

  struct Line {
    const float* first;
    Index stride;

    VOXMILL_SHARED float operator()(int i) const { return first[i * stride]; }
  };
  VOXMILL_SHARED Line line(Point start) const { return {&squares[start], squares.plane_stride}; }
};

// Calls store(i, the least of value(j) + squared_step * (i - j)^2). The parabolas of the lower
// envelope are a stack, in which link(j) is the one beneath j (Maurer, Qi and Raghavan 2003).
template <class Value, class Link, class Store>
VOXMILL_SHARED void lower_envelope(int length, float squared_step, const Value& value,
                                   const Link& link, const Store& store) {
  // So many loads are under way at once.
  constexpr int ahead = 4;
  int top = -1;
  int second = -1;
  float at_top = INFINITY;
  float at_second = INFINITY;
  const auto pop = [&] {
    top = second;
    at_top = at_second;
    second = link(top);
    if (second >= 0) at_second = value(second);
  };
  const auto push = [&](int next, float at_next) {
    for (; second >= 0; pop()) {
      const auto a = static_cast<float>(top - second);
      const auto b = static_cast<float>(next - top);
      if (a * (at_top - at_next) + b * (at_top - at_second) <= a * b * (a + b) * squared_step) break;
    }
    link(next) = second = top;
    at_second = at_top;
    top = next;
    at_top = at_next;
  };
  float before = 0;
  float own = value(0);
  for (int start = 0; start < length; start += ahead) {
    float after[ahead];
    VOXMILL_UNROLLED
    for (int i = 0; i < ahead; ++i) after[i] = start + i + 1 < length ? value(start + i + 1) : 0;
    VOXMILL_UNROLLED
    for (int i = 0; i < ahead; ++i) {
      // A zero between zeros is nearest to nothing but itself.
      if (start + i < length && own < INFINITY && before + own + after[i] > 0) push(start + i, own);
      before = own;
      own = after[i];
    }
  }
  const auto least_at = [&](int i) {
    const auto through = [&](int j, float at) {
      return at + squared_step * static_cast<float>(i - j) * static_cast<float>(i - j);
    };
    while (second >= 0 && through(second, at_second) <= through(top, at_top)) pop();
    return through(top, at_top);
  };
  for (int start = length - 1; start >= 0; start -= ahead) {
    float values[ahead];
    VOXMILL_UNROLLED
    for (int i = 0; i < ahead; ++i) values[i] = start >= i ? value(start - i) : 0;
    VOXMILL_UNROLLED
    for (int i = 0; i < ahead; ++i) {
      if (start >= i) store(start - i, values[i] == 0 ? 0 : least_at(start - i));
    }
  }
}

// One pass, for a GPU: a thread takes a line along y or z.
template <class Source>
struct SpreadDistances {
  static constexpr bool is_last = std::is_same_v<Source, WithinPlanes>;
  static constexpr int axis = is_last ? 0 : 1;

  Source source;
  float squared_step;
  // Of the last pass's roots.
  float scale;
  Field target;
  FieldOf<int> links;

  Index calls() const { return target.extent.count() / voxels(); }
  Index voxels() const { return target.extent[axis]; }
  VOXMILL_SHARED float finished(float square) const { return is_last ? sqrtf(square) * scale : square; }
  VOXMILL_SHARED void operator()(Index line) const {
    Point start{0, 0, line % target.extent.x};
    start[1 - axis] = line / target.extent.x;
    int* first_link = &links[start];
    float* first = &target[start];
    lower_envelope(
        static_cast<int>(target.extent[axis]), squared_step, source.line(start),
        [&](int i) -> int& { return first_link[i * (is_last ? links.plane_stride : links.row_stride)]; },
        [&](int i, float square) { first[i * (is_last ? target.plane_stride : target.row_stride)] = finished(square); });
  }
};

}  // namespace voxmill::internal::kernels
