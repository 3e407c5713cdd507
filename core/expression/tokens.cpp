#include "expression/tokens.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace voxmill::internal::expression {
namespace {

using Kind = Token::Kind;

constexpr std::array<std::string_view, 8> pairs{"<=", ">=", "==", "!=", "&&", "||", "..", "**"};
constexpr std::string_view singles = "+-*/%^<>=!?:,.()[]";
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80; }

class Scanner {
 public:
  Scanner(std::string_view text, bool ends_at_lines) : text_(text), ends_at_lines_(ends_at_lines) {}

  std::vector<Token> scan() {
    if (text_.starts_with(byte_order_mark)) here_.start = byte_order_mark.size();
    while (here_.start < text_.size()) scan_one();
    take(Kind::end, 0);
    return std::move(tokens_);
  }

 private:
  char ahead(std::size_t count) const {
    return here_.start + count < text_.size() ? text_[here_.start + count] : '\0';
  }
  template <class Test>
  std::size_t run_from(std::size_t count, const Test& test) const {
    while (here_.start + count < text_.size() && test(ahead(count))) ++count;
    return count;
  }

  void skip(std::size_t count) {
    for (const char c : text_.substr(here_.start, count))
      here_.column += continues_character(c) ? 0 : 1;
    here_.start += count;
  }
  Token& take(Kind kind, std::size_t count) {
    Token& token = tokens_.emplace_back(Token{kind, text_.substr(here_.start, count), here_});
    token.place.length = count;
    skip(count);
    return token;
  }
  [[noreturn]] void refuse(std::size_t count, std::string_view message) {
    throw Mistake(take(Kind::end, count).place, message);
  }

  void scan_one() {
    const char first = ahead(0);
    if (first == '\n' || first == '\r') {
      scan_line_break();
    } else if (first == ' ' || first == '\t') {
      skip(1);
    } else if (first == '#') {
      skip(run_from(0, [](char c) { return c != '\n' && c != '\r'; }));
    } else if (first == ';') {
      take(Kind::line_end, 1);
    } else if (is_letter(first)) {
      take(Kind::name, run_from(0, [](char c) { return is_letter(c) || is_digit(c); }));
    } else if (is_digit(first) || (first == '.' && is_digit(ahead(1)))) {
      scan_number();
    } else if (first == '"' || first == '\'') {
      scan_quoted(first);
    } else {
      scan_symbol(first);
    }
  }

  void scan_line_break() {
    const std::size_t count = ahead(0) == '\r' && ahead(1) == '\n' ? 2 : 1;
    const bool goes_on = depth_ > 0 || (!tokens_.empty() && tokens_.back().kind == Kind::symbol &&
                                        tokens_.back().text != ")" && tokens_.back().text != "]");
    if (ends_at_lines_ && !goes_on) {
      take(Kind::line_end, count);
    } else {
      skip(count);
    }
    ++here_.line;
    here_.column = 1;
  }

  void scan_number() {
    std::size_t count = run_from(0, is_digit);
    if (ahead(count) == '.' && ahead(count + 1) != '.') count = run_from(count + 1, is_digit);
    const std::size_t digits = count + (ahead(count + 1) == '-' || ahead(count + 1) == '+' ? 2 : 1);
    if ((ahead(count) == 'e' || ahead(count) == 'E') && is_digit(ahead(digits)))
      count = run_from(digits, is_digit);
    const auto value = parse_real(text_.substr(here_.start, count));
    if (!value || !std::isfinite(*value)) refuse(count, "this number is out of range");
    take(Kind::number, count).number = *value;
  }

  void scan_quoted(char quote) {
    const std::size_t end =
        run_from(1, [&](char c) { return c != quote && c != '\n' && c != '\r' && c != '\0'; });
    if (ahead(end) != quote) refuse(1, "this quote is not closed on its line");
    Token& token = take(Kind::quoted, end + 1);
    token.text = token.text.substr(1, end - 1);
  }

  void scan_symbol(char first) {
    if (std::ranges::count(pairs, text_.substr(here_.start, 2)) > 0) {
      take(Kind::symbol, 2);
      return;
    }
    if (singles.find(first) == std::string_view::npos) {
      const bool is_plain = first > ' ' && first < '\x7F';
      refuse(run_from(1, continues_character),
             is_plain ? fmt::format("'{}' has no meaning here", first)
                      : "only plain ASCII can stand outside comments and quotes. Type it again, "
                        "or save the file as UTF-8");
    }
    if (first == '(' || first == '[') ++depth_;
    if (first == ')' || first == ']') --depth_;
    take(Kind::symbol, 1);
  }

  std::string_view text_;
  bool ends_at_lines_;
  Place here_;
  int depth_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokens_of(std::string_view text, bool ends_at_lines) {
  if (text.size() > longest_text)
    throw Mistake({}, fmt::format("the text is too long: the limit is {} bytes", longest_text));
  return Scanner(text, ends_at_lines).scan();
}

}  // namespace voxmill::internal::expression
