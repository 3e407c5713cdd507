#pragma once

#include "io/reader.hpp"

namespace voxmill::internal::io {

// That of a volume is the sum of those of its parts, whatever its format and type.
std::uint64_t checksum_of(const ConstBlock& part, const Shape& volume);
std::uint64_t checksum_of(std::string_view text);
inline std::string checksum_text(std::uint64_t sum) { return fmt::format("{:016x}", sum); }

}  // namespace voxmill::internal::io
