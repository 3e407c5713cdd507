find_package(muparser REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
voxmill_layer(ops SOURCES ${sources} CUDA_SOURCES ${cuda_sources} PUBLIC voxmill_backend)
target_link_libraries(voxmill_ops PRIVATE muparser::muparser)
