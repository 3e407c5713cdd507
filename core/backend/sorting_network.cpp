#include "backend/sorting_network.hpp"

#include <array>

namespace voxmill::internal::backend {
namespace {

SortingNetwork::Run every_second(const SortingNetwork::Run& run, std::size_t first) {
  SortingNetwork::Run part;
  for (std::size_t i = first; i < run.size(); i += 2) part.push_back(run[i]);
  return part;
}

}  // namespace

SortingNetwork::Run SortingNetwork::inputs(Index count) {
  Run run;
  while (std::ssize(run) < count) run.push_back(value_count_++);
  return run;
}

void SortingNetwork::append_in_order(Run& run, int a, int b) {
  comparisons_.push_back({a, b, value_count_, value_count_ + 1});
  run.push_back(value_count_++);
  run.push_back(value_count_++);
}

// NOLINTBEGIN(misc-no-recursion): each level halves the runs
SortingNetwork::Run SortingNetwork::merged(const Run& a, const Run& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  Run all;
  if (a.size() + b.size() == 2) {
    append_in_order(all, a[0], b[0]);
    return all;
  }
  const Run evens = merged(every_second(a, 0), every_second(b, 0));
  const Run odds = merged(every_second(a, 1), every_second(b, 1));
  all.push_back(evens[0]);
  for (std::size_t i = 0; i < (a.size() + b.size() - 1) / 2; ++i)
    append_in_order(all, odds[i], evens[i + 1]);
  if (evens.size() != odds.size() + 1)
    all.push_back((evens.size() == odds.size() ? odds : evens).back());
  return all;
}

SortingNetwork::Run SortingNetwork::sorted(const Run& run) {
  if (run.size() < 2) return run.empty() ? Run() : Run{run[0]};
  std::array<Run, 2> halves;
  for (std::size_t i = 0; i < run.size(); ++i)
    halves.at(i < run.size() / 2 ? 0 : 1).push_back(run[i]);
  const Run low = sorted(halves[0]);
  return merged(low, sorted(halves[1]));
}
// NOLINTEND(misc-no-recursion)

}  // namespace voxmill::internal::backend
