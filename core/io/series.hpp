#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/io.hpp"

// Files and folders that hold several images, of which --series chooses one.

namespace voxmill::internal::io {

// The index of the series to read. Throws, with the cause and the list, if the user has to choose.
std::size_t choose_series(const std::vector<std::string>& descriptions, std::string_view cause,
                          const ReadOptions& options);

struct Selection {
  std::vector<std::size_t> members;
  // How many there were to choose from.
  Index series = 1;

  template <class T>
  std::vector<T> of(const std::vector<T>& all) const {
    std::vector<T> chosen;
    chosen.reserve(members.size());
    for (const std::size_t member : members) chosen.push_back(all[member]);
    return chosen;
  }
};

// The same, where items with equal keys form a series. describe(first, count) gives its line in
// the list.
Selection select_series(const std::vector<std::string>& keys, std::string_view cause,
                        const ReadOptions& options,
                        const std::function<std::string(std::size_t, std::size_t)>& describe);

// "1 page", "2 pages"
std::string counted(std::size_t count, std::string_view noun);

}  // namespace voxmill::internal::io
