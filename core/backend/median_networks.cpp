#include "backend/median_networks.hpp"

#include <fmt/ranges.h>

#include <set>

#include "backend/sorting_network.hpp"

namespace voxmill::internal::backend {
namespace {

// A function that sorts `first` values, or merges them with `second` more.
std::string function_for(Index first, Index second = 0) {
  SortingNetwork network;
  const SortingNetwork::Run a = network.inputs(first);
  const SortingNetwork::Run b = network.inputs(second);
  const SortingNetwork::Run result = second == 0 ? network.sorted(a) : network.merged(a, b);
  std::string text =
      fmt::format("__forceinline__ Values<float, {}> {}(const Values<float, {}>& a{}) {{\n",
                  first + second, second == 0 ? "sorted" : "merged", first,
                  second == 0 ? "" : fmt::format(", const Values<float, {}>& b", second));
  for (Index i = 0; i < first + second; ++i)
    text += fmt::format("const float v{} = {}.at[{}];\n", i, i < first ? 'a' : 'b',
                        i < first ? i : i - first);
  for (const auto [one, other, lesser, greater] : network.comparisons()) {
    text += fmt::format("const float v{2} = fminf(v{0}, v{1}), v{3} = fmaxf(v{0}, v{1});\n", one,
                        other, lesser, greater);
  }
  return fmt::format("{}return {{{{v{}}}}};\n}}\n", text, fmt::join(result, ", v"));
}

}  // namespace

std::string median_networks(Index depth, Index slab) {
  std::string text = function_for(slab) + function_for(slab, slab);
  for (std::set<Index> left{depth / 2}; *left.rbegin() > 1;) {
    const Index pairs = left.extract(*left.rbegin()).value();
    text += function_for(2 * slab * (pairs / 2), 2 * slab * (pairs - pairs / 2));
    left.insert({pairs / 2, pairs - pairs / 2});
  }
  return text;
}

}  // namespace voxmill::internal::backend
