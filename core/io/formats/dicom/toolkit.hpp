#pragma once

namespace voxmill::internal::io {

// Sets DCMTK up on the first call, so that a program that opens no DICOM does not wait for it.
void prepare_dcmtk();

}  // namespace voxmill::internal::io
