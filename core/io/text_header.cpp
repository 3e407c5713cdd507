#include "io/text_header.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/acquisition_note.hpp"
#include "io/folder.hpp"
#include "io/format.hpp"
#include "io/json.hpp"
#include "io/json_output.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr Index most_data_files = 1'000'000;

std::string key_of(std::string_view name) {
  std::string key = to_lower(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '\t'; });
  return key;
}

std::string channel_key(Index channel) { return fmt::format("channel_{}_name", channel); }

// "slice%03d.raw 1 40 1"
struct Pattern {
  std::string before;
  std::string after;
  bool zeros = false;
  Index width = 0;
  Index first = 0;
  Index step = 1;
  Index count = 0;

  std::string name(Index number) const {
    const Index value = first + number * step;
    return before +
           (zeros ? fmt::format("{:0{}}", value, width) : fmt::format("{:{}}", value, width)) +
           after;
  }
};

std::optional<Pattern> parse_pattern(std::string_view field) {
  const std::size_t percent = field.find('%');
  const std::size_t letter = field.find_first_not_of("0123456789", percent + 1);
  if (percent == std::string_view::npos || letter == std::string_view::npos ||
      (field[letter] != 'd' && field[letter] != 'i')) {
    return std::nullopt;
  }
  const std::string_view rest = field.substr(letter + 1);
  const std::string_view after = rest.substr(0, rest.find_first_of(" \t"));
  std::vector<Index> range;
  for (const std::string_view word : words_of(rest.substr(after.size()))) {
    const auto number = parse_integer(word);
    if (!number || *number > INT32_MAX || *number < INT32_MIN) return std::nullopt;
    range.push_back(*number);
  }
  if (range.size() < 2) return std::nullopt;
  const std::string_view width = field.substr(percent + 1, letter - percent - 1);
  const Index step = range.size() > 2 ? range[2] : 1;
  return Pattern{std::string(field.substr(0, percent)),
                 std::string(after),
                 width.starts_with('0'),
                 std::clamp<Index>(parse_integer(width).value_or(1), 1, 255),
                 range[0],
                 step,
                 step == 0 ? 0 : (range[1] - range[0]) / step + 1};
}

}  // namespace

std::string_view text_start(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return trim(text);
}

LineReader::LineReader(ByteSource& source) : source_(source), text_(source.text(0, 4096)) {
  if (text_.starts_with(byte_order_mark)) position_ = byte_order_mark.size();
  // The first line decides, since binary voxels may follow a lone CR with an LF.
  const std::size_t end = text_.find_first_not_of('\r', text_.find_first_of("\r\n"));
  if (end != std::string::npos && text_[end] != '\n') line_end_ = '\r';
}

std::optional<std::string> LineReader::next() {
  std::size_t end = text_.find(line_end_, position_);
  while (end == std::string::npos) {
    if (Bytes(std::ssize(text_)) >= mebibytes(16))
      throw Error("its header is longer than the limit of 16 MiB");
    const std::string more = source_.text(std::ssize(text_), std::ssize(text_));
    if (more.empty() && position_ >= text_.size()) return std::nullopt;
    text_ += more;
    end = more.empty() ? text_.size() - 1 : text_.find(line_end_, position_);
  }
  const std::string_view line = std::string_view(text_).substr(position_, end + 1 - position_);
  position_ = end + 1;
  return std::string(trim(line));
}

void Fields::add(std::string_view name, std::string_view value) {
  const auto [place, added] = values_.emplace(key_of(name), trim(value));
  if (!added && place->second != trim(value)) {
    throw Error("its header gives {:?} twice, as {:?} and as {:?}; keep one",
                trim(name).substr(0, 40), place->second.substr(0, 80), trim(value).substr(0, 80));
  }
}

bool Fields::has(std::string_view name) const { return values_.contains(key_of(name)); }

