#pragma once

#include "kernels/objects.hpp"

// Marching cubes, round a level or round each label. The volume is bordered with background, so
// every surface is closed. Cell (0, 0, 0) has voxel (0, 0, 0) as its highest corner.

namespace voxmill::internal::kernels {

// Corner i of a cell lies at bit 2 of i in z, bit 1 in y and bit 0 in x. An edge is 8 times its
// axis, plus its lower corner.
struct CubeCase {
  static constexpr int most = 5;

  unsigned char count;
  unsigned char edges[most][3];
};

// The edges that start at the lowest corners of 32 cells in a row, and have a vertex. One between
// two objects has a vertex for each.
struct Crossings {
  Bits of_lower[3];
  Bits of_upper[3];
};

struct Cubes {
  static constexpr int per_word = 32;

  LabelField labels;
  bool has_level;
  float level;
  const CubeCase* cases;
  Crossings* crossings;
  // For each word: how many it has, and then how many come before it.
  Bits* vertex_counts;
  Bits* triangle_counts;

  static constexpr Extent words_for(Extent extent) {
    return {extent.z + 1, extent.y + 1, divide_up(extent.x + 1, per_word)};
  }
  VOXMILL_SHARED Extent words() const { return words_for(labels.words[0].extent); }
  VOXMILL_SHARED Point first_cell(Index word) const {
    const Extent sides = words();
    return {word / sides.x / sides.y, word / sides.x % sides.y, word % sides.x * per_word};
  }
  static VOXMILL_SHARED Point corner_of(Point cell, unsigned corner) {
    return cell + Point{corner >> 2U & 1U, corner >> 1U & 1U, corner & 1U};
  }
  VOXMILL_SHARED bool is_voxel(Point corner) const {
    const Extent extent = labels.words[0].extent;
    return corner.z > 0 && corner.y > 0 && corner.x > 0 && corner.z <= extent.z &&
           corner.y <= extent.y && corner.x <= extent.x;
  }
  VOXMILL_SHARED float value(Point corner) const {
    return labels.words[0][corner - Point{1, 1, 1}];
  }
  VOXMILL_SHARED WideBits object(Point corner) const {
    if (!is_voxel(corner)) return 0;
    if (has_level) return value(corner) >= level ? 1 : 0;
    return labels[corner - Point{1, 1, 1}];
  }

  // Calls visit(x, objects at the corners) for the cells of a word that a surface passes through.
  template <class Visit>
  VOXMILL_SHARED void for_each_cut_cell(Point first, const Visit& visit) const {
    WideBits objects[8];
    VOXMILL_UNROLLED
    for (unsigned i = 0; i < 8; i += 2) objects[i + 1] = object(corner_of(first, i));
    const auto count =
        static_cast<int>(smaller<Index>(per_word, labels.words[0].extent.x + 1 - first.x));
    for (int x = 0; x < count; ++x) {
      bool is_cut = false;
      VOXMILL_UNROLLED
      for (unsigned i = 0; i < 8; i += 2) {
        objects[i] = objects[i + 1];
        objects[i + 1] = object(corner_of(first + Point{0, 0, x}, i + 1));
        is_cut = is_cut || objects[i] != objects[0] || objects[i + 1] != objects[0];
      }
      if (is_cut) visit(x, objects);
    }
  }

  // Calls visit(corners) for each object in a cell, with a bit for each corner that is its own.
  template <class Visit>
  static VOXMILL_SHARED void for_each_object(const WideBits (&objects)[8], const Visit& visit) {
    unsigned seen = 0;
    VOXMILL_UNROLLED
    for (unsigned i = 0; i < 8; ++i) {
      if (objects[i] == 0 || (seen >> i & 1U) != 0) continue;
      unsigned corners = 0;
      VOXMILL_UNROLLED
      for (unsigned j = 0; j < 8; ++j) corners |= (objects[j] == objects[i] ? 1U : 0U) << j;
      seen |= corners;
      visit(corners);
    }
  }

  // Within a word, vertices are in the order of Crossings' bits.
  VOXMILL_SHARED Bits vertex_at(Point corner, int axis, bool of_upper) const {
    const Extent sides = words();
    const Index word = (corner.z * sides.y + corner.y) * sides.x + corner.x / per_word;
    const Bits before = (1U << static_cast<Bits>(corner.x % per_word)) - 1;
    const int own = axis + (of_upper ? 3 : 0);
    Bits number = vertex_counts[word];
    for (int i = 0; i <= own; ++i) {
      const Bits bits = i < 3 ? crossings[word].of_lower[i] : crossings[word].of_upper[i - 3];
      number += count_ones(i < own ? bits : bits & before);
    }
    return number;
  }
};

struct CountCubes {
  Cubes cubes;
  Bits* has_flawed_label;

