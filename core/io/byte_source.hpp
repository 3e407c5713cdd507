#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/descriptor.hpp"

namespace voxmill::internal::io {

// Bytes after the data that are taken for padding.
inline constexpr Index most_padding = 15;

// Bytes by offset: those of a file, or what they decode to.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  // Returns fewer bytes than asked for only at the end.
  virtual Index read_some(Index offset, std::span<std::byte> bytes) = 0;
  // Declares that the data takes `size` bytes, and throws if there cannot be that many. Returns
  // how many more there are known to be.
  virtual Index expect(Index size) = 0;
  // If so, it serves one thread, and going back is slow.
  virtual bool sequential() const { return false; }

  // Throws if the bytes are not all there.
  void read(Index offset, std::span<std::byte> bytes);
  // Up to `count` bytes.
  std::string text(Index offset, Index count);
};

using SourcePointer = std::shared_ptr<ByteSource>;

class InputFile : public ByteSource {
 public:
  explicit InputFile(const std::filesystem::path& path);

  Index size() const { return size_; }
  Index read_some(Index offset, std::span<std::byte> bytes) override;
  Index expect(Index size) override;
  // Throws, before it takes any memory, unless the bytes are all there.
  std::string exact_text(Index offset, Index count);
  // A little-endian number.
  template <class T>
  T get(Index offset) {
    T value{};
    exact_text(offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  Descriptor file_;
  Index size_ = 0;
};

// A source that can only be decoded from its start onwards.
class SequentialSource : public ByteSource {
 public:
  Index read_some(Index offset, std::span<std::byte> bytes) final;
  Index expect(Index size) final;
  bool sequential() const final { return true; }
  // Decodes everything to find its length, and throws if that exceeds `limit`.
  Index measure(Index limit);

 protected:
  virtual void restart() = 0;
  // Returns 0 only at the end.
  virtual Index decode(std::span<std::byte> bytes) = 0;
  // Throws if the input is too short to decode to `size` bytes.
  virtual void check_room(Index size) = 0;

 private:
  Index decode_fully(std::span<std::byte> bytes);
  void skip_to(Index offset);

  Index position_ = 0;
  Index expected_ = -1;
};

// What follows the first `offset` bytes.
SourcePointer skip_bytes(SourcePointer source, Index offset);
// Equally long parts, one after another. Each is opened when it is needed.
SourcePointer concatenate(Index parts, Index part_size, std::function<SourcePointer(Index)> open);

// The file's contents, decompressed if it is a gzip or bzip2 file.
SourcePointer open_contents(const std::filesystem::path& path);
// For a format that is read out of order. Throws if it is such a file.
std::shared_ptr<InputFile> open_uncompressed(const std::filesystem::path& path);
// Enough of those contents to tell the format by.
std::string first_bytes(const std::filesystem::path& path);

}  // namespace voxmill::internal::io
