#include <algorithm>
#include <limits>
#include <ranges>

#include "base/text.hpp"
#include "expression/builtins.hpp"

namespace voxmill::internal::expression {
namespace {

using Kind = Token::Kind;

enum class Dialect { rule, formula, kernel };

struct Infix {
  std::string_view symbol;
  int level;
  Op op;
  bool swaps = false;
};

constexpr std::array<Infix, 13> infixes{{{"||", 0, Op::either},
                                         {"&&", 1, Op::both},
                                         {"<", 2, Op::less},
                                         {">", 2, Op::less, true},
                                         {"<=", 2, Op::less_equal},
                                         {">=", 2, Op::less_equal, true},
                                         {"==", 2, Op::equal},
                                         {"!=", 2, Op::unequal},
                                         {"+", 3, Op::add},
                                         {"-", 3, Op::subtract},
                                         {"*", 4, Op::multiply},
                                         {"/", 4, Op::divide},
                                         {"%", 4, Op::mod}}};

constexpr std::array<std::string_view, 6> reserved{"x", "y", "z", "r", "step", "pi"};

// NOLINTBEGIN(misc-no-recursion): no deeper than deepest_nesting
class Parser {
 public:
  Parser(std::string_view text, Dialect dialect)
      : dialect_(dialect), tokens_(tokens_of(text, dialect != Dialect::kernel)) {}

  Rule parse(const std::vector<Variable>& inputs) {
    for (const Variable& input : inputs) add_field(input, builtins_.number(0));
    skip_line_ends();
    while (peek().kind != Kind::end && (dialect_ == Dialect::rule || starts_statement())) {
      statement();
      if (peek().kind != Kind::end && peek().kind != Kind::line_end && dialect_ != Dialect::kernel)
        refuse_next("an operator or the end of the line");
      skip_line_ends();
    }
    dialect_ == Dialect::rule ? finish_rule() : finish_formula();
    return std::move(rule_);
  }

  std::vector<Slider> parse_sliders() {
    while (peek().kind != Kind::end) {
      if (take().text == "parameter" && peek().kind == Kind::name) parameter(take());
    }
    return std::move(rule_.sliders);
  }

 private:
  struct Binding {
    enum class Role { parameter, field, temporary };

    Role role;
    Term term;
    Place place{};
    bool used = false;
  };
  using Role = Binding::Role;

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() {
    const Token& token = peek();
    ++next_;
    check_size(token);
    return token;
  }
  bool sees(std::string_view word, std::size_t ahead = 0) const {
    return peek(ahead).kind != Kind::quoted && peek(ahead).text == word;
  }
  bool accept(std::string_view word) {
    if (!sees(word)) return false;
    take();
    return true;
  }
  void expect(std::string_view word) {
    if (!accept(word)) refuse_next(fmt::format("'{}'", word));
  }
  const Token& expect(Kind kind, std::string_view what) {
    if (peek().kind != kind) refuse_next(what);
    return take();
  }
  void skip_line_ends() {
    while (peek().kind == Kind::line_end) take();
  }

  template <class... Args>
  [[noreturn]] static void refuse(const Token& token, fmt::format_string<Args...> format,
                                  Args&&... args) {
    throw Mistake(token.place, fmt::format(format, std::forward<Args>(args)...));
  }
  [[noreturn]] void refuse_next(std::string_view expected) const {
    const Token& found = peek();
    if (sees("=")) refuse(found, "expected {}, and found '='. Compare with ==", expected);
    if (found.kind == Kind::end || found.kind == Kind::line_end)
      refuse(found, "expected {}, but the {} ends", expected,
             found.kind == Kind::end ? "text" : "line");
    refuse(found, "expected {}, and found '{}'", expected, found.text);
  }
  // A kernel's formula is not compiled, so its length is limit enough.
  void check_size(const Token& token) const {
    if (dialect_ != Dialect::kernel && rule_.tree.size() > most_nodes)
      refuse(token, "the text is too long: the limit is {} operations a voxel", most_nodes);
  }

  bool starts_statement() const {
    return peek().kind == Kind::name && (sees("=", 1) || peek(1).kind == Kind::name);
  }