std::string_view Fields::text(std::string_view name, std::string_view otherwise) const {
  const auto found = values_.find(key_of(name));
  return found == values_.end() ? otherwise : found->second;
}

std::string_view Fields::required(std::string_view name) const {
  if (!has(name)) throw Error("its header has no '{}' field", name);
  return text(name);
}

Index Fields::integer(std::string_view name, Index otherwise) const {
  const auto value = has(name) ? parse_integer(text(name)) : otherwise;
  if (!value) reject(name, "a whole number");
  return *value;
}

std::vector<std::string_view> Fields::words(std::string_view name, std::size_t count) const {
  auto items = words_of(text(name));
  if (has(name) && items.size() != count) reject(name, fmt::format("{} values", count));
  return items;
}

std::vector<double> Fields::reals(std::string_view name, std::size_t count) const {
  std::vector<double> numbers;
  for (const std::string_view word : words(name, count)) {
    const auto number = parse_real(word);
    if (!number) reject(name, "numbers such as 0.5");
    numbers.push_back(*number);
  }
  return numbers;
}

std::vector<Index> Fields::sides(std::string_view name, std::size_t count) const {
  required(name);
  std::vector<Index> numbers;
  for (const std::string_view word : words(name, count)) {
    numbers.push_back(parse_integer(word).value_or(0));
    if (numbers.back() < 1) reject(name, "positive whole numbers");
  }
  return numbers;
}

void Fields::describe_channels(Geometry& geometry) const {
  for (Index channel = 0; channel < geometry.shape.c && has(channel_key(channel)); ++channel) {
    const std::string_view value = text(channel_key(channel));
    const Json quoted = Json::parse(value);
    geometry.channel_names.push_back(quoted.is_text() ? quoted.text() : to_utf8(value));
  }
  apply_acquisition_note(Json::parse(text("voxmill")), geometry);
}

void Fields::reject(std::string_view name, std::string_view wanted) const {
  throw Error("'{}' in its header is {:?}, where it should be {}", name, text(name).substr(0, 120),
              wanted);
}

std::string channel_lines(const Geometry& geometry, std::string_view separator) {
  std::string lines;
  for (Index channel = 0; const std::string& name : geometry.channel_names) {
    lines += fmt::format("{}{}{}\n", channel_key(channel++), separator, json_text(name));
  }
  if (const std::string note = acquisition_note(geometry); !note.empty())
    lines += fmt::format("voxmill{}{}\n", separator, note);
  return lines;
}

bool is_file_list(std::string_view field) {
  const auto words = words_of(field);
  return !words.empty() && words.size() <= 2 && to_lower(words.front()) == "list" &&
         field.find('.') == std::string_view::npos;
}

SourcePointer open_data_files(const Input& header, std::string_view field,
                              std::vector<std::string> listed, Index size, const DataOpener& open) {
  const auto pattern = parse_pattern(field);
  if (!is_file_list(field)) {
    const bool quoted = field.size() > 2 && field.starts_with('"') && field.ends_with('"');
    listed = {std::string(quoted ? field.substr(1, field.size() - 2) : field)};
  }
  const Index files = pattern ? pattern->count : std::ssize(listed);
  if (files < 1 || files > most_data_files || size % files != 0) {
    throw Error("its header names {} data files, which does not go with its shape", files);
  }
  std::vector<std::filesystem::path> paths;
  while (std::ssize(paths) < files) {
    const Index number = std::ssize(paths);
    paths.push_back(file_beside(header, pattern ? pattern->name(number) : listed[number]));
  }
  const auto open_part = [paths, open, share = size / files](Index number) {
    const std::filesystem::path& path = paths[number];
    SourcePointer source;
    naming_errors("read", path, [&] {
      source = open(std::make_shared<InputFile>(path), share);
      source->expect(share);
    });
    return source;
  };
  return files == 1 ? open_part(0) : concatenate(files, size / files, open_part);
}

}  // namespace voxmill::internal::io
