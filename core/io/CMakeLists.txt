find_package(BZip2 REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(zlib-ng CONFIG REQUIRED)

voxmill_layer(io
  SOURCES
    block.cpp byte_source.cpp calibration.cpp compression.cpp descriptor.cpp format.cpp
    output_file.cpp payload.cpp png.cpp read.cpp region.cpp unicode.cpp write.cpp
    npy.cpp
    tiff/file.cpp tiff/imagej.cpp tiff/read.cpp tiff/stack.cpp tiff/write.cpp
  PUBLIC voxmill_volume
  PRIVATE BZip2::BZip2 PNG::PNG TIFF::TIFF zlib-ng::zlib)
set_source_files_properties(block.cpp PROPERTIES COMPILE_OPTIONS -O3)
