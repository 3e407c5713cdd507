#include "backend/median_networks.hpp"

#include <fmt/ranges.h>

#include <set>
#include <vector>

namespace voxmill::internal::backend {
namespace {

// Batcher's odd-even merging, written out.
class Network {
 public:
  static std::string sorting(Index count) {
    Network network;
    const Run result = network.sorted(run_of('a', count));
    return network.function(fmt::format("sorted(const Values<float, {}>& a)", count), result);
  }
  static std::string merging(Index first, Index second) {
    Network network;
    const Run result = network.merged(run_of('a', first), run_of('b', second));
    return network.function(
        fmt::format("merged(const Values<float, {}>& a, const Values<float, {}>& b)", first,
                    second),
        result);
  }

 private:
  using Run = std::vector<std::string>;

  static Run run_of(char name, Index count) {
    Run run;
    while (std::ssize(run) < count) run.push_back(fmt::format("{}.at[{}]", name, run.size()));
    return run;
  }
  static Run every_second(const Run& run, std::size_t first) {
    Run part;
    for (std::size_t i = first; i < run.size(); i += 2) part.push_back(run[i]);
    return part;
  }

  void append_in_order(Run& run, const std::string& a, const std::string& b) {
    for (const char* pick : {"fminf", "fmaxf"}) {
      run.push_back(fmt::format("v{}", lines_.size()));
      lines_.push_back(fmt::format("const float {} = {}({}, {});\n", run.back(), pick, a, b));
    }
  }

  // NOLINTBEGIN(misc-no-recursion): each level halves the runs
  Run merged(const Run& a, const Run& b) {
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
  Run sorted(const Run& run) {
    if (run.size() == 1) return run;
    const auto middle = run.begin() + std::ssize(run) / 2;
    const Run low = sorted({run.begin(), middle});
    return merged(low, sorted({middle, run.end()}));
  }
  // NOLINTEND(misc-no-recursion)

  std::string function(const std::string& signature, const Run& result) const {
    return fmt::format("__forceinline__ Values<float, {}> {} {{\n{}return {{{{{}}}}};\n}}\n",
                       result.size(), signature, fmt::join(lines_, ""), fmt::join(result, ", "));
  }

  std::vector<std::string> lines_;
};

}  // namespace

std::string median_networks(Index depth, Index slab) {
  std::string text = Network::sorting(slab) + Network::merging(slab, slab);
  for (std::set<Index> left{depth / 2}; *left.rbegin() > 1;) {
    const Index pairs = left.extract(*left.rbegin()).value();
    text += Network::merging(2 * slab * (pairs / 2), 2 * slab * (pairs - pairs / 2));
    left.insert({pairs / 2, pairs - pairs / 2});
  }
  return text;
}

}  // namespace voxmill::internal::backend
