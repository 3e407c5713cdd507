#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/reader.hpp"

// The HDF5 library, which serves one thread at a time.

namespace voxmill::internal::io {

// To be held during each call of it.
std::unique_lock<std::recursive_mutex> lock_hdf5();

// An identifier that it has given out. Making one throws if that stands for an error.
class Hdf5Id {
 public:
  Hdf5Id() = default;
  explicit Hdf5Id(std::int64_t id);

  operator std::int64_t() const { return id_ ? *id_ : -1; }
  // Gives the status, which the destructor could not.
  std::int64_t close();

 private:
  std::shared_ptr<std::int64_t> id_;
};

// Throws if the status stands for an error.
std::int64_t check_hdf5(std::int64_t status);
// The little-endian type.
Hdf5Id hdf5_type(DType dtype);

// An open group or dataset. Asking for what is not there gives null, or nothing.
class Hdf5Node {
 public:
  Hdf5Node() = default;
  // A file's root.
  explicit Hdf5Node(const std::filesystem::path& path);

  explicit operator bool() const { return id_ >= 0; }
  // Throws if the path leads through a link to a file that is missing.
  Hdf5Node operator[](const std::string& path) const;
  // The paths of all that lies below it, in the order of their names.
  std::vector<std::string> paths() const;
  // The file that it lies in, which a link may make another.
  std::filesystem::path file() const;

  // Of a dataset. It has no type unless it holds numbers.
  std::vector<Index> sides() const;
  std::optional<DType> dtype() const;

  // Of an attribute. Several texts are joined, since Imaris has one for each letter.
  std::string text(const std::string& name) const;
  std::vector<double> numbers(const std::string& name) const;

  const Hdf5Id& id() const { return id_; }

 private:
  Hdf5Id id_;
};

// The header needs its format, its geometry and a letter for each of the dataset's axes. Where it
// has a `stored` type of the dataset's width, the bits are taken for that.
std::unique_ptr<VolumeReader> open_dataset(const Hdf5Node& node, FileHeader header,
                                           std::optional<DType> stored = std::nullopt);

}  // namespace voxmill::internal::io
