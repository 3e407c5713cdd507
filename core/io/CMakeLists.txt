find_package(BZip2 REQUIRED)
find_package(DCMTK CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(zlib-ng CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(OpenJPEG CONFIG REQUIRED)
set(plain_libraries)
foreach(name blosc gif hdf5 jpegxr jxrglue lz4 lzf openh264 zip)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  list(APPEND plain_libraries ${${name}_LIBRARY})
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(io
  SOURCES ${sources}
  PUBLIC voxmill_data
  PRIVATE
    ${plain_libraries} BZip2::BZip2 CURL::libcurl DCMTK::dcmdata DCMTK::dcmjpeg DCMTK::dcmjpls
    nlohmann_json::nlohmann_json openjp2 PNG::PNG pugixml::pugixml TIFF::TIFF zlib-ng::zlib
    zstd::libzstd_shared)
find_path(JXR_HEADERS JXRGlue.h PATH_SUFFIXES jxrlib REQUIRED)
target_include_directories(voxmill_io SYSTEM PRIVATE ${JXR_HEADERS})
set_source_files_properties(block.cpp codecs/chunk_codecs.cpp PROPERTIES COMPILE_OPTIONS -O3)
# Each of these is a format of its own, with functions called like every other's.
file(GLOB formats formats/*.cpp formats/hdf5/big_data_viewer.cpp formats/tiff/lsm.cpp formats/tiff/slices.cpp)
set_source_files_properties(${formats} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
