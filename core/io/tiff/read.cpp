#include "io/tiff/imagej.hpp"

namespace voxmill::internal {
namespace {

std::unique_ptr<VolumeReader> open(const Input& input) {
  return open_stack(read_tiff_stack(input));
}

}  // namespace

TiffStack read_tiff_stack(const Input& input) {
  TiffFile file(std::make_shared<const std::filesystem::path>(input.path));
  const TiffTags tags = file.read_tags();
  TiffStack stack{.pages = file.read_pages(input.monitor)};
  if (is_imagej(tags)) {
    apply_imagej(tags, file.byte_order(), stack, input.monitor);
  } else {
    stack.arrange(std::array{std::ssize(stack.pages)}, "z");
  }
  return stack;
}

extern constexpr InputFormat tiff_input{
    "TIFF", ".tif .tiff", [](const Input& input) { return is_tiff(input.start); }, open};

}  // namespace voxmill::internal
