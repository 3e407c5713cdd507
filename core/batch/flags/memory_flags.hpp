#pragma once

#include <cmath>

#include "base/text.hpp"
#include "exec/plan.hpp"

namespace voxmill::internal::batch {

struct MemoryFlags {
  std::optional<std::string> memory;
  Tiling tiling = Tiling::exact;

  void parameters(auto& visit) {
    visit("memory", memory, "The most memory to take on the device, such as 8GiB",
          otherwise("what is free"));
    visit("tiling", tiling,
          "For what does not fit: exact gives the whole-volume result, and independent is a faster "
          "approximation");
  }

  std::optional<Bytes> limit() const {
    if (!memory) return std::nullopt;
    const std::string text = to_lower(trim(*memory));
    const std::size_t split = std::min(text.find_first_of("kmgt"), text.size());
    const std::string_view unit = std::string_view(text).substr(split);
    double bytes = parse_real(text.substr(0, split)).value_or(0);
    // As in Slurm, a bare letter is a power of 1024.
    const bool known =
        unit.size() == 1 || (!unit.empty() && (unit.substr(1) == "b" || unit.substr(1) == "ib"));
    for (std::size_t power = 0; known && power <= std::string_view("kmgt").find(unit[0]); ++power)
      bytes *= unit.size() == 2 ? 1000 : 1024;
    if (!known || std::isnan(bytes) || bytes < 1 || bytes >= 1e17)
      throw UsageError("--memory must be an amount such as 8GiB or 500MB, not '{}'", *memory);
    return Bytes(static_cast<Index>(bytes));
  }
};

}  // namespace voxmill::internal::batch
