#include "io/formats/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/binary.hpp"
#include "io/calibration.hpp"
#include "io/payload.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// What follows a key of the header's Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) throw Error("its NumPy header has no '{}'", key);
  return trim(dictionary.substr(colon + 1));
}

std::vector<Index> parse_sides(std::string_view value) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos) {
    throw Error("the shape in its NumPy header is not a tuple");
  }
  std::vector<Index> sides;
  for (std::string_view item : split(value.substr(1, close - 1), ',')) {
    if (item.empty()) continue;
    if (item.ends_with('L')) item.remove_suffix(1);  // Python 2
    const auto side = parse_integer(item);
    if (!side) throw Error("the shape in its NumPy header is not a list of whole numbers");
    sides.push_back(*side);
  }
  while (sides.size() > axis_letters.size() && sides.front() == 1) sides.erase(sides.begin());
  return sides;
}

bool recognises(const Input& input) { return input.start.starts_with(magic); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (!recognises(input)) throw Error("it does not start as a NumPy .npy file does");
  const Record start(input.start, std::endian::little);
  const auto version = start.get<std::uint8_t>(6);
  if (version < 1 || version > 3) throw Error("version {} of the .npy format is unknown", version);
  const Index prefix = version == 1 ? 10 : 12;
  const Index length = version == 1 ? start.get<std::uint16_t>(8) : start.get<std::uint32_t>(8);
  if (Bytes(length) > mebibytes(1))
    throw Error("its NumPy header is longer than the limit of 1 MiB");
  const SourcePointer source = open_contents(input.path);
  std::string dictionary(length, '\0');
  source->read(prefix, std::as_writable_bytes(std::span(dictionary)));

  const std::string_view descr = value_of(dictionary, "descr");
  if (!descr.starts_with('\'') && !descr.starts_with('"')) {
    throw Error("it holds records; save one field of them as a plain array");
  }
  const NumpyType type = parse_numpy_type(descr.substr(1, descr.find(descr.front(), 1) - 1));
  const std::vector<Index> sides = parse_sides(value_of(dictionary, "shape"));
  const std::string axes = default_axes(sides.size());
  Payload payload{skip_bytes(source, prefix + length), axes, type.byte_order};
  const std::string_view fortran_order = value_of(dictionary, "fortran_order");
  if (fortran_order.starts_with("True")) {
    std::ranges::reverse(payload.axes);
  } else if (!fortran_order.starts_with("False")) {
    throw Error("'fortran_order' in its NumPy header is neither True nor False");
  }
  return open_payload(
      {.format = "npy", .geometry = {shape_from(sides, axes)}, .stored = type.dtype, .axes = axes},
      std::move(payload), input);
}

std::unique_ptr<VolumeWriter> create(const Output& output) {
  std::string dictionary = fmt::format(
      "{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", numpy_code(output.dtype),
      fmt::join(leading_ones_dropped(output.geometry.shape), ", "));
  constexpr Index prefix = 10;
  dictionary.resize(round_up(prefix + std::ssize(dictionary) + 1, 64) - prefix, ' ');
  dictionary.back() = '\n';
  std::string header(magic);
  append<std::uint16_t>(header, 1);
  append<std::uint16_t>(header, dictionary.size());
  return std::make_unique<PayloadWriter>(output, header + dictionary, axis_letters);
}

}  // namespace

NumpyType parse_numpy_type(std::string_view code) {
  const bool has_order = code.find_first_of("<>|=") == 0;
  const std::string_view bare = code.substr(has_order ? 1 : 0);
  const std::endian order = code.starts_with('>') ? std::endian::big : std::endian::little;
  if (bare == "b1" || bare == "?") return {DType::uint8, order};
  for (int number = 0; number <= static_cast<int>(DType::float64); ++number) {
    const auto dtype = static_cast<DType>(number);
    if (numpy_code(dtype).substr(1) == bare) return {dtype, order};
  }
  throw Error(
      "its type '{:.20}' is not an integer or a real number of up to 64 bits; save it as one",
      code);
}

std::string numpy_code(DType dtype) {
  const Index size = size_of(dtype).count();
  return fmt::format("{}{}{}", size == 1 ? '|' : '<', name_of(dtype).front(), size);
}

extern constexpr InputFormat npy_input{"NumPy", ".npy", recognises, open};
extern constexpr OutputFormat npy_output{"NumPy", ".npy", {}, "", create};

}  // namespace voxmill::internal::io
