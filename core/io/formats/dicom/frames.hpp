#pragma once

#include "io/formats/dicom/file.hpp"

class DcmItem;

namespace voxmill::internal::io {

// Where each of a file's frames lies, when it was taken, and what its values mean.
std::vector<DicomFrame> describe_frames(DcmItem* dataset,
                                        const std::shared_ptr<const DicomImage>& image,
                                        Index count);

}  // namespace voxmill::internal::io
