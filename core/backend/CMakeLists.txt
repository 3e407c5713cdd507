voxmill_layer(backend
  SOURCES
    convolver.cpp devices.cpp field_tools.cpp memory_ledger.cpp separable.cpp
    cpu/cpu_convolver.cpp cpu/cpu_device.cpp cpu/lane_fft.cpp cpu/simd.cpp
  CUDA_SOURCES
    field_tools.cu separable.cu
    cuda/array.cpp cuda/check.cpp cuda/copy.cpp cuda/cuda_device.cpp cuda/cufft_convolver.cu
    cuda/cufft_plan.cpp cuda/discovery.cpp cuda/pitched_memory.cpp cuda/staging.cpp
  PUBLIC voxmill_kernels)
if(VOXMILL_CUDA)
  target_link_libraries(voxmill_backend PRIVATE CUDA::cufft)
endif()
