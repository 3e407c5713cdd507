#include "io/formats/nd2/settings.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/binary.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/compression.hpp"
#include "io/unicode.hpp"
#include "io/xml.hpp"

namespace voxmill::internal::io {
namespace {

constexpr int most_depth = 64;
constexpr Index most_settings = 2'000'000;
constexpr Bytes largest_inflated = mebibytes(64);

enum class Type : std::uint8_t {
  flag = 1,
  int32 = 2,
  uint32 = 3,
  int64 = 4,
  uint64 = 5,
  real = 6,
  pointer = 7,
  text = 8,
  bytes = 9,
  level = 11,
  compressed = 76
};

const Nd2Setting& absent() {
  static const Nd2Setting none;
  return none;
}

class Parser {
 public:
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than most_depth
  Nd2Setting from_xml(const Xml& element, int depth) {
    count_in(depth);
    const std::string value = element.text("value");
    Nd2Setting setting{std::string(element.name()), parse_real(value), value};
    if (element.text("runtype") == "bool") setting.number = value == "true" ? 1 : 0;
    for (const Xml& child : element.children())
      setting.members.push_back(from_xml(child, depth + 1));
    return setting;
  }

  // Takes one from the start of `rest`.
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than most_depth
  Nd2Setting from_bytes(std::string_view& rest, int depth) {
    count_in(depth);
    const Record record(rest, std::endian::little);
    const auto type = record.get<Type>(0);
    if (type == Type::compressed) {
      record.text(0, 12);
      const std::string inflated = inflate(std::exchange(rest, {}).substr(12));
      std::string_view inner = inflated;
      return from_bytes(inner, depth + 1);
    }
    const std::size_t at = 2 + std::size_t{2} * record.get<std::uint8_t>(1);
    Nd2Setting setting{from_utf16_bytes(record.text(2, at - 2))};
    std::size_t end = at;
    const auto take = [&]<class T>(T) {
      setting.number = static_cast<double>(record.get<T>(at));
      end += sizeof(T);
    };
    switch (type) {
      case Type::flag:
        take(std::uint8_t{});
        break;
      case Type::int32:
        take(std::int32_t{});
        break;
      case Type::uint32:
        take(std::uint32_t{});
        break;
      case Type::int64:
        take(std::int64_t{});
        break;
      case Type::uint64:
      case Type::pointer:
        take(std::uint64_t{});
        break;
      case Type::real:
        take(double{});
        break;
      case Type::text:
        while (record.get<char16_t>(end) != 0) end += 2;
        setting.text = from_utf16_bytes(record.text(at, end - at));
        end += 2;
        break;
      case Type::bytes:
        setting.text = record.text(at + 8, record.get<std::uint64_t>(at));
        end += 8 + setting.text.size();
        break;
      case Type::level: {
        // Its length counts from its own start. A table of the members' offsets follows.
        const std::size_t count = record.get<std::uint32_t>(at);
        end = std::max(record.text(0, record.get<std::uint64_t>(at + 4)).size(), at + 12);
        std::string_view inner = record.text(at + 12, end - at - 12);
        while (setting.members.size() < count && !inner.empty())
          setting.members.push_back(from_bytes(inner, depth + 1));
        end += 8 * count;
        break;
      }
      default:
        throw_damaged("a setting of an unknown type");
    }
    rest.remove_prefix(std::min(end, rest.size()));
    return setting;
  }

 private:
  void count_in(int depth) {
    if (depth > most_depth || ++settings_ > most_settings)
      throw Error("its metadata is past the limits of {} settings and {} levels", most_settings,
                  most_depth);
  }

  std::string inflate(std::string_view stored) {
    const auto room = scratch_.bytes(std::min(inflation_left_, std::ssize(stored) * 1032));
    const Index size = decompress(Compression::deflate, std::as_bytes(std::span(stored)), room);
    inflation_left_ -= size;
    return std::string(as_text(room.first(size)));
  }

  Index settings_ = 0;
  Index inflation_left_ = largest_inflated.count();
  Scratch scratch_;
};

}  // namespace

Nd2Setting Nd2Setting::parse(std::string_view chunk) {
  if (chunk.empty()) return {};
  if (!chunk.starts_with('<')) return Parser().from_bytes(chunk, 0);
  const Xml root = Xml::parse(chunk, "ND2 metadata");
  return Parser().from_xml(root.children().empty() ? root : root.children()[0], 0);
}

const Nd2Setting& Nd2Setting::operator[](std::string_view key) const {
  const auto found = std::ranges::find(members, key, &Nd2Setting::name);
  return found == members.end() ? absent() : *found;
}

const Nd2Setting& Nd2Setting::at(std::size_t index) const {
  return index < members.size() ? members[index] : absent();
}

Index Nd2Setting::count() const {
  return number && *number >= 0 && *number < 1e15 ? static_cast<Index>(*number) : 0;
}

bool Nd2Setting::is_set(std::size_t index) const {
  return index < text.size() ? text[index] != 0 : at(index).number.value_or(1) != 0;
}

}  // namespace voxmill::internal::io