  void statement() {
    const Token& first = expect(Kind::name, "a statement, such as 'field u' or 'u = u + 1'");
    if (sees("=") || sees(".")) {
      assignment(first);
      return;
    }
    std::vector<std::string> keywords{"parameter"};
    if (dialect_ != Dialect::kernel) keywords.emplace_back("boundary");
    if (dialect_ == Dialect::rule)
      keywords.insert(keywords.end(), {"field", "vector", "plot", "show"});
    if (std::ranges::count(keywords, first.text) == 0) {
      if (peek().kind != Kind::name) refuse_next("'='");
      refuse(first, "no statement begins with '{}'.{}", first.text,
             suggestion(first.text, keywords));
    }
    const Token& name = expect(Kind::name, "a name");
    if (first.text == "parameter") parameter(name);
    if (first.text == "boundary") boundary(name);
    if (first.text == "field" || first.text == "vector") field(name, first.text == "vector");
    if (first.text == "plot") plot(name);
    if (first.text != "show") return;
    if (binding_of(name).role != Role::field) refuse(name, "only a field can be shown");
    rule_.shown = name.text;
    while (peek().kind == Kind::name && peek().text != "every")
      rule_.styles.emplace_back(expect(Kind::name, "a style").text);
    if (peek().text != "every") return;
    expect(Kind::name, "every");
    const Token& count = expect(Kind::number, "a number of steps");
    if (count.number < 1 || count.number > 1000)
      refuse(count, "a frame takes from 1 to 1000 steps");
    rule_.steps_per_frame = static_cast<Index>(count.number);
  }

  void refuse_taken(const Token& name) const {
    if (std::ranges::count(reserved, name.text) > 0) {
      refuse(name, "'{}' is built in and cannot be set. Choose another name, or compare with ==",
             name.text);
    }
    if (names_.contains(name.text)) refuse(name, "'{}' has a meaning already", name.text);
  }

  double signed_number() {
    const double sign = accept("-") ? -1 : 1;
    accept("+");
    const Token& token = expect(Kind::number, "a number");
    if (token.number > std::numeric_limits<float>::max())
      refuse(token, "this number is too large for float32");
    return sign * token.number;
  }

  void parameter(const Token& name) {
    refuse_taken(name);
    expect("=");
    Slider slider{std::string(name.text), signed_number()};
    slider.low = std::min(0.0, 2 * slider.value);
    slider.high = slider.value == 0 ? 1 : std::max(0.0, 2 * slider.value);
    if (accept("in")) {
      const Token& start = peek();
      slider.low = signed_number();
      expect("..");
      slider.high = signed_number();
      if (slider.low >= slider.high) refuse(start, "a range runs from low to high");
    }
    const int number = given_parameters + static_cast<int>(rule_.sliders.size());
    names_.emplace(name.text, Binding{Role::parameter, {rule_.tree.leaf(Op::given, number)}});
    rule_.sliders.push_back(slider);
  }

  void boundary(const Token& name) {
    const std::vector<std::string> names{"zero", "nearest", "reflect", "mirror", "wrap"};
    const auto found = std::ranges::find(names, name.text);
    if (found == names.end())
      refuse(name, "there is no boundary '{}'.{}", name.text, suggestion(name.text, names));
    if (rule_.boundary) refuse(name, "the boundary is set already");
    rule_.boundary = static_cast<Boundary>(found - names.begin());
  }

  static Term fitted(const Token& name, std::size_t width, const Term& term) {
    if (term.size() > width) {
      refuse(name, "'{}' takes a scalar, and this is a vector. Take its .x, .y, .z or length",
             name.text);
    }
    Term filled(width);
    for (std::size_t i = 0; i < width; ++i) filled[i] = term[i % term.size()];
    return filled;
  }

  void add_field(const Variable& variable, const Term& initial) {
    Term term;
    while (term.size() < variable.channels()) {
      rule_.initial.push_back(initial[term.size() % initial.size()]);
      term.push_back(rule_.tree.leaf(Op::field, static_cast<int>(rule_.initial.size()) - 1));
    }
    names_.emplace(variable.name, Binding{Role::field, term});
    rule_.fields.push_back(variable);
  }

  void field(const Token& name, bool is_vector) {
    refuse_taken(name);
    const Variable variable{std::string(name.text), is_vector};
    add_field(variable,
              fitted(name, variable.channels(), accept("=") ? expression() : builtins_.number(0)));
    if (rule_.initial.size() > most_channels)
      refuse(name, "there are too many fields: the limit is {} channels", most_channels);
  }

