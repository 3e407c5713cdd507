#include "backend/cuda/copy.hpp"

#include "backend/cuda/check.hpp"

namespace voxmill::internal::backend::cuda {
namespace {

std::size_t as_size(Index value) { return static_cast<std::size_t>(value); }

void describe(const CopyEnd& end, Bytes element, cudaArray_t& array, cudaPitchedPtr& pointer,
              cudaPos& position) {
  const Point& corner = end.corner;
  if (const auto* linear = std::get_if<LinearMemory>(&end.memory)) {
    // The corner goes into the pointer. As a position, its x is documented to count bytes, but a
    // copy to or from an array then takes the wrong voxels or is refused.
    const Bytes offset =
        linear->pitch * (corner.z * linear->rows_per_plane + corner.y) + element * corner.x;
    pointer = {static_cast<std::byte*>(linear->data) + offset.count(), linear->pitch.as_size_t(),
               linear->pitch.as_size_t(), as_size(linear->rows_per_plane)};
  } else {
    array = std::get<cudaArray_t>(end.memory);
    position = {as_size(corner.x), as_size(corner.y), as_size(corner.z)};
  }
}

bool is_one_run(const cudaPitchedPtr& rows, const cudaExtent& box) {
  return rows.ptr != nullptr && rows.pitch == box.width && rows.ysize == box.height;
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
  const bool linear = is_one_run(parameters.srcPtr, parameters.extent) &&
                      is_one_run(parameters.dstPtr, parameters.extent);
  // A linear copy is a third faster.
  check(linear ? cudaMemcpyAsync(parameters.dstPtr.ptr, parameters.srcPtr.ptr,
                                 (element * extent.count()).as_size_t(), cudaMemcpyDefault, stream)
               : cudaMemcpy3DAsync(&parameters, stream),
        "copying");
}

}  // namespace voxmill::internal::backend::cuda
