#include "ops/rules/gallery.hpp"

namespace voxmill::internal::ops {

std::span<const GalleryRule> gallery_rules() {
  static constexpr GalleryRule all[] = {
#include "gallery_rules.inc"
  };
  return all;
}

}  // namespace voxmill::internal::ops
