#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/geometry.hpp"
#include "io/byte_source.hpp"
#include "io/format.hpp"

// What NRRD and MetaImage share: lines of fields, then voxels in that file or in others.

namespace voxmill::internal::io {

// Without a byte order mark or blanks at its start.
std::string_view text_start(std::string_view text);

// Lines may end in LF, CRLF or CR, and together take up to 16 MiB.
class LineReader {
 public:
  explicit LineReader(ByteSource& source);

  // Trimmed. Nothing at the end of the file.
  std::optional<std::string> next();
  // Where the next line starts.
  Index offset() const { return static_cast<Index>(position_); }

 private:
  ByteSource& source_;
  std::string text_;
  std::size_t position_ = 0;
  char line_end_ = '\n';
};

// Fields by name, in which case and blanks do not count.
class Fields {
 public:
  // Throws if the field is there already with another value.
  void add(std::string_view name, std::string_view value);

  bool has(std::string_view name) const;
  std::string_view text(std::string_view name, std::string_view otherwise = "") const;
  std::string_view required(std::string_view name) const;
  Index integer(std::string_view name, Index otherwise) const;
  // These give `count` items, or none if the field is absent.
  std::vector<std::string_view> words(std::string_view name, std::size_t count) const;
  std::vector<double> reals(std::string_view name, std::size_t count) const;
  // Positive whole numbers, of a field that must be there.
  std::vector<Index> sides(std::string_view name, std::size_t count) const;
  // From the fields that channel_lines wrote.
  void describe_channels(Geometry& geometry) const;

  // Throws an Error that quotes the field and says what it should hold.
  [[noreturn]] void reject(std::string_view name, std::string_view wanted) const;

 private:
  std::map<std::string, std::string> values_;
};

// One line for each name, which is quoted as JSON so that it stays on that line, and one for the
// acquisition.
std::string channel_lines(const Geometry& geometry, std::string_view separator);

// The voxels in the files that a field names: "NAME", "PATTERN FIRST LAST STEP" with one %d in the
// pattern, or "LIST", which stands for `listed`. Each file holds an equal share of `size`, and
// open(file, share) finds it there.
using DataOpener = std::function<SourcePointer(const std::shared_ptr<InputFile>&, Index)>;
bool is_file_list(std::string_view field);
SourcePointer open_data_files(const Input& header, std::string_view field,
                              std::vector<std::string> listed, Index size, const DataOpener& open);

}  // namespace voxmill::internal::io
