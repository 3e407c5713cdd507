find_package(tomlplusplus REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(pipeline SOURCES ${sources} PUBLIC voxmill_ops voxmill_io
  PRIVATE tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
# toml++ is large, and recipes are small.
set_source_files_properties(recipe.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
