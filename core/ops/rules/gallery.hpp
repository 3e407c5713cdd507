#pragma once

#include <span>
#include <string_view>

namespace voxmill::internal::ops {

// A file of assets/rules.
struct GalleryRule {
  std::string_view name;
  std::string_view text;

  // Its first line, without the '#'.
  std::string_view title() const { return text.substr(2, text.find('\n') - 2); }
};

std::span<const GalleryRule> gallery_rules();

}  // namespace voxmill::internal::ops
