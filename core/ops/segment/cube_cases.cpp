#include "ops/segment/cube_cases.hpp"

#include <algorithm>
#include <bit>
#include <map>

// How a surface crosses a face depends on that face's corners alone, so neighbouring cells agree
// and leave no hole. The crossings of a cell's six faces join up into loops, which are cut into
// fans.

namespace voxmill::internal::ops {
namespace {

unsigned edge_between(unsigned a, unsigned b) {
  return 8 * (2 - static_cast<unsigned>(std::countr_zero(a ^ b))) + (a & b);
}

// For each edge that is crossed, the next one round its loop.
std::map<unsigned, unsigned> crossings_of(unsigned inside) {
  std::map<unsigned, unsigned> next;
  for (unsigned face = 0; face < 6; ++face) {
    const unsigned across = face / 2;
    const unsigned base = face % 2 << across;
    const unsigned u = 1U << (across + 1 + face % 2) % 3;
    const unsigned v = 1U << (across + 2 - face % 2) % 3;
    // Clockwise, seen from outside the cell.
    const std::array ring{base, base + u, base + u + v, base + v};
    const auto is_inside = [&](unsigned i) { return (inside >> ring.at(i % 4) & 1U) != 0; };
    const auto edge_after = [&](unsigned i) {
      return edge_between(ring.at(i % 4), ring.at((i + 1) % 4));
    };
    for (unsigned before = 0; before < 4; ++before) {
      if (is_inside(before) || !is_inside(before + 1)) continue;
      unsigned last = before + 1;
      while (is_inside(last + 1)) ++last;
      next[edge_after(last)] = edge_after(before);
    }
  }
  return next;
}

bool share_a_face(unsigned a, unsigned b) {
  const unsigned varying = 4U >> a / 8 | 4U >> b / 8 | (a % 8 ^ b % 8);
  return varying != 7;
}

CubeCase case_of(unsigned inside) {
  CubeCase found{};
  for (auto next = crossings_of(inside); !next.empty();) {
    std::vector<unsigned> loop;
    for (unsigned edge = next.begin()->first; next.contains(edge);
         edge = next.extract(edge).mapped())
      loop.push_back(edge);
    // A cut that lay in a face could be the neighbour's too, and four triangles would meet there.
    const auto cuts_a_face = [&] {
      return std::any_of(loop.begin() + 2, loop.end() - 1,
                         [&](unsigned edge) { return share_a_face(loop[0], edge); });
    };
    for (std::size_t turns = 0; turns < loop.size() && cuts_a_face(); ++turns)
      std::ranges::rotate(loop, loop.begin() + 1);
    for (std::size_t i = 2; i < loop.size(); ++i)
      std::ranges::copy(std::array{loop[0], loop[i - 1], loop[i]}, found.edges[found.count++]);
  }
  return found;
}

}  // namespace

std::vector<CubeCase> cube_cases() {
  std::vector<CubeCase> all(256);
  for (unsigned inside = 0; inside < all.size(); ++inside) all[inside] = case_of(inside);
  return all;
}

}  // namespace voxmill::internal::ops
