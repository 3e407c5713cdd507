#include "io/codecs/chunk_codecs.hpp"

#include <blosc.h>
#include <liblzf/lzf.h>
#include <lz4.h>
#include <zlib-ng.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "io/binary.hpp"
#include "io/compression.hpp"
#include "io/pool.hpp"

namespace voxmill::internal::io {
namespace {

using Stored = std::span<const std::byte>;
using Plain = std::span<std::byte>;

Stored without_checksum(Stored stored) {
  std::uint32_t expected = 0;
  if (stored.size() < sizeof expected) throw_damaged("no checksum");
  const auto data = stored.first(stored.size() - sizeof expected);
  std::memcpy(&expected, data.data() + data.size(), sizeof expected);
  if (crc32c(data) != expected) throw_damaged("wrong checksum");
  return data;
}

std::size_t decode_lz4(std::string_view block, Plain plain) {
  const int size =
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): its size follows
      LZ4_decompress_safe(block.data(), reinterpret_cast<char*>(plain.data()),
                          static_cast<int>(std::min<std::size_t>(block.size(), INT32_MAX)),
                          static_cast<int>(std::min<std::size_t>(plain.size(), INT32_MAX)));
  if (size < 0) throw_damaged("LZ4 cannot decode it");
  return size;
}

// The whole size and that of a block, then the blocks behind their lengths.
std::size_t decode_lz4_blocks(Stored stored, Plain plain) {
  const Record frame(as_text(stored), std::endian::big);
  const auto total = frame.get<std::uint64_t>(0);
  const std::size_t block = frame.get<std::uint32_t>(8);
  if (total > plain.size() || block == 0) throw_damaged("LZ4 cannot decode it");
  for (std::size_t at = 12, done = 0; done < total; done += block) {
    const std::string_view data = frame.text(at + 4, frame.get<std::uint32_t>(at));
    const Plain room = plain.subspan(done, std::min(block, total - done));
    if (data.size() == room.size()) {
      std::memcpy(room.data(), data.data(), data.size());
    } else if (decode_lz4(data, room) != room.size()) {
      throw_damaged("LZ4 cannot decode it");
    }
    at += 4 + data.size();
  }
  return total;
}

// Between values, and all their first bytes, then all their second ones, and so on.
template <std::size_t Size, bool Undo>
void shuffle_bytes(const std::byte* __restrict from, std::byte* __restrict to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < Size; ++byte)
      to[Undo ? i * Size + byte : byte * count + i] =
          from[Undo ? byte * count + i : i * Size + byte];
  }
}

template <bool Undo>
std::size_t shuffle(Stored from, Plain to, Bytes element) {
  if (from.size() > to.size() || from.size() % element.as_size_t() != 0)
    throw_damaged("a wrong length");
  constexpr std::array by_size{shuffle_bytes<1, Undo>, shuffle_bytes<2, Undo>,
                               shuffle_bytes<4, Undo>, shuffle_bytes<8, Undo>};
  by_size.at(std::countr_zero(element.as_size_t()))(from.data(), to.data(),
                                                    from.size() / element.as_size_t());
  return from.size();
}

std::size_t decode_with(Codec codec, Stored stored, Plain plain, Bytes element) {
  std::size_t size = 0;
  switch (codec) {
    case Codec::blosc:
      if (blosc_cbuffer_validate(stored.data(), stored.size(), &size) != 0 || size > plain.size() ||
          std::cmp_not_equal(blosc_decompress_ctx(stored.data(), plain.data(), plain.size(), 1),
                             size))
        throw_damaged("Blosc cannot decode it");
      return size;
    case Codec::zstd:
      size = ZSTD_decompress(plain.data(), plain.size(), stored.data(), stored.size());
      if (ZSTD_isError(size) != 0) throw_damaged(ZSTD_getErrorName(size));
      return size;
    case Codec::lz4_numcodecs:
      return decode_lz4(as_text(stored).substr(std::min<std::size_t>(stored.size(), 4)), plain);
    case Codec::lz4_hdf5:
      return decode_lz4_blocks(stored, plain);
    case Codec::lzf:
      return stored.empty()
                 ? 0
                 : lzf_decompress(stored.data(), stored.size(), plain.data(), plain.size());
    case Codec::shuffle:
      return shuffle<true>(stored, plain, element);
    default:
      return decompress(codec == Codec::bzip2 ? Compression::bzip2 : Compression::deflate, stored,
                        plain);
  }
}

std::size_t deflate(Stored plain, Plain room, bool as_gzip) {
  zng_stream stream{};
  // Level 1 has only fixed codes, which gain nothing on noisy images.
  if (zng_deflateInit2(&stream, 2, Z_DEFLATED, as_gzip ? 31 : 15, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const std::uint8_t*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<std::uint8_t*>(room.data());
  stream.avail_out = room.size();
  const bool ended = zng_deflate(&stream, Z_FINISH) == Z_STREAM_END;
  zng_deflateEnd(&stream);
  return ended ? room.size() - stream.avail_out : 0;
}

// No compression makes data much longer.
Index room_for(Stored plain) { return std::ssize(plain) * 9 / 8 + 4096; }

}  // namespace

void throw_damaged(std::string_view cause) {
  throw Error("it is cut off or damaged ({}). Copy or export it again", cause);
}

std::uint32_t crc32c(Stored bytes) {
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

void decode_chunk(std::span<const Codec> codecs, Stored stored, Plain plain, Bytes element) {
  // Unlike a Scratch of its own, this is not mapped afresh for each chunk.
  std::vector<std::unique_ptr<std::byte[]>> between;
  for (std::size_t left = codecs.size(); left-- > 0;) {
    if (codecs[left] == Codec::crc32c) {
      stored = without_checksum(stored);
      continue;
    }
    const std::size_t size = room_for(plain);
    const Plain room =
        left == 0
            ? plain
            : Plain(between.emplace_back(std::make_unique_for_overwrite<std::byte[]>(size)).get(),
                    size);
    stored = room.first(decode_with(codecs[left], stored, room, element));
  }
  if (stored.size() != plain.size())
    throw_damaged(fmt::format("{} bytes where {} belong", stored.size(), plain.size()));
  if (stored.data() != plain.data()) std::ranges::copy(stored, plain.begin());
}

Stored encode_chunk(Codec codec, Stored plain, Bytes element, Scratch& scratch) {
  const Plain room = scratch.bytes(room_for(plain));
  std::size_t size = 0;
  if (codec == Codec::blosc) {
    size = std::max(blosc_compress_ctx(1, BLOSC_SHUFFLE, element.as_size_t(), plain.size(),
                                       plain.data(), room.data(), room.size(), "zstd", 0, 1),
                    0);
  } else if (codec == Codec::zstd) {
    size = ZSTD_compress(room.data(), room.size(), plain.data(), plain.size(), 1);
  } else if (codec == Codec::shuffle) {
    size = shuffle<false>(plain, room, element);
  } else {
    size = deflate(plain, room, codec == Codec::gzip);
  }
  if (size == 0 || size > room.size()) throw Error("it could not be compressed");
  return room.first(size);
}

}  // namespace voxmill::internal::io
