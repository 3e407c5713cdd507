#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.hpp"

namespace voxmill::internal::io {

inline constexpr Bytes largest_xml = mebibytes(256);

// An element of a parsed document. Asking for what is not there gives null, or nothing. Names match
// whatever their namespace's prefix, and a path is names between slashes.
class Xml {
 public:
  Xml() = default;
  // The root. An error begins "its WHAT is damaged".
  static Xml parse(std::string_view text, std::string_view what);

  explicit operator bool() const { return node_ != nullptr; }
  Xml operator[](std::string_view path) const;
  // The elements of the path's last name, within the first of each name before it.
  std::vector<Xml> all(std::string_view path) const;
  // The first of those with this value of an attribute.
  Xml with(std::string_view path, const std::string& key, std::string_view value) const;
  std::vector<Xml> children() const;
  // At any depth, in the order of the document.
  std::vector<Xml> descendants(std::string_view called) const;

  std::string_view name() const;
  // Of an attribute, or else of the element itself.
  std::string text(const std::string& key = "", std::string_view otherwise = "") const;
  std::optional<double> real(const std::string& key = "") const;
  // Throws if it is there, and is not a whole number from 0 up.
  Index count(const std::string& key, Index otherwise) const;

 private:
  Xml at(void* node) const;

  std::shared_ptr<void> node_;
};

// As ASCII that may stand between tags or in quotes.
std::string xml_escaped(std::string_view words);

}  // namespace voxmill::internal::io
