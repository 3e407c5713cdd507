#include "batch/flags/read_flags.hpp"

#include "base/text.hpp"

namespace voxmill::internal::batch {
namespace {

std::vector<Index> parse_shape(std::string_view text) {
  std::vector<Index> sides;
  for (const std::string_view piece : split(text, ',')) {
    sides.push_back(parse_integer(piece).value_or(0));
    if (sides.back() < 1) {
      throw UsageError(
          "--shape must be positive whole numbers, slowest axis first, such as 40,512,512, not "
          "'{}'",
          text);
    }
  }
  return sides;
}

}  // namespace

ReadOptions ReadFlags::options() const {
  ReadOptions options{.axes = to_lower(trim(axes.value_or(""))),
                      .raw_dtype = raw_dtype,
                      .raw_byte_order = raw_big_endian ? std::endian::big : std::endian::little,
                      .series = series,
                      .level = pyramid_level,
                      .allow_gaps = allow_gaps,
                      .labels = labels};
  if (spacing) {
    options.spacing = spacing->in_one_unit("spacing");
    options.spacing_unit = spacing->unit.x;
  }
  if (shape) options.shape = parse_shape(*shape);
  if (raw_offset) options.raw_offset = Bytes(*raw_offset);
  return options;
}

}  // namespace voxmill::internal::batch
