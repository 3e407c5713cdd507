#include "io/json.hpp"

#include "base/text.hpp"
#include "io/json_output.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

using Node = nlohmann::json;

const Node* as_node(const std::shared_ptr<const void>& node) {
  return static_cast<const Node*>(node.get());
}

std::string quote_non_finite(std::string_view text) {
  std::string strict;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text.front() == '\\' ? 2 : 1;
    if (text.front() == '"') in_string = !in_string;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) length = word.size();
    }
    const std::string_view quote = length > 2 ? "\"" : "";
    strict.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return strict;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the program nests its own output
void make_utf8(JsonValue& value) {
  if (value.is_string()) value = to_utf8(value.get<std::string>());
  if (!value.is_structured()) return;
  for (JsonValue& member : value) make_utf8(member);
}

}  // namespace

Json Json::parse(std::string_view text) {
  auto root = std::make_shared<Node>(Node::parse(text, nullptr, false));
  if (root->is_discarded()) *root = Node::parse(quote_non_finite(text), nullptr, false);
  Json json;
  if (!root->is_discarded() && !root->is_null()) json.node_ = std::move(root);
  return json;
}

Json Json::operator[](std::string_view key) const {
  Json member;
  if (!node_) return member;
  const auto found = as_node(node_)->find(key);
  if (found != as_node(node_)->end() && !found->is_null()) member.node_ = {node_, &*found};
  return member;
}

std::vector<Json> Json::items() const {
  std::vector<Json> all;
  if (!node_ || !as_node(node_)->is_array()) return all;
  for (const Node& item : *as_node(node_)) all.emplace_back().node_ = {node_, &item};
  return all;
}

std::vector<std::string> Json::keys() const {
  std::vector<std::string> all;
  if (!node_ || !as_node(node_)->is_object()) return all;
  for (const auto& member : as_node(node_)->items()) all.push_back(member.key());
  return all;
}

bool Json::is_text() const { return node_ && as_node(node_)->is_string(); }

std::string Json::text() const {
  if (!node_ || as_node(node_)->is_structured()) return "";
  return is_text() ? as_node(node_)->get<std::string>() : as_node(node_)->dump();
}

std::optional<double> Json::real() const { return parse_real(text()); }

std::optional<std::vector<Index>> Json::integers() const {
  if (!node_ || !as_node(node_)->is_array()) return std::nullopt;
  std::vector<Index> numbers;
  for (const Json& item : items()) {
    const auto number = parse_integer(item.text());
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::string json_text(JsonValue value, int indent) {
  make_utf8(value);
  return value.dump(indent, ' ', true);
}

}  // namespace voxmill::internal::io
