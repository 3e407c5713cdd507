#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/block.hpp"

namespace voxmill::internal::io {

// Values by key, in a folder, a zip file or on a server. Any threads may use it.
class ZarrStore {
 public:
  struct Request {
    std::string key;
    // Without it the whole value is wanted, and `length` is its limit. Below 0 it counts from the
    // end.
    std::optional<Index> offset;
    Index length;

    friend auto operator<=>(const Request&, const Request&) = default;
  };

  explicit ZarrStore(std::filesystem::path root) : root_(std::move(root)) {}
  virtual ~ZarrStore() = default;

  // Nothing if the key is absent. Throws if the value is too short or too long.
  virtual std::optional<std::span<std::byte>> fetch(const Request& request, Scratch& scratch) = 0;
  // The names of the folders, or of everything, within a folder. A server does not tell.
  virtual std::optional<std::vector<std::string>> list(const std::string& folder,
                                                       bool only_folders) = 0;
  // One that takes long to answer wants to hear of many requests ahead.
  virtual bool is_remote() const { return false; }
  virtual void expect(const std::vector<Request>& /*requests*/) {}

  // For messages.
  std::filesystem::path path_of(const std::string& key) const {
    return key.empty() ? root_ : root_ / key;
  }

 protected:
  // Where the bytes start in a value of this size, and how many there are.
  static std::pair<Index, Index> range_in(Index size, const Request& request);

 private:
  std::filesystem::path root_;
};

using StorePointer = std::shared_ptr<ZarrStore>;

// A URL, a zip file, or else a folder.
StorePointer open_store(const std::filesystem::path& path);
StorePointer open_zip_store(const std::filesystem::path& path);
StorePointer open_http_store(const std::string& url);

// Whether it names a file that describes a group or an array.
bool is_zarr_metadata(std::string_view name);

}  // namespace voxmill::internal::io
