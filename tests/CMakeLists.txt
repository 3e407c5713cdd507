find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS
  conformance/*.cpp reference/*.cpp support/*.cpp unit/*.cpp unit/io/*.cpp)
add_executable(voxmill-tests ${test_sources})
target_include_directories(voxmill-tests PRIVATE .)
target_link_libraries(voxmill-tests PRIVATE voxmill_io GTest::gmock GTest::gtest_main)
# The tests are many and short, so compiling them is what takes the time.
target_compile_options(voxmill-tests PRIVATE -O1)
