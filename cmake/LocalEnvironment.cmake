# Where scripts/voxmill has made build/env, use its compilers and libraries, so that nothing needs
# activating. A compiler named by the caller turns this off.
set(voxmill_env ${CMAKE_CURRENT_SOURCE_DIR}/build/env)
if(EXISTS ${voxmill_env}/bin/g++ AND NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER ${voxmill_env}/bin/gcc CACHE FILEPATH "")
  set(CMAKE_CXX_COMPILER ${voxmill_env}/bin/g++ CACHE FILEPATH "")
  set(CMAKE_CUDA_COMPILER ${voxmill_env}/bin/nvcc CACHE FILEPATH "")
  set(CMAKE_CUDA_HOST_COMPILER ${voxmill_env}/bin/g++ CACHE FILEPATH "")
  set(CMAKE_MAKE_PROGRAM ${voxmill_env}/bin/ninja CACHE FILEPATH "")
  set(CMAKE_PREFIX_PATH ${voxmill_env} CACHE PATH "")
  set(CMAKE_BUILD_RPATH ${voxmill_env}/lib CACHE PATH "")
endif()
