find_package(BZip2 REQUIRED)
find_package(DCMTK CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(zlib-ng CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_library(BLOSC_LIBRARY blosc REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
voxmill_layer(io
  SOURCES ${sources}
  PUBLIC voxmill_data
  PRIVATE
    ${BLOSC_LIBRARY} BZip2::BZip2 DCMTK::dcmdata DCMTK::dcmjpeg DCMTK::dcmjpls
    nlohmann_json::nlohmann_json PNG::PNG pugixml::pugixml TIFF::TIFF zlib-ng::zlib
    zstd::libzstd_shared)
set_source_files_properties(block.cpp PROPERTIES COMPILE_OPTIONS -O3)
