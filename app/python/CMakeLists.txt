# From Python 3.12 on, one module serves every later version.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(voxmill_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN voxmill
  conversions.cpp declarations.cpp files.cpp gil.cpp module.cpp pictures.cpp running.cpp)
target_link_libraries(voxmill_python PRIVATE voxmill_live)
target_compile_definitions(voxmill_python PRIVATE VOXMILL_VERSION="${PROJECT_VERSION}")
target_link_options(voxmill_python PRIVATE LINKER:--exclude-libs,ALL)
# Debian keeps a part of Python's headers where a compiler with its own sysroot does not look.
get_target_property(linked voxmill_python LINK_LIBRARIES)
list(FILTER linked INCLUDE REGEX ^nanobind)
target_compile_options(${linked} PUBLIC -idirafter/usr/include)

# With build/PRESET/python on PYTHONPATH, the package runs without being installed.
set(package ${PROJECT_BINARY_DIR}/python/voxmill)
set_target_properties(voxmill_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS voxmill/*.py voxmill/*.pyi voxmill/py.typed voxmill/napari.yaml)
set(voxmill_python_sources ${sources} CACHE INTERNAL "")

# Adds a target that completes the package around a module.
function(voxmill_python_package name module folder)
  set(generate ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/generate.py)
  add_custom_command(OUTPUT ${folder}/_operations.py ${folder}/_operations.pyi
    COMMAND ${CMAKE_COMMAND} -E copy ${voxmill_python_sources} ${folder}
    COMMAND ${CMAKE_COMMAND} -E create_symlink ../../bin ${folder}/bin
    COMMAND Python::Interpreter -B ${generate} ${folder}
    DEPENDS ${module} ${generate} ${voxmill_python_sources} VERBATIM)
  add_custom_target(${name} DEPENDS ${folder}/_operations.py)
endfunction()

voxmill_python_package(voxmill-python voxmill_python ${package})
add_dependencies(voxmill-python voxmill)
if(VOXMILL_VIEWER)
  add_dependencies(voxmill-python voxmill-gui)
endif()
set(voxmill_python_files ${sources} ${package}/_operations.py ${package}/_operations.pyi
  CACHE INTERNAL "")
