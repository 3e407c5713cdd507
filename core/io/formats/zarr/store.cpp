#include "io/formats/zarr/store.hpp"

#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "io/names.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

class FolderStore final : public ZarrStore {
 public:
  using ZarrStore::ZarrStore;

  std::optional<std::span<std::byte>> fetch(const Request& request, Scratch& scratch) override {
    const fs::path path = path_of(request.key);
    // A link that leads nowhere is an error, where a chunk that was never written is not.
    if (!fs::exists(fs::symlink_status(path))) return std::nullopt;
    InputFile file(path);
    const auto [offset, length] = range_in(file.size(), request);
    const auto bytes = scratch.bytes(length);
    file.read(offset, bytes);
    return bytes;
  }

  std::optional<std::vector<std::string>> list(const std::string& folder,
                                               bool only_folders) override {
    std::vector<std::string> names;
    for (const fs::path& path : folders_in(path_of(folder))) names.push_back(path.filename());
    if (only_folders) return names;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_of(folder))) {
      // A flat array may have millions of chunks, and a few names show that it has any.
      if (names.size() > 16) break;
      names.push_back(entry.path().filename());
    }
    return names;
  }
};

}  // namespace

std::pair<Index, Index> ZarrStore::range_in(Index size, const Request& request) {
  if (!request.offset) {
    if (size < 0 || size > request.length)
      throw Error("it is longer than the limit of {}", to_string(Bytes(request.length)));
    return {0, size};
  }
  const Index offset = *request.offset < 0 ? size + *request.offset : *request.offset;
  if (offset < 0 || offset > size || request.length > size - offset)
    throw Error("it is cut off: its index points past its end");
  return {offset, request.length};
}

StorePointer open_store(const fs::path& path) {
  if (is_url(path)) return open_http_store(path);
  return fs::is_regular_file(path) ? open_zip_store(path) : std::make_shared<FolderStore>(path);
}

bool is_zarr_metadata(std::string_view name) {
  return name == "zarr.json" || name == ".zattrs" || name == ".zgroup" || name == ".zarray" ||
         name == "attributes.json";
}

}  // namespace voxmill::internal::io
