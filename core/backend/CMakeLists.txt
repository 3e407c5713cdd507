voxmill_layer(backend
  SOURCES
    convolver.cpp devices.cpp field_tools.cpp marching_filter.cpp median_networks.cpp
    memory_ledger.cpp separable.cpp sorting_network.cpp
    cpu/cpu_convolver.cpp cpu/cpu_device.cpp cpu/lane_fft.cpp cpu/simd.cpp
  CUDA_SOURCES
    field_tools.cu separable.cu
    cuda/array.cpp cuda/check.cpp cuda/copy.cpp cuda/cuda_device.cpp cuda/cufft_convolver.cu
    cuda/cufft_plan.cpp cuda/discovery.cpp cuda/pitched_memory.cpp cuda/staging.cpp cuda/widen.cu
    cuda/foreign_arrays.cu
    cuda/jit/background.cpp cuda/jit/compiler.cpp cuda/jit/disk_cache.cpp cuda/jit/library.cpp
    cuda/fused/fused_convolver.cpp cuda/fused/general_kernels.cu cuda/fused/plan.cpp
  PUBLIC voxmill_kernels)
if(VOXMILL_CUDA)
  target_link_libraries(voxmill_backend PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

  # The kernels of the fused FFT, of rules and of window filters are compiled at run time, from these headers.
  set(headers
    backend/cuda/block_sums.cuh backend/cuda/fused/gpu_block.cuh base/index.hpp
    kernels/butterflies.hpp kernels/complex.hpp kernels/field.hpp kernels/fft/columns.hpp
    kernels/fft/rows.hpp kernels/fft/tile.hpp kernels/links.hpp kernels/maths.hpp
    base/layers.hpp data/extent.hpp
    backend/cuda/jit/double_walk.cuh backend/cuda/jit/walk.cuh
    kernels/boundary.hpp kernels/frame.hpp kernels/functions.hpp
    backend/cuda/async_copy.cuh backend/cuda/jit/median_march.cuh backend/cuda/jit/plane_march.cuh
    backend/cuda/plane_queue.cuh kernels/marching.hpp kernels/selection.hpp)
  list(TRANSFORM headers PREPEND ${PROJECT_SOURCE_DIR}/core/ OUTPUT_VARIABLE header_paths)
  set(embedded ${CMAKE_CURRENT_BINARY_DIR}/kernel_headers.inc)
  add_custom_command(OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/core "-DHEADERS=${headers}"
            -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/cuda/jit/embed_headers.cmake
    DEPENDS ${header_paths} VERBATIM)
  target_sources(voxmill_backend PRIVATE ${embedded})
  target_include_directories(voxmill_backend PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endif()
