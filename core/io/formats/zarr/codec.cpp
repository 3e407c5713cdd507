#include "io/formats/zarr/codec.hpp"

#include <blosc.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "io/compression.hpp"

namespace voxmill::internal::io {
namespace {

[[noreturn]] void throw_damaged(std::string_view cause) {
  throw Error("it is cut off or damaged ({}). Copy or export it again", cause);
}

std::uint32_t crc32c(std::span<const std::byte> bytes) {
  static constexpr auto table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t i = 0; i < remainders.size(); ++i) {
      remainders[i] = i;
      for (int bit = 0; bit < 8; ++bit)
        remainders[i] = remainders[i] >> 1 ^ (remainders[i] & 1) * 0x82F63B78;
    }
    return remainders;
  }();
  std::uint32_t sum = ~0U;
  for (const std::byte byte : bytes)
    sum = sum >> 8 ^ table[(sum ^ std::to_integer<unsigned>(byte)) & 0xff];
  return ~sum;
}

std::span<const std::byte> without_checksum(std::span<const std::byte> stored) {
  std::uint32_t expected = 0;
  if (stored.size() < sizeof expected) throw_damaged("no checksum");
  const auto data = stored.first(stored.size() - sizeof expected);
  std::memcpy(&expected, data.data() + data.size(), sizeof expected);
  if (crc32c(data) != expected) throw_damaged("wrong checksum");
  return data;
}

std::size_t decompress_with(ZarrCodec codec, std::span<const std::byte> stored,
                            std::span<std::byte> plain) {
  std::size_t size = 0;
  if (codec == ZarrCodec::blosc) {
    if (blosc_cbuffer_validate(stored.data(), stored.size(), &size) != 0 || size > plain.size() ||
        std::cmp_not_equal(blosc_decompress_ctx(stored.data(), plain.data(), plain.size(), 1),
                           size)) {
      throw_damaged("Blosc cannot decode it");
    }
  } else if (codec == ZarrCodec::zstd) {
    size = ZSTD_decompress(plain.data(), plain.size(), stored.data(), stored.size());
    if (ZSTD_isError(size) != 0) throw_damaged(ZSTD_getErrorName(size));
  } else {
    size = decompress(codec == ZarrCodec::bzip2 ? Compression::bzip2 : Compression::deflate, stored,
                      plain);
  }
  return size;
}

}  // namespace

ZarrCodec parse_zarr_codec(std::string_view name) {
  if (name.starts_with("numcodecs.")) name.remove_prefix(name.find('.') + 1);
  if (name == "blosc") return ZarrCodec::blosc;
  if (name == "zstd") return ZarrCodec::zstd;
  if (name == "gzip" || name == "zlib") return ZarrCodec::deflate;
  if (name == "bz2") return ZarrCodec::bzip2;
  if (name == "crc32c") return ZarrCodec::crc32c;
  throw Error("its Zarr codec {:?} cannot be read; save it with blosc, zstd or gzip",
              name.substr(0, 40));
}

void decode_chunk(std::span<const ZarrCodec> codecs, std::span<const std::byte> stored,
                  std::span<std::byte> plain) {
  std::vector<Scratch> between(codecs.size());
  for (std::size_t left = codecs.size(); left-- > 0;) {
    if (codecs[left] == ZarrCodec::crc32c) {
      stored = without_checksum(stored);
    } else {
      // Another compression makes data only a little longer.
      const auto room = left == 0 ? plain : between[left].bytes(std::ssize(plain) * 9 / 8 + 4096);

      stored = room.first(decompress_with(codecs[left], stored, room));
    }
  }
  if (stored.size() != plain.size())
    throw_damaged(fmt::format("{} bytes where {} belong", stored.size(), plain.size()));
  if (stored.data() != plain.data()) std::ranges::copy(stored, plain.begin());
}

std::span<const std::byte> encode_chunk(std::span<const std::byte> plain, Bytes element,
                                        Scratch& scratch) {
  const auto room = scratch.bytes(std::ssize(plain) + BLOSC_MAX_OVERHEAD);
  const int size = blosc_compress_ctx(1, BLOSC_SHUFFLE, element.as_size_t(), plain.size(),
                                      plain.data(), room.data(), room.size(), "zstd", 0, 1);
  if (size <= 0) throw Error("Blosc could not compress it");
  return room.first(size);
}

}  // namespace voxmill::internal::io
