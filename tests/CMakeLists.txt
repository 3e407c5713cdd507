find_package(GTest REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS
  conformance/*.cpp reference/*.cpp support/*.cpp unit/*.cpp)
if(NOT VOXMILL_CUDA)
  list(FILTER test_sources EXCLUDE REGEX /unit/cuda/)
endif()
add_executable(voxmill-tests ${test_sources})
target_include_directories(voxmill-tests PRIVATE .)
target_link_libraries(voxmill-tests PRIVATE voxmill_pipeline GTest::gmock GTest::gtest_main)
if(VOXMILL_CUDA)
  target_link_libraries(voxmill-tests PRIVATE CUDA::cudart_static)
endif()
# The tests are many and short, so compiling them is what takes the time. The references do the work.
target_compile_options(voxmill-tests PRIVATE -O0)
file(GLOB reference_sources reference/*.cpp)
set_source_files_properties(${reference_sources} PROPERTIES COMPILE_OPTIONS -O2)
