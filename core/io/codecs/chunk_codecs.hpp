#pragma once

#include <span>

#include "io/block.hpp"

namespace voxmill::internal::io {

// The steps from bytes to bytes that a chunk can go through. `deflate` is written with zlib's
// wrapper, and read with gzip's too. numcodecs and HDF5 each frame LZ4 in their own way.
enum class Codec : std::uint8_t {
  blosc,
  zstd,
  deflate,
  gzip,
  bzip2,
  lz4_numcodecs,
  lz4_hdf5,
  lzf,
  shuffle,
  crc32c
};

// Undoes `codecs`, which are listed as they were applied. The result must fill `plain` exactly.
void decode_chunk(std::span<const Codec> codecs, std::span<const std::byte> stored,
                  std::span<std::byte> plain, Bytes element = Bytes(1));
// With blosc (shuffling, then Zstandard), zstd, deflate, gzip or shuffle, at their quickest. The
// result lies in `scratch`.
std::span<const std::byte> encode_chunk(Codec codec, std::span<const std::byte> plain,
                                        Bytes element, Scratch& scratch);

std::uint32_t crc32c(std::span<const std::byte> bytes);

[[noreturn]] void throw_damaged(std::string_view cause);

}  // namespace voxmill::internal::io
