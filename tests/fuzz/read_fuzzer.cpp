// The libFuzzer targets, one for each parser. VOXMILL_FUZZ_TARGET chooses; scripts/fuzz runs them.
#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include "io/binary.hpp"
#include "io/reader.hpp"
#include "support/layers.hpp"

namespace voxmill::internal::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_separator = "\n--next file--\n";

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  if (!value) throw Error("{} is not set; use scripts/fuzz", name);
  return value;
}

const fs::path& scratch_folder() {
  static const fs::path folder = fs::canonical(setting("VOXMILL_FUZZ_SCRATCH"));
  return folder;
}

fs::path save(const fs::path& name, std::string_view bytes) {
  fs::path path = scratch_folder() / name;
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

// Six pages of 2 x 2 bytes, so that mutation goes into the description and not the structure.
std::string tiff_described_as(std::string_view description) {
  constexpr int pages = 6;
  constexpr int directory_size = 2 + 6 * 12 + 4;
  constexpr int text_at = 8 + pages * directory_size;
  const int length = static_cast<int>(description.size()) + 1;
  std::string bytes("II*\0\x08\0\0\0", 8);
  for (int page = 1; page <= pages; ++page) {
    append<std::uint16_t>(bytes, 6);
    const std::array<std::array<int, 4>, 6> tags{{{256, 4, 1, 2},
                                                  {257, 4, 1, 2},
                                                  {258, 3, 1, 8},
                                                  {270, 2, length, text_at},
                                                  {273, 4, 1, 8},
                                                  {279, 4, 1, 4}}};
    for (const auto& [tag, type, count, value] : tags) {
      append<std::uint16_t>(bytes, tag);
      append<std::uint16_t>(bytes, type);
      append<std::uint32_t>(bytes, count);
      append<std::uint32_t>(bytes, value);
    }
    append<std::uint32_t>(bytes, page < pages ? 8 + page * directory_size : 0);
  }
  return bytes.append(description) + '\0';
}

// Deals the input's parts out to the files of a folder.
fs::path save_folder(std::string_view input, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const std::size_t end = std::min(input.find(file_separator), input.size());
    save(name, input.substr(0, end));
    input.remove_prefix(std::min(end + file_separator.size(), input.size()));
  }
  return scratch_folder();
}

fs::path save_input(std::string_view input) {
  static const std::string target = setting("VOXMILL_FUZZ_TARGET");
  if (target == "tiff-description") return save("a.tif", tiff_described_as(input));
  if (target == "zarr2") return save_folder(input, {".zattrs", "0/.zarray", "0/0.0.0"});
  if (target == "zarr3") return save_folder(input, {"zarr.json", "0/zarr.json", "0/c/0/0/0"});
  if (target == "n5") return save_folder(input, {"attributes.json", "0/0/0"});
  if (target == "bdv") return save_folder(input, {"a.xml", "a.h5"}) / "a.xml";
  if (target == "dcm") return save_folder(input, {"1.dcm", "2.dcm", "3.dcm"});
  return save("a." + target, input);
}

bool reading = false;

// An Error is a right answer to bad input. Anything else that ends the read is a finding.
void read_input(std::string_view input) {
  const fs::path path = save_input(input);
  Monitor monitor;
  reading = true;
  try {
    const auto reader = open_volume(path, {}, monitor);
    const FileHeader& header = reader->header();
    // A sparse Zarr may rightly be vast.
    const Region start = overlap(Region::whole(header.geometry.shape), {{}, {3, 4, 6, 16, 16}});
    Scratch scratch;
    reader->read(scratch.block(header.dtype(), start));
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(path.native()) == std::string_view::npos) throw;
  }
  reading = false;
}

bool may_open(const char* name) {
  return !reading ||
         fs::path(name).lexically_normal().native().starts_with(scratch_folder().native());
}

}  // namespace
}  // namespace voxmill::internal::testing

// NOLINTBEGIN(readability-identifier-naming): the tools set the names
extern "C" {

int __real_open(const char* name, int flags, mode_t mode);

// A header can name any file. With the linker's --wrap, a mutated one reaches only our own.
int __wrap_open(const char* name, int flags, mode_t mode) {
  if (voxmill::internal::testing::may_open(name)) return __real_open(name, flags, mode);
  errno = ENOENT;
  return -1;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  voxmill::internal::testing::read_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
