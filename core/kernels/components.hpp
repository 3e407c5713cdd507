#pragma once

#include "kernels/atomics.hpp"
#include "kernels/field.hpp"

// Connected components. A mask is packed into words of bits, and its runs along x are numbered in
// the order of memory and joined in a forest.

namespace voxmill::internal::kernels {

inline constexpr int word_bits = 32;

// The words that cover a volume, each row starting a new one.
struct Words {
  Extent extent;

  VOXMILL_SHARED Index per_row() const { return divide_up(extent.x, word_bits); }
  VOXMILL_SHARED Index count() const { return extent.rows() * per_row(); }
  VOXMILL_SHARED Index holding(Point p) const {
    return (p.z * extent.y + p.y) * per_row() + (p.x >> 5);
  }
  VOXMILL_SHARED Point start(Index word) const {
    const Index row = word / per_row();
    const Index z = row / extent.y;
    return {z, row - z * extent.y, (word - row * per_row()) * word_bits};
  }
};

// A bit for each voxel that is not 0, or with `inverts` is. Call it for whole warps.
struct PackMask {
  ConstField mask;
  bool inverts;
  Bits* bits;

  Index calls() const { return round_up(Words{mask.extent}.count(), word_bits); }
  static Index voxels() { return word_bits; }
  VOXMILL_SHARED void operator()(Index word) const {
    const Words words{mask.extent};
    const bool exists = word < words.count();
    const Point start = words.start(exists ? word : 0);
    const float* values = &mask[start];
    const auto length = static_cast<int>(smaller<Index>(mask.extent.x - start.x, word_bits));
    Bits own = 0;
#ifdef __CUDA_ARCH__
    // The warp reads each of its words together.
    const int lane = static_cast<int>(word % word_bits);
    float read[word_bits];
#pragma unroll
    for (int i = 0; i < word_bits; ++i) {
      const auto* theirs =
          reinterpret_cast<const float*>(__shfl_sync(~0U, reinterpret_cast<WideBits>(values), i));
      read[i] = lane < __shfl_sync(~0U, length, i) ? __ldg(theirs + lane) : 0;
    }
#pragma unroll
    for (int i = 0; i < word_bits; ++i) {
      const Bits theirs = __ballot_sync(~0U, read[i] != 0);
      if (i == lane) own = theirs;
    }
#else
    for (int i = 0; i < length; ++i)
      own |= static_cast<Bits>(values[i] != 0) << static_cast<Bits>(i);
#endif
    if (exists) bits[word] = inverts ? ~own & ~0U >> static_cast<Bits>(word_bits - length) : own;
  }
};

// Exclusive prefix sums, a group at a time: up to the totals of the groups, and down again.
inline constexpr Index summed_together = 16;

template <class T>
struct SumGroups {
  const T* values;
  Index count;
  WideBits* totals;

  static Index voxels() { return summed_together; }
  VOXMILL_SHARED void operator()(Index group) const {
    WideBits sum = 0;
    VOXMILL_UNROLLED
    for (Index i = 0; i < summed_together; ++i)
      sum += group * summed_together + i < count ? values[group * summed_together + i] : 0;
    totals[group] = sum;
  }
};

template <class T>
struct SpreadGroups {
  T* values;
  Index count;
  const WideBits* starts;

  static Index voxels() { return summed_together; }
  VOXMILL_SHARED void operator()(Index group) const {
    T* own = values + group * summed_together;
    const Index length = count - group * summed_together;
    T read[summed_together];
    VOXMILL_UNROLLED
    for (Index i = 0; i < summed_together; ++i) read[i] = i < length ? own[i] : 0;
    auto sum = static_cast<T>(starts[group]);
    VOXMILL_UNROLLED
    for (Index i = 0; i < summed_together; ++i) {
      if (i < length) own[i] = sum;
      sum += read[i];
    }
  }
};

// Sets that many threads may join at once.
struct Forest {
  Bits* parents;

