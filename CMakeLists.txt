cmake_minimum_required(VERSION 3.26)
include(cmake/LocalEnvironment.cmake)
project(voxmill VERSION 0.1.0 LANGUAGES C CXX)

option(VOXMILL_CUDA "Build the CUDA back end" ON)
option(VOXMILL_VIEWER "Build the viewer" ON)
option(VOXMILL_PYTHON "Offer the voxmill-python target" ${voxmill_uses_env})
option(VOXMILL_TESTS "Offer the voxmill-tests target" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
# The layers also go into shared libraries, which export only the public interface.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# With the vectoriser on, -O3 adds little but build time.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Settled first, or another package's choice would change the flags at the second configuring.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)

if(VOXMILL_CUDA)
  # Machine code for each GPU family from Turing on, and PTX for families still to come.
  if(NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90;100-real;120-real"
        CACHE STRING "GPU architectures to compile for")
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()

include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(shaders)
add_subdirectory(app)
include(cmake/Install.cmake)
if(VOXMILL_TESTS)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
