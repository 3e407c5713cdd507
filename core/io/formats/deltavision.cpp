// DeltaVision and Priism: an early MRC header, with time points, wavelengths and micrometres.

#include "io/binary.hpp"
#include "io/calibration.hpp"
#include "io/formats/foreign.hpp"
#include "io/payload.hpp"

namespace voxmill::internal::io {
namespace {

namespace at {
constexpr std::size_t sides = 0, mode = 12, spacing = 40, extended_size = 92, mark = 96,
                      times = 180, sequence = 182, channels = 196, wavelengths = 198,
                      mrc_stamp = 208, end = 1024;
}  // namespace at

constexpr Index listed_wavelengths = 5;

std::optional<std::endian> byte_order_of(std::string_view start) {
  if (start.size() < at::end || start.substr(at::mrc_stamp, 3) == "MAP") return std::nullopt;
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const Record header(start, order);
    if (header.get<std::uint16_t>(at::mark) == 0xC0A0 && header.get<std::uint32_t>(at::mode) < 8)
      return order;
  }
  return std::nullopt;
}

bool recognises(const Input& input) { return byte_order_of(input.start).has_value(); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  const auto order = byte_order_of(input.start);
  if (!order) throw Error("it does not start as a DeltaVision file does");
  const Record header(input.start, *order);
  constexpr std::array types{"uint8", "int16", "float32", "", "", "int16", "uint16", "int32"};
  const auto dtype = parse_dtype(types.at(header.get<std::uint32_t>(at::mode)));
  if (!dtype) throw Error("it is a DeltaVision file of complex numbers; save their amplitudes");
  const auto side = [&](std::size_t i) -> Index { return header.get<std::int32_t>(at::sides, i); };
  const Index times = std::max<Index>(header.get<std::uint16_t>(at::times), 1);
  const Index channels = std::max<Index>(header.get<std::uint16_t>(at::channels), 1);
  if (side(2) % (times * channels) != 0)
    refuse_variant(fmt::format(
        "DeltaVision whose {} sections do not divide into {} time points and {} wavelengths",
        side(2), times, channels));
  Geometry geometry{shape_from(
      Index5{times, channels, side(2) / times / channels, side(1), side(0)}, axis_letters)};
  geometry.unit = "um";
  for (int axis = geometry.shape.z > 1 ? 0 : 1; axis < 3; ++axis)
    geometry.spacing[axis] = as_written(header.get<float>(at::spacing, 2 - axis));
  for (Index c = 0; c < std::min(channels, listed_wavelengths); ++c)
    geometry.acquisition.channels.push_back(
        {.emission_nm = header.get<std::int16_t>(at::wavelengths, c)});
  const auto sequence = header.get<std::uint16_t>(at::sequence);
  const auto extended = header.get<std::int32_t>(at::extended_size);
  if (sequence > 2 || extended < 0)
    throw Error("its DeltaVision header is damaged. Copy or export it again");
  return open_payload({.format = "dv", .geometry = geometry, .stored = *dtype},
                      {skip_bytes(open_contents(input.path), Index{at::end} + extended),
                       std::array{"ctzyx", "tzcyx", "tczyx"}.at(sequence), *order},
                      input);
}

}  // namespace

extern constexpr InputFormat deltavision_input{"DeltaVision", ".dv .r3d", recognises, open};

}  // namespace voxmill::internal::io
