# The settings that every target of the project shares.
add_library(voxmill_settings INTERFACE)
# In a header, so that a change rebuilds only what depends on it. -Wundef tells if it is left out.
file(CONFIGURE OUTPUT options/build_options.hpp CONTENT "#pragma once\n#cmakedefine01 VOXMILL_CUDA\n")
target_include_directories(voxmill_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/core ${PROJECT_BINARY_DIR}/options)
target_compile_options(voxmill_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wundef;-Wno-missing-field-initializers;-Wno-psabi>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-fno-trapping-math>"
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fvect-cost-model=dynamic>"
  # 554: a view of const elements has a conversion to itself that is never called.
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--diag-suppress=554>")
# The static helpers for float16 go first, since the libgcc_s of older systems lacks them.
target_link_libraries(voxmill_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-lgcc>)

# Parses the standard library once for a target of many files. A compiler cache does better without.
# Clang refuses it for the files that have their own optimisation level.
function(voxmill_precompile target)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(headers algorithm chrono cmath filesystem functional map memory optional span variant vector
                fmt/format.h ${ARGN})
    list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
    target_precompile_headers(${target} PRIVATE ${headers})
  endif()
endfunction()

# Compiles the files of each folder as one, which about halves a first build: they share most of their
# templates. So what a file keeps to itself must not clash with its neighbours'.
function(voxmill_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(source MATCHES "[.]cu$")
      set(group kernels)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# voxmill_layer(NAME SOURCES ... [CUDA_SOURCES ...] [PUBLIC ...] [PRIVATE ...])
# adds the static library voxmill_NAME. CUDA_SOURCES are left out of a build without CUDA.
function(voxmill_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;CUDA_SOURCES;PUBLIC;PRIVATE")
  add_library(voxmill_${name} STATIC ${layer_SOURCES})
  list(LENGTH layer_SOURCES count)
  if(count GREATER 5)
    voxmill_precompile(voxmill_${name})
  endif()
  if(VOXMILL_CUDA AND layer_CUDA_SOURCES)
    target_sources(voxmill_${name} PRIVATE ${layer_CUDA_SOURCES})
    target_link_libraries(voxmill_${name} PRIVATE $<LINK_ONLY:CUDA::cudart_static>)
  endif()
  voxmill_compile_by_folder(voxmill_${name})
  target_link_libraries(voxmill_${name}
    PUBLIC voxmill_settings ${layer_PUBLIC}
    PRIVATE ${layer_PRIVATE})
endfunction()

# Writes OUTPUT in the current binary folder, with {"stem", {"bytes", size}} for each of the files.
function(voxmill_embed output)
  set(content "")
  foreach(file IN LISTS ARGN)
    file(READ ${file} bytes HEX)
    file(SIZE ${file} size)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    cmake_path(GET file STEM stem)
    string(APPEND content "{\"${stem}\", {\"${bytes}\", ${size}}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "${content}" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
endfunction()
