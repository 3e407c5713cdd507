find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX /mpi/plugin.cpp$)
voxmill_layer(batch SOURCES ${sources} PUBLIC voxmill_exec
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})
# toml++ is large, and recipes are small.
set_source_files_properties(recipe_file.cpp PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)

# A plugin links no MPI library, since the program first loads the machine's own.
add_custom_target(voxmill_plugins)
foreach(kind openmpi mpich)
  string(TOUPPER VOXMILL_${kind}_HEADERS headers)
  find_path(${headers} mpi.h NO_DEFAULT_PATH DOC "The folder with the mpi.h of ${kind}"
    PATHS ${PROJECT_SOURCE_DIR}/build/mpi/${kind}/include /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}/${kind}
          /usr/include/${kind}-x86_64)
  if(NOT ${headers})
    message(STATUS "No plugin for ${kind}, since ${headers} names no folder with its mpi.h")
    continue()
  endif()
  add_library(mpi-${kind} MODULE mpi/plugin.cpp)
  target_link_libraries(mpi-${kind} PRIVATE voxmill_settings)
  target_include_directories(mpi-${kind} SYSTEM PRIVATE ${${headers}})
  target_compile_definitions(mpi-${kind} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(mpi-${kind} PROPERTIES PREFIX "" LINKER_LANGUAGE C SKIP_BUILD_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/voxmill)
  target_link_options(mpi-${kind} PRIVATE LINKER:--as-needed)
  add_dependencies(voxmill_plugins mpi-${kind})
  set_property(GLOBAL APPEND PROPERTY voxmill_plugins mpi-${kind})
endforeach()
