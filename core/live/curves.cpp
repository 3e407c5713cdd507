#include "live/curves.hpp"

#include <algorithm>
#include <cmath>

namespace voxmill::internal::live {
namespace {

constexpr std::size_t most_points = 4096;

}  // namespace

void Curves::add(Index iteration, const Row& row) {
  keep_only(std::ranges::lower_bound(iterations, static_cast<double>(iteration)) -
            iterations.begin());
  const std::size_t count = iterations.size();
  if (count > 1 && iterations[count - 1] - iterations[count - 2] < static_cast<double>(stride_))
    keep_only(count - 1);
  if (iterations.size() == most_points) thin_out();

  std::vector<Curve> before = std::exchange(all, {});
  for (const auto& [name, cell] : row) {
    const auto known = std::ranges::find(before, name, &Curve::name);
    all.push_back(known != before.end() ? std::move(*known)
                                        : Curve{name, std::vector<double>(iterations.size(), NAN)});
    all.back().values.push_back(std::get<double>(cell));
  }
  iterations.push_back(static_cast<double>(iteration));
}

void Curves::keep_only(std::size_t points) {
  iterations.resize(points);
  for (Curve& curve : all) curve.values.resize(points);
}

void Curves::thin_out() {
  for (std::size_t i = 0; i < most_points / 2; ++i) {
    iterations[i] = iterations[2 * i];
    for (Curve& curve : all) curve.values[i] = curve.values[2 * i];
  }
  keep_only(most_points / 2);
  stride_ *= 2;
}

Table Curves::table() const {
  Table table;
  for (std::size_t i = 0; i < iterations.size(); ++i) {
    Row row{{"iteration", static_cast<Index>(iterations[i])}};
    for (const Curve& curve : all) row.emplace_back(curve.name, curve.values[i]);
    table.add(row);
  }
  return table;
}

}  // namespace voxmill::internal::live
