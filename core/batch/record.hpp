#pragma once

#include "batch/recipe.hpp"
#include "io/checksum.hpp"

// How an output was made, kept in a file beside it.

namespace voxmill::internal::batch {

// A volume, table or transform that was read or written.
struct Fingerprint {
  // Relative to the record.
  std::string path;
  std::string geometry;
  std::string checksum;

  Fingerprint() = default;
  Fingerprint(const std::filesystem::path& file, const std::filesystem::path& folder,
              const Geometry& of_volume);
  bool same_volume(const Fingerprint& other) const;
};

struct Record {
  static constexpr std::string_view suffix = ".voxmill.json";

  std::string program;
  // TOML, with every default filled in and paths relative to the record.
  std::string recipe;
  // The flags of `run` that bear on the result.
  Arguments flags;
  // Those that the recipe names.
  std::vector<Fingerprint> files;
  Fingerprint input;
  Fingerprint output;

  static std::filesystem::path beside(const std::filesystem::path& output);
  // Nothing if there is no such file. Throws if it is not a record of version 1.
  static std::optional<Record> read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;
  std::string json() const;
  // Empty if it has none of that name.
  std::string flag(std::string_view name) const;
  // Whether the two have the same recipe, files and flags.
  bool same_method(const Record& other) const;
};

// Of the files that a program has read.
std::vector<Fingerprint> fingerprints_of(const Files& files, const std::filesystem::path& folder,
                                         Monitor& monitor);

}  // namespace voxmill::internal::batch