  // It halves the path as it goes.
  VOXMILL_SHARED Bits root_of(Bits member) const {
    for (Bits parent = atomic_load(parents[member]); parent != member;) {
      const Bits next = atomic_load(parents[parent]);
      if (next == parent) return parent;
      atomic_store(parents[member], next);
      member = next;
      parent = atomic_load(parents[member]);
    }
    return member;
  }

  // The root that `leads` the other becomes that of both.
  template <class Order>
  VOXMILL_SHARED void join(Bits a, Bits b, const Order& leads) const {
    while (true) {
      a = root_of(a);
      b = root_of(b);
      if (a == b) return;
      const Bits follower = leads(a, b) ? b : a;
      if (atomic_replace(parents[follower], follower, a ^ b ^ follower) == follower) return;
    }
  }
};

struct Runs {
  Words words;
  const Bits* bits;
  // How many runs start before each word.
  Bits* firsts;

  struct Word {
    Bits bits;
    // Of the voxel before each.
    Bits previous;
    Bits first;

    VOXMILL_SHARED Bits starts() const { return bits & ~previous; }
    // The last that starts at or before this bit.
    VOXMILL_SHARED Bits run_at(int bit) const {
      return first + count_ones(starts() << static_cast<Bits>(word_bits - 1 - bit)) - 1;
    }
  };

  VOXMILL_SHARED Word at(Index word, Index x) const {
    const Bits own = bits[word];
    return {own, own << 1U | (x >= word_bits ? bits[word - 1] >> 31U : 0), firsts[word]};
  }
};

struct CountRuns {
  Runs runs;

  VOXMILL_SHARED void operator()(Index word) const {
    runs.firsts[word] = count_ones(runs.at(word, word % runs.words.per_row() * word_bits).starts());
  }
};

struct PlantRuns {
  Forest forest;

  VOXMILL_SHARED void operator()(Index run) const { forest.parents[run] = static_cast<Bits>(run); }
};

// Joins a word's runs with those that they touch in the rows before.
struct JoinRuns {
  Runs runs;
  Forest forest;
  // Along how many axes at once two voxels may differ, and whether z is one of them.
  int most_axes;
  bool crosses_planes;

  static Index voxels() { return word_bits; }
  VOXMILL_SHARED void operator()(Index word) const {
    const Point p = runs.words.start(word);
    const Runs::Word own = runs.at(word, p.x);
    if ((own.bits | own.previous) == 0) return;
    const Index height = runs.words.extent.y;
    const auto meet = [&](Index back, Index down) {
      const int axes = (back != 0 ? 1 : 0) + (down != 0 ? 1 : 0);
      if (axes > most_axes || p.z < back || p.y + down < 0 || p.y + down >= height) return;
      const Runs::Word other = runs.at(word + (down - back * height) * runs.words.per_row(), p.x);
      const Bits slanted = axes < most_axes ? ~0U : 0;
      // Two runs that touch do so where the later of them starts.
      Bits contacts = (own.starts() & (other.bits | (slanted & other.previous))) |
                      (other.starts() & (own.bits | (slanted & own.previous)));
      for (; contacts != 0; contacts &= contacts - 1) {
        const int bit = lowest_one(contacts);
        forest.join(own.run_at(bit), other.run_at(bit), [](Bits a, Bits b) { return a < b; });
      }
    };
    meet(0, -1);
    for (Index down = -1; down <= 1 && crosses_planes; ++down) meet(1, down);
  }
};

struct FindRoots {
  Forest forest;
  Bits* roots;

  VOXMILL_SHARED void operator()(Index run) const {
    roots[run] = forest.root_of(static_cast<Bits>(run));
  }
};

// Adds up each root's voxels, until there are `enough`. With `at_faces`, only those on the faces of
// the volume count, of which the axes in `faces` have some.
struct WeighRuns {
  Runs runs;
  const Bits* roots;
  Bits* sizes;
  Bits enough;
  bool at_faces = false;
  PerAxis<bool> faces{};

