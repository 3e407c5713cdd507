#include "backend/cuda/copy.hpp"

#include "backend/cuda/check.hpp"

namespace voxmill::internal::cuda {
namespace {

std::size_t as_size(Index value) { return static_cast<std::size_t>(value); }

void describe(const CopyEnd& end, Bytes element, cudaArray_t& array, cudaPitchedPtr& pointer,
              cudaPos& position) {
  position = {as_size(end.corner.x), as_size(end.corner.y), as_size(end.corner.z)};
  if (const auto* linear = std::get_if<LinearMemory>(&end.memory)) {
    pointer = {linear->data, linear->pitch.as_size_t(), linear->pitch.as_size_t(),
               as_size(linear->rows_per_plane)};
    position.x *= element.as_size_t();
  } else {
    array = std::get<cudaArray_t>(end.memory);
  }
}

}  // namespace

cudaMemcpy3DParms copy_parameters(const CopyEnd& source, const CopyEnd& target, Extent extent,
                                  Bytes element) {
  cudaMemcpy3DParms parameters{};
  describe(source, element, parameters.srcArray, parameters.srcPtr, parameters.srcPos);
  describe(target, element, parameters.dstArray, parameters.dstPtr, parameters.dstPos);
  const bool counts_elements = parameters.srcArray != nullptr || parameters.dstArray != nullptr;
  const std::size_t width = counts_elements ? as_size(extent.x) : (element * extent.x).as_size_t();
  parameters.extent = {width, as_size(extent.y), as_size(extent.z)};
  parameters.kind = cudaMemcpyDefault;
  return parameters;
}

void copy_3d(const CopyEnd& source, const CopyEnd& target, Extent extent, Bytes element,
             cudaStream_t stream) {
  const cudaMemcpy3DParms parameters = copy_parameters(source, target, extent, element);
  check(cudaMemcpy3DAsync(&parameters, stream), "copying");
}

}  // namespace voxmill::internal::cuda
