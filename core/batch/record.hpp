#pragma once

#include "batch/recipe.hpp"
#include "io/checksum.hpp"
#include "io/names.hpp"

// How an output was made, kept in a file beside it.

namespace voxmill::internal::batch {

// A volume, table or transform that was read or written.
struct Fingerprint {
  // Relative to the record.
  std::string path;
  std::string geometry;
  std::string checksum;
  // Empty if it has none, and in a record of the first release.
  std::string optics;

  Fingerprint() = default;
  Fingerprint(const std::filesystem::path& file, const std::filesystem::path& folder,
              const Geometry& of_volume);
  bool same_volume(const Fingerprint& recorded) const;
};

struct Record {
  std::string program;
  // TOML, with every default filled in and paths relative to the record.
  std::string recipe;
  // The flags of `run` that bear on the result.
  Arguments flags;
  // Those that the recipe names.
  std::vector<Fingerprint> files;
  Fingerprint input;
  Fingerprint output;
  // Both are empty in a record of the first release. Each choice is the text of a JSON object.
  std::string device;
  std::vector<std::string> chosen;

  // Nothing if there is no such file. Throws if it is not a record of version 1.
  static std::optional<Record> read(const std::filesystem::path& path);
  std::string json() const;
  // Empty if it has none of that name.
  std::string flag(std::string_view name) const;
  // Leaves out any that it has already.
  void add_choices(const std::vector<std::string>& more);
  // Where tiles were run alone: how each such step was cut, and the --memory that cuts it so.
  std::vector<std::string> independent_tiles() const;
  std::optional<std::string> memory_for_tiles() const;
  bool same_recipe(const std::string& other) const;
  // Whether a run with the recipe, files and flags of `wanted` would make the same.
  bool same_method(const Record& wanted) const;
};

// An exact value for --memory.
std::string memory_text(Bytes memory);
std::vector<std::string> choice_texts(const std::vector<Row>& choices);

// Of the files that a program has read.
std::vector<Fingerprint> fingerprints_of(const Files& files, const std::filesystem::path& folder,
                                         Monitor& monitor);

}  // namespace voxmill::internal::batch
