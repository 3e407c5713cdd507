// MetaMorph's STK: one directory, after whose pixels the other planes follow.

#include <algorithm>
#include <cmath>

#include "io/calibration.hpp"
#include "io/formats/foreign.hpp"
#include "io/formats/tiff/dialects.hpp"
#include "io/formats/tiff/directory.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

// Pairs of a key and a value, which is mostly an offset.
constexpr std::uint16_t settings_tag = 33628;
// For each plane, its distance from the last as a fraction, and two dates with times.
constexpr std::uint16_t planes_tag = 33629;
constexpr Index plane_size = 24;

enum Key : std::uint8_t { calibrated = 3, x_size = 4, y_size = 5, unit = 6 };

double fraction_at(InputFile& file, Index offset) {
  return static_cast<double>(file.get<std::int32_t>(offset)) / file.get<std::uint32_t>(offset + 4);
}

void calibrate_stk(InputFile& file, const StoredDirectory& directory, Geometry& geometry) {
  const auto entry = directory.find(settings_tag);
  std::map<Index, Index> settings;
  for (Index i = 0; entry && entry->type == 4 && i < std::min<Index>(entry->count, 4096); ++i)
    settings[file.get<std::uint32_t>(entry->offset + 8 * i)] =
        file.get<std::uint32_t>(entry->offset + 8 * i + 4);
  if (settings[calibrated] == 0 || settings[x_size] == 0 || settings[y_size] == 0 ||
      settings[unit] == 0)
    return;
  const std::string name = file.exact_text(
      settings[unit] + 4, std::min<Index>(file.get<std::uint32_t>(settings[unit]), 64));
  set_spacing(geometry, 2, to_digits(fraction_at(file, settings[x_size]), 9),
              to_utf8(name.substr(0, name.find('\0'))));
  set_spacing(geometry, 1, to_digits(fraction_at(file, settings[y_size]), 9), geometry.unit);
}

}  // namespace

bool is_metamorph(InputFile& file) {
  return file.text(0, 2) == "II" && StoredDirectory(file, 0).find(planes_tag);
}

void apply_metamorph(InputFile& file, const Input& input, TiffStack& stack) {
  const StoredDirectory directory(file, 0);
  const auto [type, count, offset] = directory.find(planes_tag).value_or(StoredDirectory::Entry{});
  // Its ordinary TIFFs have the tag too, with one plane to a directory.
  const bool is_stack = stack.pages.size() == 1;
  const Index planes = is_stack ? std::max<Index>(count, 1) : std::ssize(stack.pages);
  const auto seconds = [&](Index plane) {
    const Index at = offset + plane * plane_size;
    return 86400.0 * file.get<std::uint32_t>(at + 8) + file.get<std::uint32_t>(at + 12) / 1000.0;
  };
  const Index last = is_stack ? planes - 1 : 0;
  const double distance = std::abs(fraction_at(file, offset + last * plane_size));
  const double duration = seconds(last) - seconds(0);
  const bool is_film = !(distance > 0) && duration > 0;
  stack.format = "stk";
  stack.arrange(std::array{planes}, is_film ? "t" : "z");
  if (is_stack && planes > 1) {
    if (stack.pages[0].plain_offset == 0) refuse_variant("a compressed MetaMorph stack");
    stack.add_pages_without_directories();
  }
  Geometry& geometry = stack.geometry;
  calibrate_stk(file, directory, geometry);
  if (is_film) {
    geometry.seconds_per_time_point = to_digits(duration / static_cast<double>(last), 5);
  } else if (planes > 1 && distance > 0) {
    // The stage counts in micrometres, whatever the pixels do.
    if (geometry.unit.empty() && !geometry.spacing.x) geometry.unit = "um";
    if (metres_per(geometry.unit)) set_spacing(geometry, 0, to_digits(distance, 9), "um");
  } else if (planes > 1 && input.options.axes.empty()) {
    input.monitor.notice(fmt::format(
        "'{}' does not say what its planes are, so they are read as slices; --axes says otherwise",
        input.path.native()));
  }
}

}  // namespace voxmill::internal::io
