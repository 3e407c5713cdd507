#pragma once

#include <vector>

#include "io/byte_source.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {

// deflate stands for both its wrappers, gzip and zlib.
enum class Compression { deflate, bzip2 };

// What the file decompresses to from `offset` on.
std::shared_ptr<SequentialSource> decompressed(std::shared_ptr<InputFile> file, Index offset,
                                               Compression compression);

// Returns the size of the result. Throws if the input is damaged or the result does not fit.
Index decompress(Compression compression, std::span<const std::byte> input,
                 std::span<std::byte> output);

// Writes one gzip stream into a file, compressing on all cores.
class GzipWriter {
 public:
  explicit GzipWriter(const OutputFile& file);

  // How many bytes have been appended.
  Index size() const { return size_; }
  void append(std::span<const std::byte> bytes);
  void finish();

 private:
  void compress_pending();
  void emit(std::span<const std::byte> bytes);

  const OutputFile& file_;
  std::vector<std::byte> pending_;
  Index size_ = 0;
  Index file_size_ = 0;
  std::uint32_t checksum_ = 0;
};

}  // namespace voxmill::internal::io
