#include "io/formats/list.hpp"

#include <array>

namespace voxmill::internal::io {

extern const InputFormat bdv_input, czi_input, deltavision_input, dicom_input, hdf5_input,
    lif_input, lsm_input, metaimage_input, mrc_input, nd2_input, nifti_input, npy_input, nrrd_input,
    png_input, raw_input, tiff_input, tiff_slices_input, zarr_input;
extern const OutputFormat hdf5_output, imagej_output, metaimage_output, mhd_output, mrc_output,
    nhdr_output, nifti_output, npy_output, nrrd_output, ome_tiff_output, raw_output, zarr_output;

// DICOM and LSM precede TIFF, whose header they may have. DICOM takes any folder that is left.
std::span<const InputFormat* const> input_formats() {
  static constexpr std::array formats{
      &raw_input,         &zarr_input, &tiff_slices_input, &png_input,  &npy_input,
      &nifti_input,       &nrrd_input, &dicom_input,       &lsm_input,  &tiff_input,
      &czi_input,         &nd2_input,  &lif_input,         &hdf5_input, &bdv_input,
      &deltavision_input, &mrc_input,  &metaimage_input};
  return formats;
}

// .ome.tif precedes .tif.
std::span<const OutputFormat* const> output_formats() {
  static constexpr std::array formats{
      &ome_tiff_output,  &imagej_output, &nifti_output, &nrrd_output, &nhdr_output, &mrc_output,
      &metaimage_output, &mhd_output,    &zarr_output,  &hdf5_output, &npy_output,  &raw_output};
  return formats;
}

}  // namespace voxmill::internal::io
