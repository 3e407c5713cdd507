#pragma once

#include "ops/operation.hpp"

namespace voxmill::internal {

// The runner of an operation that is one call of work(source, target). `work` owns what it needs.
template <class Work>
std::unique_ptr<Runner> single_step(Device& device, Extent output, Work work) {
  class SingleStep final : public Runner {
   public:
    SingleStep(Buffer buffer, Work step) : output_(std::move(buffer)), work_(std::move(step)) {}
    Channels result() override { return {result_}; }

   private:
    void advance(Monitor&) override {
      result_ = target_or(output_);
      work_(item().field(), result_);
    }

    Buffer output_;
    Field result_;
    Work work_;
  };
  return std::make_unique<SingleStep>(device.allocate(output), std::move(work));
}

}  // namespace voxmill::internal
