#include "io/formats/tiff/directory.hpp"

#include <tiff.h>

#include <cmath>

#include "io/binary.hpp"

namespace voxmill::internal::io {
namespace {

Index size_of_type(std::uint16_t type) {
  constexpr std::array sizes{1, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 1, 1, 8, 8, 8};
  return type < sizes.size() ? sizes.at(type) : 1;
}

Index number_at(const Record& record, Index offset, Index size) {
  if (size == 1) return record.get<std::uint8_t>(offset);
  if (size == 2) return record.get<std::uint16_t>(offset);
  return size == 4 ? record.get<std::uint32_t>(offset)
                   : static_cast<Index>(record.get<std::uint64_t>(offset) << 8 >> 8);
}

}  // namespace

StoredDirectory::StoredDirectory(InputFile& file, Index offset) : file_(file) {
  const std::string start = file.text(0, 16);
  order_ = start.starts_with('M') ? std::endian::big : std::endian::little;
  const Record header(start, order_);
  const Index word = header.get<std::uint16_t>(2) == TIFF_VERSION_BIG ? 8 : 4;
  if (offset == 0) offset = number_at(header, word, word);
  const Index counter = word == 8 ? 8 : 2;
  const Index count = number_at(Record(file.exact_text(offset, counter), order_), 0, counter);
  const Index entry_size = 4 + 2 * word;
  const std::string bytes = file.exact_text(offset + counter, count * entry_size + word);
  const Record table(bytes, order_);
  for (Index at = 0; at < count * entry_size; at += entry_size) {
    Entry entry{table.get<std::uint16_t>(at + 2), number_at(table, at + 4, word),
                offset + counter + at + 4 + word};
    if (entry.count * size_of_type(entry.type) > word)
      entry.offset = number_at(table, at + 4 + word, word);
    entries_.emplace(table.get<std::uint16_t>(at), entry);
  }
  next = number_at(table, count * entry_size, word);
}

std::optional<StoredDirectory::Entry> StoredDirectory::find(std::uint16_t tag) const {
  const auto found = entries_.find(tag);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::string StoredDirectory::text(std::uint16_t tag) const {
  const auto entry = find(tag);
  const std::string bytes = entry ? file_.exact_text(entry->offset, entry->count) : "";
  return bytes.substr(0, bytes.find('\0'));
}

std::vector<Index> StoredDirectory::numbers(std::uint16_t tag) const {
  const auto entry = find(tag);
  if (!entry) return {};
  const Index size = size_of_type(entry->type);
  const std::string bytes = file_.exact_text(entry->offset, entry->count * size);
  std::vector<Index> values(entry->count);
  for (Index i = 0; i < entry->count; ++i)
    values[i] = number_at(Record(bytes, order_), i * size, size);
  return values;
}

Index StoredDirectory::number(std::uint16_t tag, Index otherwise) const {
  const std::vector<Index> values = numbers(tag);
  return values.empty() ? otherwise : values.front();
}

std::string Directory::file_header(bool big, Index first) {
  std::string bytes = big ? std::string("II+\0\x08\0\0\0", 8) : std::string("II*\0", 4);
  Directory(big).append_word(bytes, first);
  return bytes;
}

void Directory::add(std::uint16_t tag, std::uint16_t type, std::size_t count, std::string value) {
  entries_.push_back({tag, type, count, std::move(value)});
}

void Directory::add_number(std::uint16_t tag, std::uint16_t type, Index number) {
  std::string value;
  append_word(value, number);
  add(tag, type, 1, value);
}

void Directory::add_offsets(std::uint16_t tag, std::span<const Index> offsets) {
  std::string value;
  for (const Index offset : offsets) append_word(value, offset);
  add(tag, big_ ? TIFF_LONG8 : TIFF_LONG, offsets.size(), value);
}

void Directory::add_fraction(std::uint16_t tag, double number) {
  // The last convergent of the continued fraction whose terms fit.
  std::array<double, 2> previous{0, 1};
  std::array<double, 2> best{1, 0};
  for (double rest = number; std::abs(best[0] - number * best[1]) > 1e-13 * best[0];) {
    const double whole = std::floor(rest);
    const std::array next{whole * best[0] + previous[0], whole * best[1] + previous[1]};
    if (!(std::max(next[0], next[1]) <= INT32_MAX)) break;
    previous = std::exchange(best, next);
    rest = 1 / (rest - whole);
  }
  if (best[0] == 0 || best[1] == 0)
    throw Error("a voxel size of {} is beyond TIFF's range; give it in another unit", 1 / number);
  std::string value;
  for (const double term : best) append<std::uint32_t>(value, term);
  add(tag, TIFF_RATIONAL, 1, value);
}

std::string Directory::encode(Index offset, Index next) const {
  const std::size_t word = big_ ? 8 : 4;
  std::string table;
  big_ ? append<std::uint64_t>(table, entries_.size())
       : append<std::uint16_t>(table, entries_.size());
  const std::size_t values_at = offset + table.size() + entries_.size() * (4 + 2 * word) + word;
  std::string values;
  for (const Entry& entry : entries_) {
    append<std::uint16_t>(table, entry.tag);
    append<std::uint16_t>(table, entry.type);
    append_word(table, entry.count);
    if (entry.value.size() <= word) {
      table += entry.value + std::string(word - entry.value.size(), '\0');
    } else {
      append_word(table, values_at + values.size());
      values += entry.value + std::string(entry.value.size() % 2, '\0');
    }
  }
  append_word(table, next);
  return table + values;
}

void Directory::append_word(std::string& bytes, std::uint64_t word) const {
  big_ ? append<std::uint64_t>(bytes, word) : append<std::uint32_t>(bytes, word);
}

std::uint16_t tiff_sample_format(DType dtype) {
  if (!is_integer(dtype)) return SAMPLEFORMAT_IEEEFP;
  return is_signed(dtype) ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

}  // namespace voxmill::internal::io
