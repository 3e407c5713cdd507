#include "io/byte_source.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "io/compression.hpp"

namespace voxmill::internal::io {
namespace {

// No file is this long, and two such offsets can be added.
constexpr Index farthest_offset = Index{1} << 61;

class SkippingSource : public ByteSource {
 public:
  SkippingSource(SourcePointer source, Index offset)
      : source_(std::move(source)), offset_(offset) {}

  Index read_some(Index offset, std::span<std::byte> bytes) override {
    return source_->read_some(offset_ + offset, bytes);
  }
  Index expect(Index size) override { return source_->expect(offset_ + size); }
  bool sequential() const override { return source_->sequential(); }

 private:
  SourcePointer source_;
  Index offset_;
};

class ConcatenatedSource : public ByteSource {
 public:
  ConcatenatedSource(Index parts, Index part_size, std::function<SourcePointer(Index)> open)
      : parts_(parts), part_size_(part_size), open_(std::move(open)) {}

  Index read_some(Index offset, std::span<std::byte> bytes) override {
    Index done = 0;
    while (done < std::ssize(bytes) && (offset + done) / part_size_ < parts_) {
      const Index within = (offset + done) % part_size_;
      const Index count = std::min(std::ssize(bytes) - done, part_size_ - within);
      part((offset + done) / part_size_).read(within, bytes.subspan(done, count));
      done += count;
    }
    return done;
  }
  Index expect(Index) override {
    for (Index number = 0; number < parts_; ++number) part(number);
    return 0;
  }
  bool sequential() const override { return true; }

 private:
  ByteSource& part(Index number) {
    if (number != open_number_) {
      open_number_ = -1;
      open_part_ = open_(number);
      open_number_ = number;
    }
    return *open_part_;
  }

  Index parts_;
  Index part_size_;
  std::function<SourcePointer(Index)> open_;
  Index open_number_ = -1;
  SourcePointer open_part_;
};

}  // namespace

void ByteSource::read(Index offset, std::span<std::byte> bytes) {
  if (read_some(offset, bytes) < std::ssize(bytes)) {
    throw Error("it is cut off: its data ends before the header says. Copy or export it again");
  }
}

std::string ByteSource::text(Index offset, Index count) {
  std::string bytes(count, '\0');
  bytes.resize(read_some(offset, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

// O_NONBLOCK keeps a named pipe from holding up the open.
InputFile::InputFile(const std::filesystem::path& path) : file_(path, O_RDONLY | O_NONBLOCK) {
  struct stat status{};
  if (fstat(file_.number(), &status) != 0) throw_system_error();
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
  size_ = status.st_size;
}

Index InputFile::read_some(Index offset, std::span<std::byte> bytes) {
  return offset < 0 || offset >= size_ ? 0 : file_.read_some(offset, bytes);
}

Index InputFile::expect(Index size) {
  if (size <= size_) return size_ - size;
  throw Error(
      "it is cut off: it has {} bytes where its header calls for {}. Copy or export it again",
      size_, size);
}

Index SequentialSource::read_some(Index offset, std::span<std::byte> bytes) {
  if (offset < position_) {
    restart();
    position_ = 0;
  }
  skip_to(offset);
  const Index count = position_ == offset ? decode_fully(bytes) : 0;
  // A checksum comes after the data.
  if (position_ == expected_) measure(expected_ + most_padding);
  return count;
}

Index SequentialSource::expect(Index size) {
  check_room(size);
  expected_ = size;
  return 0;
}

Index SequentialSource::measure(Index limit) {
  skip_to(limit + 1);
  if (position_ > limit) throw Error("it holds more data than its header declares");
  return position_;
}

Index SequentialSource::decode_fully(std::span<std::byte> bytes) {
  Index done = 0;
  while (done < std::ssize(bytes)) {
    const Index count = decode(bytes.subspan(done));
    if (count == 0) break;
    done += count;
    position_ += count;
  }
  return done;
}

void SequentialSource::skip_to(Index offset) {
  std::vector<std::byte> discarded;
  while (position_ < offset) {
    discarded.resize(std::min(offset - position_, Index{1} << 16));
    if (decode_fully(discarded) == 0) return;
  }
}

SourcePointer skip_bytes(SourcePointer source, Index offset) {
  if (offset < 0 || offset > farthest_offset) {
    throw Error("its header puts the data at byte {}, outside the file", offset);
  }
  return std::make_shared<SkippingSource>(std::move(source), offset);
}

SourcePointer concatenate(Index parts, Index part_size, std::function<SourcePointer(Index)> open) {
  return std::make_shared<ConcatenatedSource>(parts, part_size, std::move(open));
}

SourcePointer open_contents(const std::filesystem::path& path) {
  auto file = std::make_shared<InputFile>(path);
  const std::string magic = file->text(0, 10);
  if (magic.starts_with("\x1f\x8b\x08")) return decompressed(file, 0, Compression::deflate);
  if (magic.starts_with("BZh") && magic.ends_with("1AY&SY")) {
    return decompressed(file, 0, Compression::bzip2);
  }
  return file;
}

std::string InputFile::exact_text(Index offset, Index count) {
  if (offset < 0 || count < 0 || offset > size_ || count > size_ - offset)
    throw Error("it is cut off: it refers to data past its end. Copy or export it again");
  return text(offset, count);
}

std::shared_ptr<InputFile> open_uncompressed(const std::filesystem::path& path) {
  if (open_contents(path)->sequential())
    throw Error("it is compressed as a whole; decompress it first");
  return std::make_shared<InputFile>(path);
}

std::string first_bytes(const std::filesystem::path& path) {
  std::string start = open_contents(path)->text(0, 4096);
  if (start.empty()) throw Error("it is empty");
  return start;
}

}  // namespace voxmill::internal::io
