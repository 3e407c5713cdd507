#pragma once

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcitem.h>

#include <optional>
#include <string>
#include <vector>

#include "base/size.hpp"

// The values of a DICOM item, which may be null.

namespace voxmill::internal::io::dicom {

std::string text(DcmItem* item, const DcmTagKey& tag);
// None if the value is absent or empty. Throws unless there are at least `count`.
std::vector<double> numbers(DcmItem* item, const DcmTagKey& tag, std::size_t count);
std::optional<double> number(DcmItem* item, const DcmTagKey& tag);
// For what only orders frames, where a malformed value is as good as none.
double hint(DcmItem* item, const DcmTagKey& tag);
Index whole_number(DcmItem* item, const DcmTagKey& tag, Index otherwise);
DcmItem* first_item(DcmItem* parent, const DcmTagKey& sequence);

}  // namespace voxmill::internal::io::dicom
