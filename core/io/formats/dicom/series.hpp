#pragma once

#include "io/format.hpp"
#include "io/formats/dicom/file.hpp"

namespace voxmill::internal::io {

struct DicomSeries {
  Geometry geometry;
  // By time point, and then by slice.
  std::vector<DicomFrame> frames;
  // How many there were to choose from.
  Index series = 1;
};

// Chooses one series, and orders its frames along their normal and in time.
DicomSeries assemble_series(const std::vector<DicomFrame>& frames, const Input& input);

}  // namespace voxmill::internal::io
