#pragma once

#include <span>

#include "data/dtype.hpp"

// Codecs of single pictures. Each throws unless the picture is what its file's header has said.

namespace voxmill::internal::io {

// Rows of interleaved samples, with nothing between them.
struct PictureForm {
  Index height = 0;
  Index width = 0;
  Index samples = 1;
  DType dtype = DType::uint8;

  Index row_size() const { return checked_product({width, samples, size_of(dtype).count()}); }
  Index size() const { return checked_product({height, row_size()}); }
  friend bool operator==(const PictureForm&, const PictureForm&) = default;
};

// Colours come as blue, green, red.
void decode_jpeg_xr(std::span<std::byte> stored, const PictureForm& form,
                    std::span<std::byte> plain);
// A bare codestream or a JP2 file, High-Throughput too.
void decode_jpeg_2000(std::span<const std::byte> stored, const PictureForm& form,
                      std::span<std::byte> plain);

}  // namespace voxmill::internal::io
