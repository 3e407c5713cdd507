#include "io/formats/list.hpp"

#include <array>

namespace voxmill::internal::io {

extern const InputFormat dicom_input, metaimage_input, mrc_input, nifti_input, npy_input,
    nrrd_input, raw_input, tiff_input, tiff_slices_input, zarr_input;
extern const OutputFormat imagej_output, metaimage_output, mhd_output, mrc_output, nhdr_output,
    nifti_output, npy_output, nrrd_output, ome_tiff_output, raw_output, zarr_output;

// DICOM precedes TIFF, since a DICOM file may start with a TIFF header.
std::span<const InputFormat* const> input_formats() {
  static constexpr std::array formats{
      &raw_input,  &zarr_input,  &tiff_slices_input, &npy_input, &nifti_input,
      &nrrd_input, &dicom_input, &tiff_input,        &mrc_input, &metaimage_input};
  return formats;
}

// .ome.tif precedes .tif.
std::span<const OutputFormat* const> output_formats() {
  static constexpr std::array formats{
      &ome_tiff_output,  &imagej_output, &nifti_output, &nrrd_output, &nhdr_output, &mrc_output,
      &metaimage_output, &mhd_output,    &zarr_output,  &npy_output,  &raw_output};
  return formats;
}

}  // namespace voxmill::internal::io
