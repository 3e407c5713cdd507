#pragma once

#include "kernels/boundary.hpp"
#include "kernels/field.hpp"

namespace voxmill::internal::kernels {

// How a filter makes one value of a window.
enum class Gathering {
  sum,      // of separable terms, each a weighted sum
  length,   // the root of the sum of those terms' squares
  minimum,  // of one term's taps, whatever their weights
  maximum,
  dense,  // a weighted sum that is not separable
  median,
};

constexpr bool is_extreme(Gathering kind) {
  return kind == Gathering::minimum || kind == Gathering::maximum;
}

inline constexpr int most_marched = 343;
inline constexpr int widest_plane_march = 17;

// The argument of a kernel that slides a window along z.
struct March {
  ConstField source;
  Field target;
  Boundary boundary;
  // Of each thread.
  int steps;
  unsigned first_block;
  int* alarm;
  // A dense filter's with x fastest, or else as PlaneMarch::weights_of says.
  float weights[most_marched];
};

// All that plane_march.cuh is compiled for.
struct PlaneMarch {
  struct Taps {
    int first = 0;
    int count = 0;
  };
  static constexpr int queued_planes = 3;

  Gathering kind;
  // The different lines of weights along z, y and x, and those of which each term is the product.
  Taps lines[3][3];
  int term_count;
  int terms[3][3];
  // The voxels of a thread.
  int rows;
  int columns;
  int threads = 256;

  static constexpr int weights_of(int axis, int line) {
    return (3 * axis + line) * widest_plane_march;
  }
  constexpr int line_count(int axis) const {
    int count = 0;
    while (count < 3 && lines[axis][count].count > 0) ++count;
    return count;
  }
  // The window that holds all lines.
  constexpr int first(int axis) const {
    int least = 0;
    for (const Taps& line : lines[axis]) least = line.first < least ? line.first : least;
    return least;
  }
  constexpr int side(int axis) const {
    int end = 1;
    for (const Taps& line : lines[axis])
      end = line.first + line.count > end ? line.first + line.count : end;
    return end - first(axis);
  }
  constexpr int tile_width() const { return columns == 1 ? 32 : 64; }
  constexpr int tile_height() const { return threads * rows * columns / tile_width(); }
  // A plane of the tile is loaded with its halo, in whole quads.
  constexpr int margin() const { return (3 - first(2)) / 4 * 4; }
  constexpr int loaded_width() const {
    return margin() + (tile_width() + first(2) + side(2) + 2) / 4 * 4;
  }
  constexpr int loaded_height() const { return tile_height() + side(1) - 1; }
  constexpr int shared_floats() const {
    return loaded_height() * (queued_planes * loaded_width() +
                              (kind == Gathering::dense ? 0 : line_count(2) * tile_width()));
  }
};

}  // namespace voxmill::internal::kernels
