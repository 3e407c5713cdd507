#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.hpp"

namespace voxmill::internal::io {

// A part of a parsed document. Asking for what is not there gives null, or nothing, and never
// throws.
class Json {
 public:
  Json() = default;
  // Null unless the text is JSON. Python's NaN and Infinity read as text.
  static Json parse(std::string_view text);

  explicit operator bool() const { return node_ != nullptr; }
  Json operator[](std::string_view key) const;
  std::vector<Json> items() const;
  std::vector<std::string> keys() const;
  bool is_text() const;
  // Text as it is, and a number or a boolean as it is written.
  std::string text() const;
  std::optional<double> real() const;
  // Nothing unless this is a list of whole numbers.
  std::optional<std::vector<Index>> integers() const;

 private:
  std::shared_ptr<const void> node_;
};

}  // namespace voxmill::internal::io
