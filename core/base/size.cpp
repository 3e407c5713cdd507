#include "base/size.hpp"

#include <fmt/ranges.h>

#include <array>

#include "base/error.hpp"

namespace voxmill::internal::base {

Index checked_product(std::initializer_list<Index> factors) {
  Index product = 1;
  for (const Index factor : factors) {
    if (factor < 0 || __builtin_mul_overflow(product, factor, &product)) {
      throw Error("a size of {} is more than can be addressed",
                  fmt::join(factors.begin(), factors.end(), " x "));
    }
  }
  return product;
}

std::string to_string(Bytes bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes.count() < 1024) return fmt::format("{} B", bytes.count());
  double amount = static_cast<double>(bytes.count()) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units.at(unit));
}

}  // namespace voxmill::internal::base
