#include "io/compression.hpp"

#include <bzlib.h>
#include <zlib-ng.h>

#include <algorithm>
#include <array>

#include "base/parallel.hpp"

namespace voxmill::internal::io {
namespace {

// The format cannot do better than this.
constexpr Index best_deflate_ratio = 1032;

[[noreturn]] void throw_damaged() {
  throw Error("its compressed data is damaged. Copy or export it again");
}

[[noreturn]] void throw_cut_off() {
  throw Error("it is cut off: its compressed data ends early. Copy or export it again");
}

// One compressed stream, in either library.
class Decoder {
 public:
  explicit Decoder(Compression compression) : compression_(compression) {
    constexpr int either_wrapper = 32;
    const bool ready = compression == Compression::deflate
                           ? zng_inflateInit2(&deflate_, MAX_WBITS + either_wrapper) == Z_OK
                           : BZ2_bzDecompressInit(&bzip2_, 0, 0) == BZ_OK;
    if (!ready) throw OutOfMemory("not enough memory to decompress it");
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() {
    compression_ == Compression::deflate ? zng_inflateEnd(&deflate_) : BZ2_bzDecompressEnd(&bzip2_);
  }

  // Takes what it can from the front of both spans. Returns whether the stream has ended.
  bool step(std::span<const std::byte>& input, std::span<std::byte>& output) {
    if (compression_ == Compression::deflate) {
      return run(deflate_, input, output, Z_STREAM_END, [&] {
        const int status = zng_inflate(&deflate_, Z_NO_FLUSH);
        return status == Z_BUF_ERROR ? 0 : status;
      });
    }
    return run(bzip2_, input, output, BZ_STREAM_END, [&] { return BZ2_bzDecompress(&bzip2_); });
  }

 private:
  template <class Stream>
  static bool run(Stream& stream, std::span<const std::byte>& input, std::span<std::byte>& output,
                  int ended, const auto& call) {
    constexpr std::size_t most = std::size_t{1} << 30;
    const auto offered = static_cast<unsigned>(std::min(input.size(), most));
    const auto room = static_cast<unsigned>(std::min(output.size(), most));
    using Pointer = decltype(stream.next_out);
    stream.next_in = reinterpret_cast<Pointer>(const_cast<std::byte*>(input.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Pointer>(output.data());
    stream.avail_out = room;
    const int status = call();
    if (status != 0 && status != ended) throw_damaged();
    input = input.subspan(offered - stream.avail_in);
    output = output.subspan(room - stream.avail_out);
    return status == ended;
  }

  Compression compression_;
  zng_stream deflate_{};
  bz_stream bzip2_{};
};

class DecompressedFile : public SequentialSource {
 public:
  DecompressedFile(std::shared_ptr<InputFile> file, Index start, Compression compression)
      : file_(std::move(file)),
        start_(start),
        compression_(compression),
        offset_(start),
        decoder_(std::make_unique<Decoder>(compression)),
        buffer_(std::clamp<Index>(file_->size(), 1, Index{1} << 18)) {}

 protected:
  void restart() override {
    offset_ = start_;
    input_ = {};
    decoder_ = std::make_unique<Decoder>(compression_);
  }

  Index decode(std::span<std::byte> bytes) override {
    std::span<std::byte> room = bytes;
    while (decoder_ && room.size() == bytes.size()) {
      if (input_.empty()) {
        input_ = std::span(buffer_).first(file_->read_some(offset_, buffer_));
        offset_ += std::ssize(input_);
      }
      const bool starved = input_.empty();
      if (decoder_->step(input_, room)) {
        start_next_stream();
      } else if (starved && room.size() == bytes.size()) {
        throw_cut_off();
      }
    }
    return std::ssize(bytes) - std::ssize(room);
  }

  void check_room(Index size) override {
    const Index available = std::max<Index>(file_->size() - start_, 0);
    if (size / best_deflate_ratio <= available) return;
    // bzip2 has no useful bound, so a claim this large is put to the test.
    if (compression_ == Compression::bzip2 && measure(size + most_padding) >= size) return;
    throw Error("it is cut off: {} of compressed data cannot hold the {} that its header calls for",
                to_string(Bytes(available)), to_string(Bytes(size)));
  }

 private:
  // Parallel compressors write several streams in a row.
  void start_next_stream() {
    const std::string magic = file_->text(offset_ - std::ssize(input_), 2);
    const bool more = magic == (compression_ == Compression::deflate ? "\x1f\x8b" : "BZ");
    decoder_ = more ? std::make_unique<Decoder>(compression_) : nullptr;
  }

  std::shared_ptr<InputFile> file_;
  Index start_;
  Compression compression_;
  Index offset_;
  std::unique_ptr<Decoder> decoder_;
  std::vector<std::byte> buffer_;
  std::span<const std::byte> input_;
};

constexpr Index gzip_part_size = Index{1} << 20;

const std::uint8_t* as_octets(const std::byte* bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes);
}

// Deflate blocks that end on a byte and leave the stream open, so that parts can be joined.
std::vector<std::byte> deflate_part(std::span<const std::byte> part) {
  std::vector<std::byte> packed(zng_compressBound(part.size()) + 64);
  zng_stream stream{};
  if (zng_deflateInit2(&stream, 2, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw OutOfMemory("not enough memory to compress it");
  }
  stream.next_in = as_octets(part.data());
  stream.avail_in = static_cast<std::uint32_t>(part.size());
  stream.next_out = reinterpret_cast<std::uint8_t*>(packed.data());
  stream.avail_out = static_cast<std::uint32_t>(packed.size());
  const bool complete = zng_deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0;
  packed.resize(stream.total_out);
  zng_deflateEnd(&stream);
  if (!complete) throw Error("compressing it failed");
  return packed;
}

}  // namespace

std::shared_ptr<SequentialSource> decompressed(std::shared_ptr<InputFile> file, Index offset,
                                               Compression compression) {
  return std::make_shared<DecompressedFile>(std::move(file), offset, compression);
}

Index decompress(Compression compression, std::span<const std::byte> input,
                 std::span<std::byte> output) {
  Decoder decoder(compression);
  std::span<std::byte> room = output;
  while (true) {
    const std::size_t before = input.size() + room.size();
    if (decoder.step(input, room)) return std::ssize(output) - std::ssize(room);
    if (input.size() + room.size() < before) continue;
    if (input.empty()) throw_cut_off();
    throw Error("it holds more data than its header declares");
  }
}

GzipWriter::GzipWriter(const OutputFile& file) : file_(file) {
  constexpr std::array<std::uint8_t, 10> header{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
  emit(std::as_bytes(std::span(header)));
}

void GzipWriter::append(std::span<const std::byte> bytes) {
  pending_.insert(pending_.end(), bytes.begin(), bytes.end());
  size_ += std::ssize(bytes);
  if (std::ssize(pending_) >= gzip_part_size * (4 * thread_count() - 3)) compress_pending();
}

void GzipWriter::finish() {
  compress_pending();
  constexpr std::array<std::uint8_t, 2> empty_last_block{3, 0};
  emit(std::as_bytes(std::span(empty_last_block)));
  const std::array trailer{checksum_, static_cast<std::uint32_t>(size_)};
  emit(std::as_bytes(std::span(trailer)));
}

void GzipWriter::compress_pending() {
  if (pending_.empty()) return;
  const Index size = std::ssize(pending_);
  std::vector<std::vector<std::byte>> parts(divide_up(size, gzip_part_size));
  parallel_for(std::ssize(parts), 1, [&](Index begin, Index end) {
    for (Index part = begin; part < end; ++part) {
      const Index start = part * gzip_part_size;
      parts[part] =
          deflate_part(std::span(pending_).subspan(start, std::min(gzip_part_size, size - start)));
    }
  });
  checksum_ = zng_crc32_z(checksum_, as_octets(pending_.data()), pending_.size());
  for (const auto& part : parts) emit(part);
  pending_.clear();
}

void GzipWriter::emit(std::span<const std::byte> bytes) {
  file_.write(file_size_, bytes);
  file_size_ += std::ssize(bytes);
}

}  // namespace voxmill::internal::io
