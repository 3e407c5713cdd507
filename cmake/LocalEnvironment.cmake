# Where scripts/voxmill has made build/env, use its compilers and libraries, so that nothing needs
# activating. A compiler named by the caller turns this off. Under pip, whose builder always names
# one, it takes -DVOXMILL_OWN_LIBRARIES=ON, and build/env is made if it is not there.
set(voxmill_env ${CMAKE_CURRENT_SOURCE_DIR}/build/env)
if(SKBUILD AND NOT VOXMILL_OWN_LIBRARIES)
  execute_process(COMMAND_ERROR_IS_FATAL ANY WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND bash -c "source scripts/lib/environment.sh && ensure_build_environments")
  foreach(name CC CXX CUDACXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS NVCC_PREPEND_FLAGS CONDA_PREFIX)
    unset(ENV{${name}})
  endforeach()
endif()

if(EXISTS ${voxmill_env}/bin/g++ AND NOT VOXMILL_OWN_LIBRARIES
   AND NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  set(CMAKE_C_COMPILER ${voxmill_env}/bin/gcc CACHE FILEPATH "")
  set(CMAKE_CXX_COMPILER ${voxmill_env}/bin/g++ CACHE FILEPATH "")
  set(CMAKE_CUDA_COMPILER ${voxmill_env}/bin/nvcc CACHE FILEPATH "")
  set(CMAKE_CUDA_HOST_COMPILER ${voxmill_env}/bin/g++ CACHE FILEPATH "")
  set(CMAKE_MAKE_PROGRAM ${voxmill_env}/bin/ninja CACHE FILEPATH "")
  set(voxmill_uses_env ON CACHE INTERNAL "")
endif()

if(voxmill_uses_env)
  list(PREPEND CMAKE_PREFIX_PATH ${voxmill_env})
  set(CMAKE_BUILD_RPATH ${voxmill_env}/lib)
  set(Python_EXECUTABLE ${voxmill_env}/bin/python CACHE FILEPATH "")
endif()
