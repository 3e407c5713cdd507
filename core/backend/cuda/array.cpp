#include "backend/cuda/array.hpp"

namespace voxmill::internal::backend::cuda {

Array3D::Array3D(Extent extent, int channels, MemoryLedger& ledger) {
  const Bytes size = bytes_of<float> * channels * extent.count();
  entry_ = ledger.record(size);
  const int others = channels == 4 ? 32 : 0;
  const cudaChannelFormatDesc format{32, others, others, others, cudaChannelFormatKindFloat};
  const cudaExtent elements{static_cast<std::size_t>(extent.x), static_cast<std::size_t>(extent.y),
                            static_cast<std::size_t>(extent.z)};
  cudaArray_t array = nullptr;
  check_allocation(cudaMalloc3DArray(&array, &format, elements, cudaArrayDefault), size);
  array_.reset(array);
}

TextureObject::TextureObject(const Array3D& array, cudaTextureFilterMode filter) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array.get();
  cudaTextureDesc sampling{};
  for (auto& mode : sampling.addressMode) mode = cudaAddressModeClamp;
  sampling.filterMode = filter;
  sampling.readMode = cudaReadModeElementType;
  check(cudaCreateTextureObject(&object_, &resource, &sampling, nullptr), "creating a texture");
}

TextureObject::~TextureObject() { cudaDestroyTextureObject(object_); }

}  // namespace voxmill::internal::backend::cuda
