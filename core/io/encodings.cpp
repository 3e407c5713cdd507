#include "io/encodings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/text.hpp"
#include "data/visit_dtype.hpp"
#include "io/binary.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::string_view separators = " \t\r\n\v\f,";
constexpr Index batch_size = 1 << 16;

// Decodes its input a batch at a time.
class BatchSource : public SequentialSource {
 public:
  explicit BatchSource(SourcePointer input) : input_(std::move(input)) {}

 protected:
  // Appends what the front of `batch`, which lies at `offset`, decodes to, and returns its length.
  virtual std::size_t translate(std::string_view batch, Index offset, std::string& bytes) const = 0;

  ByteSource& input() const { return *input_; }

  void restart() final {
    offset_ = 0;
    taken_ = 0;
    decoded_.clear();
  }

  Index decode(std::span<std::byte> bytes) final {
    while (taken_ == decoded_.size()) {
      decoded_.clear();
      taken_ = 0;
      const std::string batch = input_->text(offset_, batch_size);
      if (batch.empty()) return 0;
      const std::size_t used = translate(batch, offset_, decoded_);
      if (used == 0) return 0;
      offset_ += static_cast<Index>(used);
    }
    const std::size_t count = std::min(bytes.size(), decoded_.size() - taken_);
    std::memcpy(bytes.data(), decoded_.data() + taken_, count);
    taken_ += count;
    return static_cast<Index>(count);
  }

 private:
  SourcePointer input_;
  Index offset_ = 0;
  std::string decoded_;
  std::size_t taken_ = 0;
};

class DecimalSource : public BatchSource {
 public:
  DecimalSource(SourcePointer text, DType dtype) : BatchSource(std::move(text)), dtype_(dtype) {}

 protected:
  std::size_t translate(std::string_view batch, Index, std::string& bytes) const override {
    // A full batch may end within a number.
    if (std::ssize(batch) == batch_size)
      batch = batch.substr(0, batch.find_last_of(separators) + 1);
    for (std::size_t start = batch.find_first_not_of(separators); start < batch.size();) {
      const std::string_view word =
          batch.substr(start, batch.find_first_of(separators, start) - start);
      if (!append_number(word, dtype_, bytes)) {
        throw Error("its data holds {:?}, which is not a {} value", word.substr(0, 20),
                    name_of(dtype_));
      }
      start = batch.find_first_not_of(separators, start + word.size());
    }
    return batch.size();
  }
  void check_room(Index size) override { input().expect(Bytes(size) / size_of(dtype_) * 2 - 1); }

 private:
  DType dtype_;
};

class HexadecimalSource : public BatchSource {
 public:
  using BatchSource::BatchSource;

 protected:
  std::size_t translate(std::string_view batch, Index, std::string& bytes) const override {
    std::size_t used = 0;
    std::string digits;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (separators.find(batch[i]) == std::string_view::npos) digits += batch[i];
      if (digits.size() == 2) {
        std::uint8_t value = 0;
        const char* end = digits.data() + 2;
        if (std::from_chars(digits.data(), end, value, 16).ptr != end) {
          throw Error("its data holds {:?}, which is not hexadecimal", digits);
        }
        bytes += static_cast<char>(value);
        digits.clear();
      }
      if (digits.empty()) used = i + 1;
    }
    return used;
  }
  void check_room(Index size) override { input().expect(size * 2); }
};

class HalfByteSource : public BatchSource {
 public:
  HalfByteSource(SourcePointer packed, Index row_length)
      : BatchSource(std::move(packed)), row_length_(row_length) {}

 protected:
  std::size_t translate(std::string_view batch, Index offset, std::string& bytes) const override {
    const Index row_bytes = divide_up(row_length_, 2);
    Index column = offset % row_bytes;
    for (const char pair : batch) {
      bytes += static_cast<char>(pair & 15);
      if (column * 2 + 1 < row_length_) bytes += static_cast<char>(pair >> 4 & 15);
      if (++column == row_bytes) column = 0;
    }
    return batch.size();
  }
  void check_room(Index size) override {
    input().expect(size / row_length_ * divide_up(row_length_, 2));
  }

 private:
  Index row_length_;
};

}  // namespace

bool append_number(std::string_view text, DType dtype, std::string& bytes) {
  return visit_dtype(dtype, [&]<class T>(T value) {
    if constexpr (std::is_integral_v<T>) {
      const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
      if (error == std::errc{} && stop == text.end()) {
        append<T>(bytes, value);
        return true;
      }
    }
    const auto real = parse_real(text);
    if (!real) return false;
    if constexpr (std::is_integral_v<T>) {
      // A whole number may be written as 3.0 or 1e3.
      using Limits = std::numeric_limits<T>;
      const bool fits =
          *real >= static_cast<double>(Limits::min()) && *real < std::ldexp(1, Limits::digits);
      if (!fits || *real != std::floor(*real)) return false;
    }
    append<T>(bytes, *real);
    return true;
  });
}

SourcePointer from_decimal_text(SourcePointer text, DType dtype) {
  return std::make_shared<DecimalSource>(std::move(text), dtype);
}

SourcePointer from_hexadecimal_text(SourcePointer text) {
  return std::make_shared<HexadecimalSource>(std::move(text));
}

SourcePointer from_half_bytes(SourcePointer packed, Index row_length) {
  return std::make_shared<HalfByteSource>(std::move(packed), row_length);
}

}  // namespace voxmill::internal::io
