#pragma once

#include <bit>
#include <map>

#include "data/dtype.hpp"
#include "io/byte_source.hpp"

// Image directories as bytes, for what libtiff does not read or write.

namespace voxmill::internal::io {

// As it is stored, since some vendors' counts do not say how long their values are.
class StoredDirectory {
 public:
  struct Entry {
    std::uint16_t type;
    Index count;
    // Where the value lies.
    Index offset;
  };

  // At 0 is the file's first.
  StoredDirectory(InputFile& file, Index offset);

  std::optional<Entry> find(std::uint16_t tag) const;
  std::string text(std::uint16_t tag) const;
  std::vector<Index> numbers(std::uint16_t tag) const;
  Index number(std::uint16_t tag, Index otherwise) const;

  // 0 after the last.
  Index next = 0;

 private:
  InputFile& file_;
  std::endian order_;
  std::map<std::uint16_t, Entry> entries_;
};

// Builds a little-endian one. Tags are added in ascending order.
class Directory {
 public:
  explicit Directory(bool big) : big_(big) {}

  // That of a file whose first directory lies at `first`.
  static std::string file_header(bool big, Index first);

  void add(std::uint16_t tag, std::uint16_t type, std::size_t count, std::string value);
  void add_number(std::uint16_t tag, std::uint16_t type, Index number);
  void add_offsets(std::uint16_t tag, std::span<const Index> offsets);
  void add_fraction(std::uint16_t tag, double number);
  // The directory at `offset`, followed by the values that do not fit in it. Its length is even.
  std::string encode(Index offset, Index next) const;

 private:
  struct Entry {
    std::uint16_t tag;
    std::uint16_t type;
    std::size_t count;
    std::string value;
  };

  void append_word(std::string& bytes, std::uint64_t word) const;

  bool big_;
  std::vector<Entry> entries_;
};

inline constexpr Index largest_classic_tiff = (Index{1} << 32) - 1;

std::uint16_t tiff_sample_format(DType dtype);

}  // namespace voxmill::internal::io
