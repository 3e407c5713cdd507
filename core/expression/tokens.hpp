#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/index.hpp"

namespace voxmill::internal::expression {

inline constexpr std::size_t longest_text = std::size_t{1} << 16U;

// A stretch of a text. Lines and columns count from 1, and the rest is in bytes.
struct Place {
  int line = 1;
  int column = 1;
  std::size_t start = 0;
  std::size_t length = 0;
};

class Mistake : public UsageError {
 public:
  Mistake(const Place& where, std::string_view message)
      : UsageError("line {}, column {}: {}", where.line, where.column, message), place(where) {}
  // With the name of the text before it.
  Mistake(std::string_view label, const Mistake& within)
      : UsageError("{}, {}", label, within.what()), place(within.place) {}

  Place place;
};

struct Token {
  // A `line_end` is a ';' too. The last token is the `end`.
  enum class Kind { name, number, quoted, symbol, line_end, end };

  Kind kind;
  std::string_view text;  // without any quotes
  Place place;
  double number = 0;
};

// A line does not end within brackets or after an operator, or at all without `ends_at_lines`.
std::vector<Token> tokens_of(std::string_view text, bool ends_at_lines);

}  // namespace voxmill::internal::expression
