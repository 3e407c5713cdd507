#pragma once

#include "kernels/sampler.hpp"

namespace voxmill::internal::backend {

// A copy of a field, laid out for sampling: a 3D array with texture objects on a GPU.
// T is float or Texel4. Rules read it through its sampler.
template <class T>
class Texture {
 public:
  explicit Texture(Extent extent) : extent_(extent) {}
  virtual ~Texture() = default;

  Extent extent() const { return extent_; }
  // A copy within the device, from a field of the same extent.
  virtual void load(FieldOf<const T> field) = 0;
  virtual TextureSampler<T> sampler() const = 0;

 private:
  Extent extent_;
};

}  // namespace voxmill::internal::backend
