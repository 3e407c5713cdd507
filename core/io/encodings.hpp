#pragma once

#include <string_view>

#include "data/dtype.hpp"
#include "io/byte_source.hpp"

// Voxels that are stored neither plainly nor compressed. Each source gives plain bytes.

namespace voxmill::internal::io {

// Appends the number as a `dtype`, or returns false if it is not one.
bool append_number(std::string_view text, DType dtype, std::string& bytes);

// Numbers in decimal, separated by blanks or commas.
SourcePointer from_decimal_text(SourcePointer text, DType dtype);
// Two hexadecimal digits a byte.
SourcePointer from_hexadecimal_text(SourcePointer text);
// Two values a byte, the low half first, in rows that start on a byte.
SourcePointer from_half_bytes(SourcePointer packed, Index row_length);

}  // namespace voxmill::internal::io