  void plot(const Token& name) {
    if (name.text == "iteration" || name.text == "time_point" ||
        std::ranges::count(rule_.plots, name.text, &Curve::name) > 0)
      refuse(name, "the plots have a column '{}' already", name.text);
    expect("=");
    const NodeId node = fitted(name, 1, expression())[0];
    if (!rule_.tree[node].uniform)
      refuse(name, "a plot is one number a step. Use sum, mean, min or max");
    rule_.plots.push_back({std::string(name.text), node});
  }

  void assignment(const Token& name) {
    const auto found = names_.find(name.text);
    if (found != names_.end() && found->second.role == Role::parameter)
      refuse(name, "'{}' is a parameter, which only its slider or --set can change", name.text);
    if (sees(".")) {
      Term& whole = binding_of(name).term;
      const std::size_t part = component(whole);
      expect("=");
      const NodeId value = fitted(name, 1, expression())[0];
      whole[part] = value;
      return;
    }
    if (found == names_.end()) refuse_taken(name);
    expect("=");
    const Term value = expression();
    Binding& binding =
        names_.try_emplace(std::string(name.text), Binding{Role::temporary, value, name.place})
            .first->second;
    binding.term = binding.role == Role::field ? fitted(name, binding.term.size(), value) : value;
  }

  Binding& binding_of(const Token& name) {
    if (const auto found = names_.find(name.text); found != names_.end()) return found->second;
    std::vector<std::string> known(names_.size());
    std::ranges::copy(std::views::keys(names_), known.begin());
    std::ranges::copy(builtins_.value_names(), std::back_inserter(known));
    refuse(name, "nothing is called '{}' at this point.{}", name.text,
           suggestion(name.text, known));
  }

  void finish_rule() {
    if (rule_.fields.empty()) refuse(tokens_[0], "a rule needs a field. Begin it with 'field u'");
    std::vector<std::string> fields;
    for (const Variable& variable : rule_.fields) {
      const Term& term = names_.at(fields.emplace_back(variable.name)).term;
      rule_.next.insert(rule_.next.end(), term.begin(), term.end());
    }
    for (const auto& [name, binding] : names_) {
      if (binding.role != Role::temporary || binding.used) continue;
      rule_.warnings.push_back(fmt::format("line {}: '{}' is not a field, and is never used.{}",
                                           binding.place.line, name, suggestion(name, fields)));
    }
  }

  void finish_formula() {
    const Token& start = peek();
    if (start.kind == Kind::end && next_ > 0)
      refuse(start, "the formula must end with its value: write only the right-hand side");
    rule_.next = expression();
    skip_line_ends();
    if (sees(",")) refuse(peek(), "a comma stands outside a function's brackets");
    if (peek().kind != Kind::end) refuse_next("an operator");
    if (dialect_ == Dialect::kernel && rule_.next.size() > 1)
      refuse(start, "a kernel is a scalar, and this is a vector");
    check_size(start);
  }

  template <class Body>
  Term nested(const Body& body) {
    if (++depth_ > deepest_nesting)
      refuse(peek(), "this is nested too deeply: the limit is {} levels", deepest_nesting);
    Term term = body();
    --depth_;
    return term;
  }

  Term expression() {
    return nested([&] {
      Term condition = binary(0);
      if (!accept("?")) return condition;
      const Term chosen = expression();
      expect(":");
      return builtins_.apply(Op::select, {condition, chosen, expression()});
    });
  }

  Term binary(int lowest) {
    Term left = unary();
    while (true) {
      const auto* infix =
          std::ranges::find_if(infixes, [&](const Infix& one) { return sees(one.symbol); });
      if (infix == infixes.end() || infix->level < lowest) return left;
      take();
      const Term right = binary(infix->level + 1);
      left = builtins_.apply(infix->op, infix->swaps ? Terms{right, left} : Terms{left, right});
    }
  }

  Term unary() {
    const auto operand = [&] { return nested([&] { return unary(); }); };
    if (accept("+")) return operand();
    if (accept("-")) return builtins_.apply(Op::negate, {operand()});
    if (accept("!")) return builtins_.apply(Op::equal, {operand(), builtins_.number(0)});
    Term base = primary();
    while (sees(".") || (sees("[") && dialect_ != Dialect::kernel))
      base = sees(".") ? Term{base[component(base)]} : neighbour(base);
    return accept("^") || accept("**") ? builtins_.power(base, operand()) : base;
  }

  std::size_t component(const Term& term) {
    const Token& dot = take();
    if (term.size() == 1) refuse(dot, "only a vector has .x, .y and .z");
    if (!sees("x") && !sees("y") && !sees("z")) refuse_next("x, y or z");
    return static_cast<std::size_t>(take().text[0] - 'x');
  }

