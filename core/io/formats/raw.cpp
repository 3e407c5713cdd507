#include <fmt/ranges.h>

#include "io/calibration.hpp"
#include "io/payload.hpp"

namespace voxmill::internal::io {
namespace {

bool recognises(const Input& input) { return input.options.raw_dtype.has_value(); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  const ReadOptions& options = input.options;
  if (options.shape.empty() || !options.raw_dtype) {
    throw UsageError(
        "raw voxels need --shape and --raw-dtype, as in --shape 40,512,512 --raw-dtype uint16. If "
        "the file has a .mhd or .nhdr header, open that");
  }
  const std::string axes = options.axes.empty() ? default_axes(options.shape.size()) : options.axes;
  const Shape shape = shape_from(options.shape, axes);
  const auto file = std::make_shared<InputFile>(input.path);
  const Index size = payload_size(shape, *options.raw_dtype);
  const Index offset = options.raw_offset.value_or(Bytes(0)).count();
  const Index available = file->size() - offset;
  // The size is the only check there is on the flags.
  if (available < size || (available > size && !options.raw_offset)) {
    throw Error(
        "it has {} bytes{}, but {} of {} takes {}. Check --shape, --raw-dtype and --raw-offset",
        std::max<Index>(available, 0), offset > 0 ? " after the offset" : "", to_string(shape),
        name_of(*options.raw_dtype), size);
  }
  return open_payload(
      {.format = "raw", .geometry = {shape}, .stored = *options.raw_dtype, .axes = axes},
      {skip_bytes(file, offset), axes, options.raw_byte_order}, input);
}

std::unique_ptr<VolumeWriter> create(const Output& output) {
  output.monitor.notice(fmt::format(
      "'{}' has no header; open it with --shape {} --raw-dtype {}", output.path.native(),
      fmt::join(leading_ones_dropped(output.geometry.shape), ","), name_of(output.dtype)));
  return std::make_unique<PayloadWriter>(output, "", axis_letters);
}

}  // namespace

extern constexpr InputFormat raw_input{"raw", ".raw", recognises, open};
extern constexpr OutputFormat raw_output{"a raw file", ".raw", {}, "", create};

}  // namespace voxmill::internal::io
