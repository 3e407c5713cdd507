find_package(CLI11 REQUIRED)

# Parsing and reporting, which voxmill-gui shares.
set(shared_sources command_line.cpp terminal.cpp view_command.cpp)
voxmill_layer(command_line SOURCES ${shared_sources} PUBLIC voxmill_batch PRIVATE CLI11::CLI11)
target_include_directories(voxmill_command_line PUBLIC ${PROJECT_SOURCE_DIR}/app)
target_compile_definitions(voxmill_command_line PRIVATE VOXMILL_VERSION="${PROJECT_VERSION}")
# CLI11 is large, and runs once.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

find_package(nlohmann_json REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources ${shared_sources})
add_library(voxmill_cli OBJECT ${sources})
target_link_libraries(voxmill_cli PUBLIC voxmill_command_line voxmill_live nlohmann_json::nlohmann_json)
voxmill_precompile(voxmill_cli)
voxmill_compile_by_folder(voxmill_cli)
add_executable(voxmill)
target_link_libraries(voxmill PRIVATE voxmill_cli)
add_dependencies(voxmill voxmill_plugins)
set_source_files_properties(job_flags.cpp PROPERTIES
  COMPILE_DEFINITIONS VOXMILL_VERSION="${PROJECT_VERSION}")
