#include "unit/io/helpers.hpp"

#include <algorithm>
#include <fstream>
#include <random>

namespace voxmill::internal::testing {

namespace fs = std::filesystem;

Volume random_volume(const Geometry& geometry, DType dtype, unsigned seed) {
  Volume volume(geometry, dtype);
  std::minstd_rand random(seed + 1);
  for (std::byte& byte : volume.bytes()) byte = static_cast<std::byte>(random() >> 8 & 0xff);
  return volume;
}

bool same_voxels(const Volume& a, const Volume& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::ranges::equal(a.bytes(), b.bytes());
}

std::string contents_of(const fs::path& path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

fs::path FileTest::save(const std::string& name, std::string_view bytes) const {
  fs::create_directories((folder / name).parent_path());
  std::ofstream(folder / name, std::ios::binary) << bytes;
  return folder / name;
}

fs::path FileTest::write(const std::string& name, const Volume& volume) {
  write_volume(folder / name, volume, {.overwrite = true}, monitor);
  return folder / name;
}

Volume FileTest::read(const std::string& name, const ReadOptions& options) {
  return read_volume(folder / name, options, monitor);
}

std::string FileTest::read_error(const std::string& name, const ReadOptions& options) {
  return error_of([&] { read(name, options); });
}

std::vector<std::string> FileTest::names_in_folder() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder.path())) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace voxmill::internal::testing
