add_library(voxmill_library SHARED operation.cpp views.cpp)
add_library(voxmill::voxmill ALIAS voxmill_library)
target_sources(voxmill_library PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include
  FILES ${PROJECT_SOURCE_DIR}/include/voxmill/error.hpp ${PROJECT_SOURCE_DIR}/include/voxmill/view.hpp
        ${PROJECT_SOURCE_DIR}/include/voxmill/voxmill.hpp)
target_compile_features(voxmill_library PUBLIC cxx_std_17)
target_compile_definitions(voxmill_library PRIVATE VOXMILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxmill_library PRIVATE voxmill_batch)
target_link_options(voxmill_library PRIVATE LINKER:--exclude-libs,ALL,--no-undefined,-z,now)
set_target_properties(voxmill_library PROPERTIES OUTPUT_NAME voxmill EXPORT_NAME voxmill SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
