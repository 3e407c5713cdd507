#pragma once

#include "ops/operation.hpp"

namespace voxmill::internal::ops {

enum class Watch { none, raises_alarm };

// The runner of an operation that is one call of work(source, target). `work` owns what it needs.
template <class Work>
std::unique_ptr<Runner> single_step(Device& device, Extent output, Work work,
                                    Watch watch = Watch::none) {
  class SingleStep final : public Runner {
   public:
    SingleStep(Buffer buffer, Work step, Watch how)
        : output_(std::move(buffer)), work_(std::move(step)), watch_(how) {}
    Channels result() override { return {result_}; }
    bool raises_alarm() const override { return watch_ == Watch::raises_alarm; }

   private:
    void advance(Monitor&) override {
      result_ = target_or(output_);
      work_(item().field(), result_);
    }

    Buffer output_;
    Field result_;
    Work work_;
    Watch watch_;
  };
  return std::make_unique<SingleStep>(device.allocate(output), std::move(work), watch);
}

}  // namespace voxmill::internal::ops
