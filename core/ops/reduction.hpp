#pragma once

#include <utility>

#include "ops/declaration.hpp"

namespace voxmill::internal::ops {

// The runner of an operation that reduces. tally(item) sums up the core of one tile, in a type
// with `merge`, and conclude(total) makes the table or transform of a channel from all of them.
template <class Tally, class Conclude>
std::unique_ptr<Runner> reduction(Tally tally, Conclude conclude) {
  class Reduction final : public Runner {
   public:
    Reduction(Tally each, Conclude last) : tally_(std::move(each)), conclude_(std::move(last)) {}
    Channels result() override { return {}; }
    std::vector<Value> take_values() override { return {conclude_(std::exchange(total_, {}))}; }

   private:
    void advance(Monitor&) override { total_.merge(tally_(item())); }

    Tally tally_;
    Conclude conclude_;
    std::invoke_result_t<Tally, const Item&> total_{};
  };
  return std::make_unique<Reduction>(std::move(tally), std::move(conclude));
}

}  // namespace voxmill::internal::ops
