#pragma once

#include "io/format.hpp"
#include "io/formats/hdf5/library.hpp"

// What programs have built on HDF5.

namespace voxmill::internal::io {

std::unique_ptr<VolumeReader> open_imaris(const Hdf5Node& root, const Input& input);
// `xml` describes the data, which is HDF5 or N5.
std::unique_ptr<VolumeReader> open_big_data_viewer(const std::filesystem::path& xml,
                                                   const Input& given);

// The attribute in which Voxmill keeps a dataset's geometry, as JSON.
inline constexpr const char* geometry_attribute = "voxmill";

}  // namespace voxmill::internal::io
