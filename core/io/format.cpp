#include "io/format.hpp"

#include <array>

#include "base/text.hpp"

namespace voxmill::internal {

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

std::string_view matching_extension(const std::filesystem::path& path,
                                    std::string_view extensions) {
  std::string name = to_lower(path.native());
  while (name.ends_with('/')) name.pop_back();
  for (const std::string_view extension : words_of(extensions)) {
    if (name.ends_with(extension)) return extension;
  }
  return {};
}

void naming_errors(std::string_view verb, const std::filesystem::path& path,
                   const std::function<void()>& work) {
  const auto named = [&](std::string_view cause) {
    return fmt::format("cannot {} '{}': {}", verb, path.native(), cause);
  };
  try {
    work();
  } catch (const Cancelled&) {
    throw;
  } catch (const OutOfMemory& error) {
    throw OutOfMemory("{}", named(error.what()));
  } catch (const UsageError& error) {
    throw UsageError("{}", named(error.what()));
  } catch (const Error& error) {
    throw Error("{}", named(error.what()));
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error("{}", named(to_lower(error.code().message())));
  }
}

void warn_of_unknown_spacing(const Geometry& geometry, const std::filesystem::path& path,
                             std::string_view format, Monitor& monitor) {
  if (geometry.unit.empty() || geometry.calibrated()) return;
  monitor.warning(
      fmt::format("{} needs a voxel size on every axis, so '{}' says 1 {} where it is unknown; "
                  "--spacing sets it",
                  format, path.native(), geometry.unit));
}

void warn_of_loss(const std::filesystem::path& path, std::string_view format, std::string_view what,
                  Monitor& monitor) {
  monitor.warning(fmt::format("{} cannot hold the {}, so '{}' lacks that; .nrrd keeps it", format,
                              what, path.native()));
}

}  // namespace voxmill::internal
