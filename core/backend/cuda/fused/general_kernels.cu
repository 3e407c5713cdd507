#include "backend/cuda/fused/general_kernels.hpp"
#include "backend/cuda/fused/gpu_block.cuh"
#include "backend/cuda/fused/passes.hpp"
#include "backend/cuda/handles.hpp"

namespace voxmill::internal::backend::fused {
namespace {

__global__ void __launch_bounds__(512, 2)
    columns_kernel(const __grid_constant__ GeneralShape shape,
                   const __grid_constant__ ColumnPass pass, Ways ways) {
  GpuBlock block;
  general_columns(block, shape, pass, ways);
}

template <class AnyLink>
__global__ void __launch_bounds__(512, 2)
    rows_kernel(const __grid_constant__ GeneralShape shape, const __grid_constant__ RowPass pass,
                Ways ways, const __grid_constant__ AnyLink link) {
  GpuBlock block;
  general_rows(block, shape, pass, ways, link);
}

template <class Kernel, class Pass, class... More>
void launch(Kernel kernel, int tiles, cudaStream_t stream, const GeneralShape& shape,
            const Pass& pass, const More&... more) {
  // Always the most, since other threads start the same kernel with other tiles.
  const auto* function = reinterpret_cast<const void*>(kernel);
  cudaFuncAttributes attributes{};
  int ordinal = 0;
  cuda::check(cudaGetDevice(&ordinal), "starting an FFT");
  cuda::check(cudaFuncGetAttributes(&attributes, function), "starting an FFT");
  const int shared = tiles * shape.elements * static_cast<int>(sizeof(Complex));
  if (shared > attributes.maxDynamicSharedSizeBytes) {
    cuda::check(
        cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             cuda::attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal) -
                                 static_cast<int>(attributes.sharedSizeBytes)),
        "reserving shared memory");
  }
  kernel<<<blocks_for(pass, shape.lines()), shape.threads, shared, stream>>>(shape, pass, more...);
  cuda::check(cudaGetLastError(), "starting an FFT");
}

}  // namespace

void launch_general(const GeneralShape& shape, const ColumnPass& pass, Ways ways,
                    cudaStream_t stream) {
  launch(columns_kernel, pass.planes > 0 ? 2 : 1, stream, shape, pass, ways);
}

void launch_general(const GeneralShape& shape, const RowPass& pass, Ways ways, cudaStream_t stream,
                    const Link& link) {
  std::visit(
      [&]<class AnyLink>(const AnyLink& any) {
        launch(rows_kernel<AnyLink>, 1, stream, shape, pass, ways, any);
      },
      link);
}

}  // namespace voxmill::internal::backend::fused
