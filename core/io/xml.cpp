#include "io/xml.hpp"

#include <pugixml.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

pugi::xml_node as_element(const std::shared_ptr<void>& node) {
  return pugi::xml_node(static_cast<pugi::xml_node_struct*>(node.get()));
}

std::string_view local_name(pugi::xml_node node) {
  const std::string_view full = node.name();
  return full.substr(full.find(':') + 1);
}

}  // namespace

Xml Xml::parse(std::string_view text, std::string_view what) {
  if (Bytes(std::ssize(text)) > largest_xml)
    throw Error("its {} is longer than the limit of {}", what, to_string(largest_xml));
  const auto document = std::make_shared<pugi::xml_document>();
  if (const auto result = document->load_string(to_utf8(text).c_str()); !result)
    throw Error("its {} is damaged ({})", what, to_lower(result.description()));
  Xml root;
  root.node_ = {document, document->document_element().internal_object()};
  return root;
}

Xml Xml::at(void* node) const {
  Xml other;
  other.node_ = {node_, node};
  return other;
}

Xml Xml::operator[](std::string_view path) const {
  pugi::xml_node node = as_element(node_);
  for (const std::string_view called : split(path, '/'))
    node = node.find_child([&](pugi::xml_node child) { return local_name(child) == called; });
  return at(node.internal_object());
}

std::vector<Xml> Xml::all(std::string_view path) const {
  const std::size_t slash = path.rfind('/');
  std::vector<Xml> found =
      (slash == std::string_view::npos ? *this : (*this)[path.substr(0, slash)]).children();
  std::erase_if(found, [&](const Xml& child) { return child.name() != path.substr(slash + 1); });
  return found;
}

Xml Xml::with(std::string_view path, const std::string& key, std::string_view value) const {
  for (const Xml& element : all(path)) {
    if (element.text(key) == value) return element;
  }
  return {};
}

std::vector<Xml> Xml::children() const {
  std::vector<Xml> found;
  for (const pugi::xml_node child : as_element(node_).children()) {
    if (child.type() == pugi::node_element) found.push_back(at(child.internal_object()));
  }
  return found;
}

std::vector<Xml> Xml::descendants(std::string_view called) const {
  std::vector<Xml> found;
  as_element(node_).find_node([&](pugi::xml_node node) {
    if (local_name(node) == called) found.push_back(at(node.internal_object()));
    return false;
  });
  return found;
}

std::string_view Xml::name() const { return local_name(as_element(node_)); }

std::string Xml::text(const std::string& key, std::string_view otherwise) const {
  const pugi::xml_node node = as_element(node_);
  const std::string_view value =
      key.empty() ? trim(node.text().get()) : node.attribute(key.c_str()).value();
  return std::string(value.empty() ? otherwise : value);
}

std::optional<double> Xml::real(const std::string& key) const { return parse_real(text(key)); }

Index Xml::count(const std::string& key, Index otherwise) const {
  if (text(key).empty()) return otherwise;
  const Index value = parse_integer(text(key)).value_or(-1);
  if (value < 0) throw Error("its XML has {}=\"{:.20}\"", key.empty() ? name() : key, text(key));
  return value;
}

std::string xml_escaped(std::string_view words) {
  std::string ascii;
  char32_t high = 0;
  for (char32_t code : to_utf16(words)) {
    if (code >= 0xD800 && code < 0xDC00) {
      high = code;
      continue;
    }
    if (code >= 0xDC00 && code < 0xE000) code = 0x10000 + ((high - 0xD800) << 10) + (code - 0xDC00);
    // XML has no place for these, even as numbers.
    if ((code < ' ' && code != '\n' && code != '\t' && code != '\r') || code == 0xFFFE ||
        code == 0xFFFF)
      code = ' ';
    const bool plain = code >= ' ' && code <= '~' &&
                       std::u32string_view(U"<>&\"").find(code) == std::u32string_view::npos;
    ascii += plain ? std::string(1, static_cast<char>(code))
                   : fmt::format("&#{};", static_cast<std::uint32_t>(code));
  }
  return ascii;
}

}  // namespace voxmill::internal::io
