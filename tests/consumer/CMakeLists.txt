# A user's project, which scripts/check-install builds against the installed package.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

find_package(voxmill 0.1 REQUIRED)
foreach(program consumer ${EXAMPLE})
  cmake_path(GET program STEM name)
  add_executable(${name} ${program}.cpp)
  target_link_libraries(${name} PRIVATE voxmill::voxmill)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wpedantic -Werror)
  set_target_properties(${name} PROPERTIES CXX_STANDARD 17 NO_SYSTEM_FROM_IMPORTED ON)
endforeach()
