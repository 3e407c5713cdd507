file(GLOB rules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/assets/rules/*.rule)
voxmill_embed(gallery_rules.inc ${rules})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
voxmill_layer(ops SOURCES ${sources} CUDA_SOURCES ${cuda_sources} PUBLIC voxmill_expression)
target_include_directories(voxmill_ops PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The tests link a longer list in its place.
set_source_files_properties(operations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
