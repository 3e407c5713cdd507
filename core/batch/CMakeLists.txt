find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(batch SOURCES ${sources} PUBLIC voxmill_exec
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
# toml++ is large, and recipes are small.
set_source_files_properties(recipe_file.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
