#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <utility>

#include "base/size.hpp"

namespace voxmill::internal::io {

// Throws an Error that puts errno into words.
[[noreturn]] void throw_system_error();

// An open file. Any number of threads may read and write through it.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  // Throws if the file cannot be opened. A new file gets the permissions that the umask leaves.
  Descriptor(const std::filesystem::path& path, int flags);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  // Returns fewer bytes than asked for only at the end of the file.
  Index read_some(Index offset, std::span<std::byte> bytes) const;
  void write(Index offset, std::span<const std::byte> bytes) const;
  // Sets the size, and finds out now whether the disk has room.
  void reserve(Index size) const;
  // Returns when the contents are on the disk.
  void flush() const;

 private:
  int number_ = -1;
};

// A file in `folder` that has no name, and so goes when it is closed.
Descriptor scratch_file(const std::filesystem::path& folder);

}  // namespace voxmill::internal::io