  Index whole_number(std::string_view what, Index limit) {
    const Token& start = peek();
    const Term term = expression();
    const Node& node = rule_.tree[term[0]];
    if (term.size() > 1 || node.op != Op::constant || node.value != std::round(node.value))
      refuse(start, "{} must be a constant whole number", what);
    if (std::abs(node.value) > static_cast<double>(limit))
      refuse(start, "{} reaches too far: the limit is {} voxels", what, limit);
    return static_cast<Index>(node.value);
  }

  Term neighbour(const Term& term) {
    take();
    Point offset;
    for (int axis = 0; axis < 3; ++axis) {
      offset[axis] = whole_number("an offset", farthest_neighbour);
      if (!accept(axis < 2 ? "," : "]")) refuse_next("three offsets, as in u[dz, dy, dx]");
    }
    return builtins_.shifted(term, offset);
  }

  Term primary() {
    if (peek().kind == Kind::number) {
      if (dialect_ != Dialect::kernel) return builtins_.number(signed_number());
      return builtins_.number(take().number);
    }
    if (sees("(")) {
      const Token& bracket = take();
      Term inner = expression();
      close(bracket);
      return inner;
    }
    const Token& name = expect(Kind::name, "a value");
    if (sees("(")) return call(name);
    if (!names_.contains(name.text)) {
      if (auto term = builtins_.value_named(name.text)) return std::move(*term);
    }
    Binding& binding = binding_of(name);
    binding.used = true;
    return binding.term;
  }

  void close(const Token& bracket) {
    if (accept(")")) return;
    if (peek().kind == Kind::end || peek().place.line > tokens_[next_ - 1].place.line)
      refuse(bracket, "this bracket is not closed");
    refuse_next("')'");
  }

  Term call(const Token& name) {
    const Token& bracket = take();
    const bool convolves = name.text == "convolve" || name.text == "correlate";
    Terms arguments;
    if (convolves && dialect_ != Dialect::kernel) {
      arguments.push_back(expression());
      const int number = kernel(name.text == "correlate");
      close(bracket);
      return builtins_.apply(Op::convolve, arguments, number);
    }
    if (!sees(")")) arguments.push_back(argument(name));
    while (accept(",")) arguments.push_back(argument(name));
    close(bracket);
    return builtins_.call(name, arguments);
  }

  // A misspelt `convolve` should be named as that, and not by its kernel.
  Term argument(const Token& function) {
    if (peek().kind == Kind::quoted &&
        !suggestion(function.text, {"convolve", "correlate"}).empty())
      builtins_.call(function, {});
    return expression();
  }

  int kernel(bool flipped) {
    expect(",");
    const Token& text = expect(Kind::quoted, "a kernel in quotes, such as \"ball:6\"");
    KernelUse use{.text = std::string(trim(text.text)), .flipped = flipped, .place = text.place};
    while (accept(",")) {
      if (accept("normalize")) {
        use.normalize = true;
        continue;
      }
      if (!accept("size")) refuse_next("'normalize' or 'size = N'");
      expect("=");
      const Token& start = peek();
      use.size = whole_number("a kernel's size", 2 * farthest_neighbour + 1);
      if (use.size < 1) refuse(start, "a kernel's size is at least 1");
    }
    const auto key = [](const KernelUse& one) {
      return std::tie(one.text, one.flipped, one.normalize, one.size);
    };
    auto found = std::ranges::find(rule_.kernels, key(use), key);
    if (found == rule_.kernels.end()) found = rule_.kernels.insert(found, use);
    return static_cast<int>(found - rule_.kernels.begin());
  }

  Dialect dialect_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
  Rule rule_;
  Builtins builtins_{rule_.tree, dialect_ != Dialect::kernel};
  std::map<std::string, Binding, std::less<>> names_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Rule parse_rule(std::string_view text) { return Parser(text, Dialect::rule).parse({}); }

Rule parse_formula(std::string_view text, const std::vector<Variable>& inputs) {
  return Parser(text, Dialect::formula).parse(inputs);
}

Rule parse_kernel_formula(std::string_view text) { return Parser(text, Dialect::kernel).parse({}); }

std::vector<Slider> declared_sliders(const std::string& text) {
  return Parser(text, Dialect::formula).parse_sliders();
}

}  // namespace voxmill::internal::expression
