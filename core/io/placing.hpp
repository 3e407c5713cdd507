#pragma once

#include "io/format.hpp"

// Planes, or whole files, that each say where they belong.

namespace voxmill::internal::io {

// Along t, c and z. Any numbers will do, as only their order counts.
using Place = std::array<double, 3>;

struct Placing {
  std::array<Index, 3> counts;
  // The planes' indices, with z changing fastest and t slowest.
  std::vector<std::size_t> order;
};

// Throws unless they fill a grid. A last time point that is incomplete is left out, with a warning.
Placing place_on_grid(const std::vector<Place>& places, const Input& input);

// Files that belong together, by the words and numbers in their names.
struct FileSeries {
  std::vector<std::size_t> members;
  // Where the names say what their numbers are. `members` is then in its order.
  std::optional<std::array<Index, 3>> counts;
  Index series = 1;
};

// `kinds` describe what each file holds. Names may speak only of the `free_axes`, letters of "tcz".
FileSeries arrange_files(const std::vector<std::filesystem::path>& files,
                         const std::vector<std::string>& kinds, std::string_view free_axes,
                         const Input& input);

}  // namespace voxmill::internal::io
