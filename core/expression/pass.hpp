#pragma once

#include "backend/convolver.hpp"
#include "backend/device.hpp"
#include "base/monitor.hpp"
#include "expression/plan.hpp"
#include "kernels/frame.hpp"

namespace voxmill::internal::expression {

// What one run of a pass works on.
struct PassCall {
  Frame frame{};
  std::vector<const float*> reads;
  std::vector<float*> writes;
  std::vector<RandomKey> keys;
  std::vector<float> uniforms;
};

// A pass made ready for one device and extent.
class CompiledPass {
 public:
  virtual ~CompiledPass() = default;

  // How many columns of partial totals it fills.
  virtual Index parts() const { return 1; }
  // Whether it can run with no wait for a compiler.
  virtual bool ready() const { return true; }
  virtual void wait(const Monitor& /*monitor*/) const {}
  // With a call for each step that it takes.
  virtual void run(std::span<const PassCall> calls) = 0;
};

// How a pass runs inside the FFT before it.
struct Linking {
  Convolver& convolver;
  // The read that is the convolution's result.
  std::size_t convolved = 0;
  // The write that the convolver then holds as if it had loaded it, and whether it is stored too.
  std::optional<std::size_t> passed_on{};
  bool stores_passed_on = true;
};

std::unique_ptr<CompiledPass> compile_for_cpu(const Pass& pass, Extent extent);
std::unique_ptr<CompiledPass> compile_for_gpu(Device& device, const Stage& stage, Extent extent);
// For a plan that suits double steps. Null if this GPU does not.
std::unique_ptr<CompiledPass> compile_double_step(Device& device, const Plan& plan, Extent extent);
// Running it is the convolver's `relink`. Null if that cannot take it.
std::unique_ptr<CompiledPass> compile_as_link(const Stage& stage, Extent extent,
                                              const Linking& linking);

}  // namespace voxmill::internal::expression