  static Index voxels() { return Index{4} * Cubes::per_word; }
  VOXMILL_SHARED void operator()(Index word) const {
    Crossings found{};
    Bits vertices = 0;
    Bits triangles = 0;
    cubes.for_each_cut_cell(cubes.first_cell(word), [&](int x, const WideBits(&objects)[8]) {
      if (objects[0] == LabelField::flawed) atomic_store(*has_flawed_label, 1U);
      VOXMILL_UNROLLED
      for (unsigned axis = 0; axis < 3; ++axis) {
        const WideBits upper = objects[4U >> axis];
        if (upper == objects[0]) continue;
        found.of_lower[axis] |= (objects[0] != 0 ? 1U : 0U) << static_cast<Bits>(x);
        found.of_upper[axis] |= (upper != 0 ? 1U : 0U) << static_cast<Bits>(x);
        vertices += (objects[0] != 0 ? 1 : 0) + (upper != 0 ? 1 : 0);
      }
      Cubes::for_each_object(objects,
                             [&](unsigned corners) { triangles += cubes.cases[corners].count; });
    });
    cubes.crossings[word] = found;
    cubes.vertex_counts[word] = vertices;
    cubes.triangle_counts[word] = triangles;
  }
};

// Writes one batch: the vertices and the triangles from `first` on, as far as there is `room`.
struct EmitCubes {
  Cubes cubes;
  // Rows x, y and z of the map from a voxel's z, y, x and 1.
  double to_world[3][4];
  bool mirrors;
  float* vertices;
  WideBits* vertex_labels;  // null for a level
  Bits* triangles;
  Index room;
  Index first = 0;

  static Index voxels() { return Cubes::per_word; }

  VOXMILL_SHARED void add_vertex(Point lower, int axis, bool of_upper, Index number) const {
    if (number < 0 || number >= room) return;
    const Point upper = Cubes::corner_of(lower, 4U >> static_cast<unsigned>(axis));
    float part = 0.5F;
    if (cubes.has_level && cubes.is_voxel(lower) && cubes.is_voxel(upper)) {
      const float exact =
          (cubes.level - cubes.value(lower)) / (cubes.value(upper) - cubes.value(lower));
      // Vertices in one place would be merged by a reader of STL.
      if (is_finite(exact)) part = clamped(exact, 0.002F, 0.998F);
    }
    VOXMILL_UNROLLED
    for (int row = 0; row < 3; ++row) {
      double sum = to_world[row][3] + to_world[row][axis] * part;
      VOXMILL_UNROLLED
      for (int k = 0; k < 3; ++k) sum += to_world[row][k] * static_cast<double>(lower[k] - 1);
      vertices[3 * number + row] = static_cast<float>(sum);
    }
    if (vertex_labels != nullptr) vertex_labels[number] = cubes.object(of_upper ? upper : lower);
  }

  // Both lists of counts have an entry past the last word.
  VOXMILL_SHARED void operator()(Index word) const {
    const auto is_in_batch = [&](const Bits* counts) {
      return larger<Index>(counts[word], first) < smaller<Index>(counts[word + 1], first + room);
    };
    if (is_in_batch(cubes.vertex_counts)) add_vertices(word);
    if (is_in_batch(cubes.triangle_counts)) add_triangles(word);
  }

  VOXMILL_SHARED void add_vertices(Index word) const {
    const Crossings& own = cubes.crossings[word];
    const Point start = cubes.first_cell(word);
    Index number = cubes.vertex_counts[word] - first;
    for (int i = 0; i < 6; ++i) {
      for (Bits bits = i < 3 ? own.of_lower[i] : own.of_upper[i - 3]; bits != 0; bits &= bits - 1)
        add_vertex(start + Point{0, 0, lowest_one(bits)}, i % 3, i >= 3, number++);
    }
  }

  VOXMILL_SHARED void add_triangles(Index word) const {
    const Point start = cubes.first_cell(word);
    Index place = 3 * (cubes.triangle_counts[word] - first);
    cubes.for_each_cut_cell(start, [&](int x, const WideBits(&objects)[8]) {
      Cubes::for_each_object(objects, [&](unsigned corners) {
        const CubeCase& own = cubes.cases[corners];
        VOXMILL_ROLLED
        for (int i = 0; i < 3 * own.count; ++i, ++place) {
          if (place < 0 || place >= 3 * room) continue;
          const unsigned edge = own.edges[i / 3][mirrors ? 2 - i % 3 : i % 3];
          triangles[place] =
              cubes.vertex_at(Cubes::corner_of(start + Point{0, 0, x}, edge % 8),
                              static_cast<int>(edge / 8), (corners >> edge % 8 & 1U) == 0);
        }
      });
    });
  }
};

}  // namespace voxmill::internal::kernels
