find_package(BZip2 REQUIRED)
find_package(DCMTK CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(zlib-ng CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_library(BLOSC_LIBRARY blosc REQUIRED)

voxmill_layer(io
  SOURCES
    block.cpp byte_source.cpp calibration.cpp compression.cpp descriptor.cpp encodings.cpp
    folder.cpp format.cpp json.cpp output_file.cpp payload.cpp png.cpp read.cpp region.cpp
    series.cpp text_header.cpp unicode.cpp write.cpp
    # The formats
    dicom/file.cpp dicom/read.cpp dicom/series.cpp dicom/toolkit.cpp
    metaimage.cpp mrc.cpp nifti.cpp npy.cpp raw.cpp
    nrrd/axes.cpp nrrd/read.cpp nrrd/write.cpp
    tiff/file.cpp tiff/imagej.cpp tiff/ome.cpp tiff/read.cpp tiff/slices.cpp tiff/stack.cpp
    tiff/write.cpp
    zarr/array.cpp zarr/codec.cpp zarr/layout.cpp zarr/read.cpp zarr/write.cpp
  PUBLIC voxmill_volume
  PRIVATE
    ${BLOSC_LIBRARY} BZip2::BZip2 DCMTK::dcmdata DCMTK::dcmjpeg DCMTK::dcmjpls
    nlohmann_json::nlohmann_json PNG::PNG pugixml::pugixml TIFF::TIFF zlib-ng::zlib
    zstd::libzstd_shared)
set_source_files_properties(block.cpp PROPERTIES COMPILE_OPTIONS -O3)
