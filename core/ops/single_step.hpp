#pragma once

#include "ops/declaration.hpp"

namespace voxmill::internal::ops {

enum class Watch { none, raises_alarm };

// The runner of an operation that is one call of work(source, target), where the source is the
// item or just its first field. `work` owns what it needs. If it also takes the monitor, it gives
// the settings that it chose.
template <class Work>
std::unique_ptr<Runner> single_step(Device& device, Extent output, Work work,
                                    Watch watch = Watch::none) {
  class SingleStep final : public Runner {
   public:
    SingleStep(Device& on, Extent extent, Work step, Watch how)
        : device_(on), extent_(extent), work_(std::move(step)), watch_(how) {}
    Channels result() override { return {result_}; }
    Row chosen() const override { return chosen_; }
    bool raises_alarm() const override { return watch_ == Watch::raises_alarm; }

   private:
    void begin(Monitor&) override {
      if (item().targets.empty() && !output_) output_ = device_.allocate(extent_);
      result_ = item().targets.empty() ? output_.field() : item().targets[0];
    }
    void advance([[maybe_unused]] Monitor& monitor) override {
      if constexpr (std::is_invocable_v<Work, const Item&, Field, Monitor&>) {
        chosen_ = work_(item(), result_, monitor);
      } else if constexpr (std::is_invocable_v<Work, const Item&, Field>) {
        work_(item(), result_);
      } else {
        work_(item().field(), result_);
      }
    }

    Device& device_;
    Extent extent_;
    Buffer output_;
    Field result_;
    Work work_;
    Watch watch_;
    Row chosen_;
  };
  return std::make_unique<SingleStep>(device, output, std::move(work), watch);
}

}  // namespace voxmill::internal::ops
