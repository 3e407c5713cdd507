#include <zip.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/codecs/chunk_codecs.hpp"
#include "io/formats/zarr/store.hpp"
#include "io/pool.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

struct Archive {
  std::unique_ptr<zip_t, decltype(&zip_discard)> handle{nullptr, zip_discard};

  zip_t* opened(const fs::path& path) {
    if (!handle) handle.reset(zip_open(path.c_str(), ZIP_RDONLY, nullptr));
    if (!handle) throw_damaged("no zip directory");
    return handle.get();
  }
};

class ZipStore final : public ZarrStore {
 public:
  explicit ZipStore(const fs::path& path) : ZarrStore(path) {
    const auto archive = archives_.borrow();
    zip_t* zip = archive->opened(path);
    std::optional<std::string> top;
    for (zip_int64_t index = 0; index < zip_get_num_entries(zip, 0); ++index) {
      const char* name = zip_get_name(zip, index, 0);
      if (name == nullptr || std::string_view(name).starts_with("__MACOSX/")) continue;
      // Of entries with one name, the last counts.
      const std::string& key = entries_.insert_or_assign(name, index).first->first;
      const std::size_t start = key.rfind('/') + 1;
      if (is_zarr_metadata(key.substr(start)) && (!top || start < top->size()))
        top = key.substr(0, start);
    }
    if (!top) throw Error("it is a zip file that holds no Zarr. Unzip it, and open what it holds");
    top_ = *top;
  }

  std::optional<std::span<std::byte>> fetch(const Request& request, Scratch& scratch) override {
    const auto found = entries_.find(top_ + request.key);
    if (found == entries_.end()) return std::nullopt;
    const auto archive = archives_.borrow();
    zip_t* zip = archive->opened(path_of(""));
    zip_stat_t about{};
    zip_stat_index(zip, found->second, 0, &about);
    const auto [offset, length] =
        range_in(static_cast<Index>(std::min<zip_uint64_t>(about.size, INT64_MAX)), request);
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(zip, found->second, 0), zip_fclose);
    if (!file) throw Error("its entry cannot be read ({}). Unzip it first", zip_strerror(zip));
    const auto read = [&](Index count) {
      const auto bytes = scratch.bytes(count);
      if (count > 0 && zip_fread(file.get(), bytes.data(), count) != count)
        throw_damaged(zip_file_strerror(file.get()));
      return bytes;
    };
    if (zip_file_is_seekable(file.get()) == 1) {
      if (zip_fseek(file.get(), offset, SEEK_SET) != 0)
        throw_damaged(zip_file_strerror(file.get()));
    } else {
      for (Index left = offset; left > 0;) left -= std::ssize(read(std::min<Index>(left, 1 << 20)));
    }
    const auto bytes = read(length);
    // The checksum is compared only at the end.
    if (char none = 0; !request.offset && zip_fread(file.get(), &none, 1) != 0)
      throw_damaged(zip_file_strerror(file.get()));
    return bytes;
  }

  std::optional<std::vector<std::string>> list(const std::string& folder,
                                               bool only_folders) override {
    const std::string start = top_ + (folder.empty() ? "" : folder + "/");
    std::set<std::string> names;
    for (auto entry = entries_.lower_bound(start);
         entry != entries_.end() && entry->first.starts_with(start); ++entry) {
      const std::string rest = entry->first.substr(start.size());
      if (!rest.empty() && (!only_folders || rest.find('/') != std::string::npos))
        names.insert(rest.substr(0, rest.find('/')));
    }
    std::vector<std::string> listed(names.begin(), names.end());
    std::ranges::stable_sort(listed, {}, &std::string::size);
    return listed;
  }

 private:
  Pool<Archive> archives_;
  std::map<std::string, zip_int64_t> entries_;
  // The folder within it that is the Zarr.
  std::string top_;
};

}  // namespace

StorePointer open_zip_store(const fs::path& path) { return std::make_shared<ZipStore>(path); }

}  // namespace voxmill::internal::io
