find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS
  conformance/*.cpp reference/*.cpp support/*.cpp unit/*.cpp)
if(NOT VOXMILL_CUDA)
  list(FILTER test_sources EXCLUDE REGEX /unit/cuda/)
endif()
add_executable(voxmill-tests ${test_sources})
target_include_directories(voxmill-tests PRIVATE .)
target_link_libraries(voxmill-tests PRIVATE voxmill_live voxmill::voxmill GTest::gmock GTest::gtest_main)
if(VOXMILL_CUDA)
  target_link_libraries(voxmill-tests PRIVATE CUDA::cudart_static)
endif()
# The tests are many and short, so compiling them is what takes the time. The references do the work.
target_compile_options(voxmill-tests PRIVATE -O0)
file(GLOB reference_sources reference/*.cpp)
set_source_files_properties(${reference_sources} PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
voxmill_precompile(voxmill-tests gmock/gmock.h)
voxmill_compile_by_folder(voxmill-tests)

add_subdirectory(extra)

add_executable(voxmill-load speed/load.cpp)
target_link_libraries(voxmill-load PRIVATE voxmill_io)

# Set by scripts/fuzz, which also chooses Clang and the sanitizers.
if(VOXMILL_FUZZ)
  add_executable(voxmill-fuzz fuzz/read_fuzzer.cpp)
  target_link_libraries(voxmill-fuzz PRIVATE voxmill_io)
  target_include_directories(voxmill-fuzz PRIVATE .)
  target_link_options(voxmill-fuzz PRIVATE -fsanitize=fuzzer LINKER:--wrap=open)
  set_source_files_properties(../core/io/block.cpp TARGET_DIRECTORY voxmill_io
    PROPERTIES COMPILE_OPTIONS "")
  add_executable(voxmill-fuzz-rule fuzz/rule_fuzzer.cpp)
  target_link_libraries(voxmill-fuzz-rule PRIVATE voxmill_expression)
  target_include_directories(voxmill-fuzz-rule PRIVATE .)
  target_link_options(voxmill-fuzz-rule PRIVATE -fsanitize=fuzzer)
endif()
