#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/block.hpp"

namespace voxmill::internal::io {

// The steps from bytes to bytes that a chunk can go through.
enum class ZarrCodec { blosc, zstd, deflate, bzip2, crc32c };

// Throws if the name is not that of one of them.
ZarrCodec parse_zarr_codec(std::string_view name);

// Undoes `codecs`, which are listed as they were applied. The result must fill `plain` exactly.
void decode_chunk(std::span<const ZarrCodec> codecs, std::span<const std::byte> stored,
                  std::span<std::byte> plain);

// With Blosc, as array_json describes it. The result lies in `scratch`.
std::span<const std::byte> encode_chunk(std::span<const std::byte> plain, Bytes element,
                                        Scratch& scratch);

}  // namespace voxmill::internal::io
