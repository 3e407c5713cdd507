#include "ops/rules/source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <ranges>

#include "base/text.hpp"
#include "ops/companion.hpp"
#include "ops/convolution/kernel.hpp"
#include "ops/rules/gallery.hpp"

namespace voxmill::internal::ops {
namespace {

namespace fs = std::filesystem;
using expression::Mistake;
using expression::Token;

template <class Work>
auto labelled(const std::string& label, const Work& work) {
  try {
    return work();
  } catch (const Mistake& mistake) {
    throw Mistake(label, mistake);
  }
}

// Only kernels stand in quotes. A formula may use parameters, so it is told by its operators.
std::vector<Token> kernel_files(const std::string& text) {
  std::vector<Token> tokens = expression::tokens_of(text, true);
  std::erase_if(tokens, [](const Token& token) {
    if (token.kind != Token::Kind::quoted) return true;
    const std::string name(trim(token.text));
    return kind_of_kernel(name) != KernelSource::Kind::volume || !has_extension(name);
  });
  return tokens;
}

std::string with_paths_moved(std::string text, const fs::path& from, const fs::path& to) {
  if (from == to) return text;
  const std::string original = text;
  for (const Token& token : kernel_files(original) | std::views::reverse) {
    fs::path path = from / trim(token.text);
    if (!to.empty()) path = fs::proximate(fs::absolute(path), fs::absolute(to));
    const char quote = path.native().find('"') == std::string::npos ? '"' : '\'';
    if (path.native().find_first_of({quote, '\n', '\r'}) != std::string::npos)
      throw Mistake(token.place, fmt::format("the path {} cannot stand in quotes", path.native()));
    text.replace(token.place.start, token.place.length, quote + path.native() + quote);
  }
  return text;
}

std::string read_rule_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(expression::longest_text + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad())
    throw Error("cannot read the rule '{}': {}", path.string(), std::strerror(errno));
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

Script find_rule(const std::string& text, const fs::path& from, const fs::path& to) {
  std::vector<std::string> names;
  for (const GalleryRule& rule : gallery_rules()) {
    if (names.emplace_back(rule.name) == to_lower(trim(text)))
      return {"--rule " + names.back(), std::string(rule.text)};
  }
  const fs::path path = from / text;
  std::error_code unreadable;
  const bool is_file = !text.empty() && fs::exists(path, unreadable);
  const bool is_text = text.find_first_of("=;\n") != std::string::npos ||
                       (words_of(text).size() > 1 && !has_extension(text));
  if (!is_file && !is_text) {
    throw UsageError("--rule '{}' is not a file, a rule, or one of the gallery's: {}.{}", text,
                     fmt::join(names, ", "), suggestion(text, names));
  }
  Script script{is_file ? path.string() : "--rule", is_file ? read_rule_file(path) : text};
  script.text = labelled(script.label, [&] {
    return with_paths_moved(script.text, is_file ? path.parent_path() : from, to);
  });
  return script;
}

void load_files(const Given& given, Script& script) {
  for (const Token& token : labelled(script.label, [&] { return kernel_files(script.text); })) {
    const std::string path(trim(token.text));
    script.files[path] = Given{given.parameter, path, given.load}.volume();
  }
}

// A shape or a formula may use the rule's parameters.
std::string with_parameters(const std::string& kernel, const expression::Rule& rule,
                            std::span<const double> given) {
  const KernelSource::Kind kind = kind_of_kernel(kernel);
  if (kind == KernelSource::Kind::weights) return kernel;
  std::string declarations;
  const std::vector<std::string_view> written = split(kernel, ':');
  std::vector<std::string> pieces(written.begin(), written.end());
  for (std::size_t i = 0; i < rule.sliders.size(); ++i) {
    const std::string& name = rule.sliders[i].name;
    const std::string value = fmt::format("{}", given[expression::given_parameters + i]);
    std::replace(pieces.begin() + 1, pieces.end(), name, value);
    if (kernel.find(name) != std::string::npos)
      declarations += fmt::format("parameter {} = {}; ", name, value);
  }
  return kind == KernelSource::Kind::shape ? fmt::to_string(fmt::join(pieces, ":"))
                                           : declarations + kernel;
}

// With odd sides, so that it keeps its centre.
Volume flipped(const Volume& kernel) {
  const Extent from = kernel.extent();
  const Extent to(from.z | 1, from.y | 1, from.x | 1);
  Volume result({Shape::of(to)}, DType::float32);
  std::ranges::fill(result.floats(), 0.0F);
  copy_converting(kernel.view(), result.view().crop({{}, from}));
  std::ranges::reverse(result.floats());
  return result;
}

}  // namespace

expression::Rule Script::as_rule() const {
  return labelled(label, [&] { return expression::parse_rule(text); });
}

expression::Rule Script::as_formula(const std::vector<expression::Variable>& inputs) const {
  return labelled(label, [&] { return expression::parse_formula(text, inputs); });
}

std::vector<VolumeArgument> Script::kernels(const expression::Rule& rule,
                                            std::span<const double> given,
                                            const Geometry& input) const {
  std::vector<VolumeArgument> all;
  for (const expression::KernelUse& use : rule.kernels) {
    const auto file = files.find(use.text);
    Arguments arguments{{"kernel", file == files.end()
                                       ? Argument(with_parameters(use.text, rule, given))
                                       : Argument(file->second)}};
    if (use.normalize) arguments["normalize"] = "true";
    if (use.size > 0) {
      const auto side = [&](Index length) { return length > 1 ? use.size : 1; };
      arguments["kernel-size"] =
          fmt::format("{},{},{}", side(input.shape.z), side(input.shape.y), side(input.shape.x));
    }
    try {
      const VolumeArgument kernel = make_kernel(arguments, input, {});
      check_kernel(*kernel, Geometry(), "kernel");
      all.push_back(use.flipped ? std::make_shared<const Volume>(flipped(*kernel)) : kernel);
    } catch (const Error& error) {
      // It speaks of the flags of `convolve`.
      std::string message = error.what();
      for (const auto& [flag, words] : {std::pair{"--kernel-size", "size = N after it"},
                                        {"--kernel", "the kernel"},
                                        {"--normalize", "normalize"}}) {
        for (auto at = message.find(flag); at != std::string::npos; at = message.find(flag))
          message.replace(at, std::strlen(flag), words);
      }
      throw Mistake(label, Mistake(use.place, message));
    }
  }
  return all;
}

void describe(const RuleScript&, Parameter& parameter) {
  parameter.form = "FILE|NAME|TEXT";
  parameter.sliders = [](const std::string& text) { return expression::parse_rule(text).sliders; };
  parameter.spelt_out = [](const std::string& text, const fs::path& from, const fs::path& to) {
    return find_rule(text, from, to).text;
  };
}

void describe(const FormulaScript&, Parameter& parameter) {
  parameter.form = "TEXT";
  parameter.sliders = expression::declared_sliders;
  parameter.spelt_out = [](const std::string& text, const fs::path& from, const fs::path& to) {
    return labelled("--formula", [&] { return with_paths_moved(text, from, to); });
  };
}

void read(const Given& given, RuleScript& value) {
  value = {find_rule(given.argument.text, "", "")};
  value.as_rule();
  load_files(given, value);
}

void read(const Given& given, FormulaScript& value) {
  value = {{"--" + given.parameter.name, given.argument.text}};
  load_files(given, value);
}

}  // namespace voxmill::internal::ops
