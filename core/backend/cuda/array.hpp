#pragma once

#include "backend/cuda/copy.hpp"
#include "backend/cuda/handles.hpp"
#include "backend/memory_ledger.hpp"
#include "backend/texture.hpp"

namespace voxmill::internal::backend::cuda {

// Owns a cudaMalloc3DArray of floats, with one channel or four.
class Array3D {
 public:
  Array3D(Extent extent, int channels, MemoryLedger& ledger);

  cudaArray_t get() const { return array_.get(); }

 private:
  MemoryLedger::Entry entry_;
  Handle<cudaArray_t, cudaFreeArray> array_;
};

// Reads an array in voxel coordinates, with clamped edges.
class TextureObject {
 public:
  TextureObject(const Array3D& array, cudaTextureFilterMode filter);
  TextureObject(const TextureObject&) = delete;
  TextureObject& operator=(const TextureObject&) = delete;
  ~TextureObject();

  cudaTextureObject_t get() const { return object_; }

 private:
  cudaTextureObject_t object_ = 0;
};

template <class T>
class CudaTexture final : public Texture<T> {
 public:
  CudaTexture(Extent extent, cudaStream_t stream, MemoryLedger& ledger)
      : Texture<T>(extent),
        stream_(stream),
        array_(extent, static_cast<int>(bytes_of<T> / bytes_of<float>), ledger) {}
  CudaTexture(const CudaTexture&) = delete;
  CudaTexture& operator=(const CudaTexture&) = delete;
  // Queued kernels may still be reading through the texture objects.
  ~CudaTexture() override { cudaStreamSynchronize(stream_); }

  void load(FieldOf<const T> field) override {
    copy_3d(field, array_.get(), this->extent(), bytes_of<T>, stream_);
  }

  TextureSampler<T> sampler() const override { return {{}, nearest_.get(), linear_.get()}; }

 private:
  cudaStream_t stream_;
  Array3D array_;
  TextureObject nearest_{array_, cudaFilterModePoint};
  TextureObject linear_{array_, cudaFilterModeLinear};
};

}  // namespace voxmill::internal::backend::cuda