  static Index voxels() { return word_bits; }
  VOXMILL_SHARED void operator()(Index word) const {
    const Point p = runs.words.start(word);
    const Extent sides = runs.words.extent;
    const Runs::Word own = runs.at(word, p.x);
    Bits left = own.bits;
    const auto on_face = [&](int axis) {
      return faces[axis] && (p[axis] == 0 || p[axis] == sides[axis] - 1);
    };
    if (at_faces && !on_face(0) && !on_face(1)) {
      const Index last = sides.x - 1 - p.x;
      left &= faces.x
                  ? (p.x == 0 ? 1U : 0U) | (last < word_bits ? 1U << static_cast<Bits>(last) : 0U)
                  : 0U;
    }
    while (left != 0) {
      const int bit = lowest_one(left);
      const Bits rest = left & (left + (1U << static_cast<Bits>(bit)));
      Bits& size = sizes[roots[own.run_at(bit)]];
      if (atomic_load(size) < enough) atomic_add(size, static_cast<Bits>(count_ones(left ^ rest)));
      left = rest;
    }
  }
};

// Replaces the size of each root with 1 if it lies within the limits, and all else with 0.
struct ChooseRoots {
  const Bits* roots;
  Index count;
  Bits* sizes;
  Bits least;
  Bits most;

  VOXMILL_SHARED void operator()(Index run) const {
    const bool is_root = run < count && roots[run] == run;
    sizes[run] = is_root && sizes[run] >= least && sizes[run] <= most ? 1 : 0;
  }
};

// Replaces each run's root with that root's number, given how many chosen ones come before each.
struct NumberRuns {
  Bits* roots;
  const Bits* before;

  VOXMILL_SHARED void operator()(Index run) const {
    const Bits* own = before + roots[run];
    roots[run] = own[1] > own[0] ? own[1] : 0;
  }
};

// The number of each voxel's run, up to `most`.
struct PaintRuns {
  Runs runs;
  const Bits* numbers;
  Bits most;
  float elsewhere;
  Field target;

  Index calls() const { return round_up(runs.words.count(), word_bits); }
  static Index voxels() { return word_bits; }
  VOXMILL_SHARED float value(const Runs::Word& word, int bit) const {
    if ((word.bits >> static_cast<Bits>(bit) & 1U) == 0) return elsewhere;
    return static_cast<float>(smaller(numbers[word.run_at(bit)], most));
  }
  VOXMILL_SHARED void operator()(Index word) const {
    const bool exists = word < runs.words.count();
    const Point start = runs.words.start(exists ? word : 0);
    const Runs::Word own = runs.at(exists ? word : 0, start.x);
    float* values = &target[start];
    const auto length =
        exists ? static_cast<int>(smaller<Index>(target.extent.x - start.x, word_bits)) : 0;
#ifdef __CUDA_ARCH__
    // The warp writes each of its words together.
    const int lane = static_cast<int>(word % word_bits);
    float found[word_bits];
#pragma unroll
    for (int i = 0; i < word_bits; ++i) {
      found[i] = value({__shfl_sync(~0U, own.bits, i), __shfl_sync(~0U, own.previous, i),
                        __shfl_sync(~0U, own.first, i)},
                       lane);
    }
#pragma unroll
    for (int i = 0; i < word_bits; ++i) {
      auto* theirs =
          reinterpret_cast<float*>(__shfl_sync(~0U, reinterpret_cast<WideBits>(values), i));
      if (lane < __shfl_sync(~0U, length, i)) theirs[lane] = found[i];
    }
#else
    for (int i = 0; i < length; ++i) values[i] = elsewhere;
    for (Bits left = exists ? own.bits : 0; left != 0; left &= left - 1)
      values[lowest_one(left)] = value(own, lowest_one(left));
#endif
  }
};

}  // namespace voxmill::internal::kernels
