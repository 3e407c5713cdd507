#pragma once

#include "io/reader.hpp"

namespace voxmill::internal::io {

// That of a volume is the sum of those of its parts, whatever its format and type.
std::uint64_t checksum_of(const ConstBlock& part, const Shape& volume);
// Of every `parts`-th piece of a file, from piece `part` on. It holds about `memory` at a time.
std::uint64_t checksum_of(VolumeReader& reader, Bytes memory, Monitor& monitor, Index part = 0,
                          Index parts = 1);
inline std::string checksum_text(std::uint64_t sum) { return fmt::format("{:016x}", sum); }

}  // namespace voxmill::internal::io
