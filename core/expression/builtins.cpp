#include "expression/builtins.hpp"

#include <algorithm>
#include <numbers>

#include "base/text.hpp"

namespace voxmill::internal::expression {
namespace {

Point along(int part, Index distance) {
  Point offset;
  offset[2 - part] = distance;
  return offset;
}

// `kinds` has a letter for each argument: s for a scalar, v for a vector and a for any. A '+' at
// its end allows more.
void check_arguments(const Token& name, std::string_view kinds, const Terms& arguments) {
  const bool is_open = kinds.ends_with('+');
  const std::size_t count = kinds.size() - (is_open ? 1 : 0);
  if (arguments.size() < count || (!is_open && arguments.size() > count)) {
    throw Mistake(name.place, fmt::format("{} takes {}{} argument{}, not {}", name.text,
                                          is_open ? "at least " : "", count, count == 1 ? "" : "s",
                                          arguments.size()));
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (kinds[i] == 'a' || (kinds[i] == 'v') == (arguments[i].size() == 3)) continue;
    throw Mistake(name.place,
                  fmt::format("argument {} of {} must be a {}", i + 1, name.text,
                              kinds[i] == 'v' ? "vector, as from vector(x, y, z)"
                                              : "scalar, such as a vector's .x or length"));
  }
}

}  // namespace

struct Builtins::Entry {
  std::string_view name;
  std::string_view kinds;
  Term (*make)(Builtins&, const Terms&);
  bool needs_volume = false;
};

const std::vector<Builtins::Entry>& Builtins::entries() {
  using B = Builtins&;
  using T = const Terms&;
  static const std::vector<Entry> all{
      {"abs", "a", [](B b, T t) { return b.apply(Op::abs, t); }},
      {"ln", "a", [](B b, T t) { return b.apply(Op::log, t); }},
      {"pow", "aa", [](B b, T t) { return b.power(t[0], t[1]); }},
      {"min", "a+", [](B b, T t) { return b.gather(Op::least, Op::min, t); }},
      {"max", "a+", [](B b, T t) { return b.gather(Op::most, Op::max, t); }},
      {"sum", "a+", [](B b, T t) { return b.gather(Op::sum, Op::add, t); }},
      {"avg", "a+",
       [](B b, T t) {
         return b.apply(Op::divide, {b.fold(Op::add, t), b.number(static_cast<double>(t.size()))});
       }},
      {"clamp", "aaa", [](B b, T t) { return b.clamp(t[0], t[1], t[2]); }},
      {"mix", "aaa",
       [](B b, T t) {
         const Term change = b.apply(Op::subtract, {t[1], t[0]});
         return b.apply(Op::add, {t[0], b.apply(Op::multiply, {t[2], change})});
       }},
      {"smoothstep", "aaa", [](B b, T t) { return b.smoothstep(t); }},
      {"vector", "sss", [](B, T t) { return Term{t[0][0], t[1][0], t[2][0]}; }},
      {"dot", "vv", [](B b, T t) { return b.dot(t[0], t[1]); }},
      {"cross", "vv", [](B b, T t) { return b.cross(t[0], t[1]); }},
      {"length", "v", [](B b, T t) { return b.apply(Op::sqrt, {b.dot(t[0], t[0])}); }},
      {"random", "", [](B b, T) { return b.random(); }},
      {"rnd", "", [](B b, T) { return b.random(); }},
      {"normal", "", [](B b, T) { return b.normal(); }},
      {"noise", "v",
       [](B b, T t) {
         return b.apply(Op::noise,
                        {{t[0][0]}, {t[0][1]}, {t[0][2]}, {b.tree_.leaf(Op::given, given_seed)}});
       }},
      {"mean", "a", [](B b, T t) { return b.mean(t[0]); }, true},
      {"laplacian", "a", [](B b, T t) { return b.laplacian(t[0]); }, true},
      {"gradient", "s", [](B b, T t) { return b.gradient(t[0]); }, true},
      {"divergence", "v", [](B b, T t) { return b.divergence(t[0]); }, true},
      {"curl", "v", [](B b, T t) { return b.curl(t[0]); }, true},
      {"project", "v", [](B b, T t) { return b.project(t[0]); }, true},
      {"poisson", "a", [](B b, T t) { return b.apply(Op::poisson, t, 1); }, true},
      {"advect", "av",
       [](B b, T t) { return b.apply(Op::advect, {t[0], {t[1][0]}, {t[1][1]}, {t[1][2]}}); }, true},
  };
  return all;
}

Term Builtins::call(const Token& name, const Terms& arguments) {
  std::vector<std::string> known;
  if (sees_volume_) known = {"convolve", "correlate"};
  for (const Entry& entry : entries()) {
    if (entry.needs_volume && !sees_volume_) continue;
    if (known.emplace_back(entry.name) != name.text) continue;
    check_arguments(name, entry.kinds, arguments);
    return entry.make(*this, arguments);
  }
  for (int code = static_cast<int>(Op::mod); code < static_cast<int>(Op::noise); ++code) {
    const Function& function = function_of(static_cast<Op>(code));
    if (known.emplace_back(function.name) != name.text) continue;
    check_arguments(name, std::string(function.operands, 'a'), arguments);
    return apply(static_cast<Op>(code), arguments);
  }
  throw Mistake(name.place, fmt::format("there is no function '{}'.{}", name.text,
                                        suggestion(name.text, known)));
}

std::vector<std::string> Builtins::value_names() const {
  std::vector<std::string> names{"x", "y", "z", "r", "pi"};
  if (sees_volume_) names.insert(names.end(), {"step", "position", "size"});
  return names;
}

std::optional<Term> Builtins::value_named(std::string_view name) {
  if (name == "x" || name == "y" || name == "z")
    return Term{tree_.leaf(Op::position, 'z' - name[0])};
  if (name == "r") return apply(Op::sqrt, {dot(position(), position())});
  if (name == "pi" || name == "_pi") return number(std::numbers::pi);
  if (name == "_e") return number(std::numbers::e);
  if (!sees_volume_) return std::nullopt;
  if (name == "step") return Term{tree_.leaf(Op::given, given_step)};
  if (name == "position") return position();
  return name == "size" ? std::optional(sides()) : std::nullopt;
}

Term Builtins::apply(Op op, const Terms& operands, int index, Point offset) {
  Term result(std::ranges::max(operands, {}, &Term::size).size());
  for (std::size_t part = 0; part < result.size(); ++part) {
    Node node{op, {}, index, offset};
    for (const Term& operand : operands) node.operands.push_back(operand[part % operand.size()]);
    result[part] = tree_.add(std::move(node));
  }
  return result;
}

Term Builtins::power(const Term& base, const Term& exponent) {
  const Node& node = tree_[exponent[0]];
  const double count = exponent.size() == 1 && node.op == Op::constant ? node.value : NAN;
  if (count == 0.5) return apply(Op::sqrt, {base});
  if (count != std::round(count) || count == 0 || std::abs(count) > 8)
    return apply(Op::pow, {base, exponent});
  const Term product = fold(Op::multiply, Terms(static_cast<std::size_t>(std::abs(count)), base));
  return count > 0 ? product : apply(Op::divide, {number(1), product});
}

Term Builtins::fold(Op op, const Terms& terms) {
  Term result = terms.at(0);
  for (std::size_t i = 1; i < terms.size(); ++i) result = apply(op, {result, terms[i]});
  return result;
}

Term Builtins::gather(Op total, Op pairwise, const Terms& terms) {
  return terms.size() == 1 && sees_volume_ ? apply(total, terms) : fold(pairwise, terms);
}

Term Builtins::dot(const Term& a, const Term& b) {
  const Term products = apply(Op::multiply, {a, b});
  return fold(Op::add, {{products[0]}, {products[1]}, {products[2]}});
}

Term Builtins::cross(const Term& a, const Term& b) {
  return apply(Op::subtract, {apply(Op::multiply, {{a[1], a[2], a[0]}, {b[2], b[0], b[1]}}),
                              apply(Op::multiply, {{a[2], a[0], a[1]}, {b[1], b[2], b[0]}})});
}

Term Builtins::clamp(const Term& term, const Term& low, const Term& high) {
  return apply(Op::min, {apply(Op::max, {term, low}), high});
}

// By Box and Muller's method.
Term Builtins::normal() {
  const Term logarithm = apply(Op::log, {apply(Op::subtract, {number(1), random()})});
  const Term angle = apply(Op::multiply, {number(2 * std::numbers::pi), random()});
  return apply(Op::multiply, {apply(Op::sqrt, {apply(Op::multiply, {number(-2), logarithm})}),
                              apply(Op::cos, {angle})});
}

Term Builtins::smoothstep(const Terms& terms) {
  const Term part = clamp(apply(Op::divide, {apply(Op::subtract, {terms[2], terms[0]}),
                                             apply(Op::subtract, {terms[1], terms[0]})}),
                          number(0), number(1));
  return fold(Op::multiply,
              {part, part, apply(Op::subtract, {number(3), apply(Op::add, {part, part})})});
}

Term Builtins::position() {
  return {tree_.leaf(Op::position, 2), tree_.leaf(Op::position, 1), tree_.leaf(Op::position, 0)};
}

Term Builtins::sides() {
  return {tree_.leaf(Op::given, given_sides + 2), tree_.leaf(Op::given, given_sides + 1),
          tree_.leaf(Op::given, given_sides)};
}

Term Builtins::mean(const Term& term) {
  const Term all = sides();
  return apply(Op::divide,
               {apply(Op::sum, {term}), fold(Op::multiply, {{all[0]}, {all[1]}, {all[2]}})});
}

Term Builtins::slope(NodeId node, int part) {
  const Term rise =
      apply(Op::subtract, {shifted({node}, along(part, 1)), shifted({node}, along(part, -1))});
  return apply(Op::multiply, {number(0.5), rise});
}

Term Builtins::laplacian(const Term& term) {
  Terms pairs;
  for (int part = 0; part < 3; ++part)
    pairs.push_back(
        apply(Op::add, {shifted(term, along(part, -1)), shifted(term, along(part, 1))}));
  return apply(Op::subtract, {fold(Op::add, pairs), apply(Op::multiply, {number(6), term})});
}

Term Builtins::gradient(const Term& term) {
  return {slope(term[0], 0)[0], slope(term[0], 1)[0], slope(term[0], 2)[0]};
}

Term Builtins::divergence(const Term& term) {
  return fold(Op::add, {slope(term[0], 0), slope(term[1], 1), slope(term[2], 2)});
}

Term Builtins::curl(const Term& term) {
  Term result;
  for (int part = 0; part < 3; ++part) {
    const int next = (part + 1) % 3;
    const int last = (part + 2) % 3;
    result.push_back(apply(Op::subtract, {slope(term[last], next), slope(term[next], last)})[0]);
  }
  return result;
}

// The divergence of a gradient is a Laplacian of spacing 2. Beyond a wall, the flow through it is
// reversed, where a neighbour would only be reflected.
Term Builtins::project(const Term& term) {
  const Term from_first =
      apply(Op::add, {position(), apply(Op::floor, {apply(Op::multiply, {sides(), number(0.5)})})});
  const Term inwards = apply(
      Op::subtract, {apply(Op::equal, {from_first, number(0)}),
                     apply(Op::equal, {from_first, apply(Op::subtract, {sides(), number(1)})})});
  const Term at_walls =
      apply(Op::multiply, {{tree_.leaf(Op::given, given_walls)}, dot(inwards, term)});
  const Term pressure = apply(Op::poisson, {apply(Op::add, {divergence(term), at_walls})}, 2);
  return apply(Op::subtract, {term, gradient(pressure)});
}

}  // namespace voxmill::internal::expression
