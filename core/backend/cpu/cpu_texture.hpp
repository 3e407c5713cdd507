#pragma once

#include <algorithm>

#include "backend/buffer.hpp"
#include "backend/texture.hpp"
#include "base/parallel.hpp"

namespace voxmill::internal::backend::cpu {

template <class T>
class CpuTexture final : public Texture<T> {
 public:
  explicit CpuTexture(PitchedBuffer<T> texels)
      : Texture<T>(texels.extent()), texels_(std::move(texels)) {}

  void load(FieldOf<const T> field) override {
    const Extent extent = texels_.extent();
    parallel_for(extent.rows(), grain_for(extent.x), [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        const Index z = row / extent.y;
        const Index y = row % extent.y;
        std::copy_n(field.row(z, y), extent.x, texels_.field().row(z, y));
      }
    });
  }

  TextureSampler<T> sampler() const override { return {{texels_}}; }

 private:
  PitchedBuffer<T> texels_;
};

}  // namespace voxmill::internal::backend::cpu
