#pragma once

#include "backend/convolver.hpp"
#include "ops/convolution/evaluation.hpp"

namespace voxmill::internal::ops {

// Lets convolutions on one grid share its buffers and plans.
class Convolvers {
 public:
  explicit Convolvers(Device& device) : device_(device) {}

  Device& device() const { return device_; }
  Convolver& on(const ConvolutionGrid& grid);

 private:
  Device& device_;
  std::vector<std::unique_ptr<Convolver>> made_;
};

// A convolution, made ready for one extent and one size of kernel.
class Convolution {
 public:
  virtual ~Convolution() = default;

  virtual void load(ConstStridedView kernel) = 0;
  virtual void apply(ConstField source, Field target) = 0;
  // As Runner has it, once a kernel is loaded.
  virtual bool raises_alarm() const { return false; }
  // Null unless it goes by FFT, with a kernel that needs no scaling. Then `filter` is the middle of
  // that convolver's chain.
  virtual Convolver* convolver() const { return nullptr; }
  virtual void filter() {}
};

struct ConvolutionJob {
  Extent extent;
  const Volume& kernel;
  Boundary boundary;
  Evaluation evaluation = Evaluation::automatic;

  // It must not outlive the convolvers.
  std::unique_ptr<Convolution> prepare(Convolvers& convolvers) const;
  // The memory that it takes.
  Bytes scratch_on(DeviceKind device) const;

 private:
  Evaluation chosen_for(DeviceKind device) const;
};

}  // namespace voxmill::internal::ops
