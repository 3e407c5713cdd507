// Micro-Manager's stacks and NDTiff. Pages come as they were taken, and each says in JSON where it
// belongs.

#include <algorithm>
#include <cmath>
#include <map>

#include "base/parallel.hpp"
#include "io/calibration.hpp"
#include "io/folder.hpp"
#include "io/formats/tiff/dialects.hpp"
#include "io/formats/tiff/directory.hpp"
#include "io/json.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint16_t page_tag = 51123;
constexpr std::uint32_t summary_mark = 2355492;
constexpr Index longest_json = Index{16} << 20;

// Where the summary's length lies, within the header; 0 if there is none.
Index find_summary(InputFile& file) {
  for (Index at = 12; at <= 32 && file.size() > 64; at += 4) {
    if (file.get<std::uint32_t>(at) == summary_mark) return at + 4;
  }
  return 0;
}

// A run goes on in NAME_1.tif, NAME_2.tif and so on.
std::vector<fs::path> other_files(const Input& input) {
  const auto stem_of = [](const fs::path& path) {
    std::string name = path.filename();
    name.resize(name.size() - matching_extension(name, ".ome.tif .tif").size());
    const std::size_t end = name.find_last_not_of("0123456789");
    const bool is_numbered = end + 1 < name.size() && end != std::string::npos && name[end] == '_';
    return is_numbered ? name.substr(0, end) : name;
  };
  const std::string stem = stem_of(input.path);
  if (stem.find("Stack") == std::string::npos) return {};
  std::vector<fs::path> files = files_in(fs::absolute(input.path).parent_path());
  std::erase_if(files, [&](const fs::path& file) {
    return stem_of(file) != stem || file.filename() == input.path.filename();
  });
  return files;
}

struct Plane {
  Place place{};
  // NDTiff may have a name in place of the channel's number.
  std::string channel;
  std::string series;
  std::optional<double> height;
  std::optional<double> pixel_size;
  std::optional<double> milliseconds;

  explicit Plane(const Json& said = {})
      : height(said["ZPosition_um_Intended"].real()),
        pixel_size(said["PixelSizeUm"].real()),
        milliseconds(said["ElapsedTime-ms"].real()) {
    const auto number = [](const Json& value) {
      return std::isfinite(value.real().value_or(0)) ? value.real().value_or(0) : 0;
    };
    const Json axes = said["Axes"];
    if (!axes) {
      place = {number(said["FrameIndex"]), number(said["ChannelIndex"]),
               number(said["SliceIndex"])};
      series = "position " + said["PositionIndex"].text();
      return;
    }
    place = {number(axes["time"]), number(axes["channel"]), number(axes["z"])};
    if (axes["channel"].is_text()) channel = axes["channel"].text();
    for (const std::string& key : axes.keys()) {
      if (key != "time" && key != "channel" && key != "z")
        series += fmt::format("{:?} {:?} ", key, axes[key].text());
    }
  }
};

std::vector<Plane> planes_of(const std::vector<TiffPage>& pages) {
  std::vector<Plane> planes(pages.size());
  parallel_for(std::ssize(pages), 16, [&](Index begin, Index end) {
    std::unique_ptr<InputFile> file;
    for (Index i = begin; i < end; ++i) {
      if (i == begin || pages[i].file != pages[i - 1].file)
        file = std::make_unique<InputFile>(*pages[i].file);
      planes[i] = Plane(Json::parse(
          StoredDirectory(*file, static_cast<Index>(pages[i].directory)).text(page_tag)));
    }
  });
  return planes;
}

// Numbers named channels as they first come, and gives their names.
std::vector<std::string> number_channels(std::vector<Plane>& planes) {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::string> names;
  for (Plane& plane : planes) {
    if (plane.channel.empty()) continue;
    const auto [found, is_new] = numbers.emplace(plane.channel, names.size());
    if (is_new) names.push_back(plane.channel);
    plane.place[1] = static_cast<double>(found->second);
  }
  return names;
}

// Of planes in the order of the volume.
void calibrate_from_summary(const Json& summary, const std::vector<Plane>& planes,
                            Geometry& geometry) {
  const Shape& shape = geometry.shape;
  const Plane& first = planes.front();
  geometry.unit = "um";
  geometry.spacing.y = geometry.spacing.x =
      first.pixel_size ? first.pixel_size : summary["PixelSize_um"].real();
  const auto step = [](std::optional<double> from, std::optional<double> to, Index count) {
    return from && to && count > 1 ? to_digits((*to - *from) / static_cast<double>(count - 1), 7)
                                   : 0;
  };
  const double rise = step(first.height, planes[shape.z - 1].height, shape.z);
  if (shape.z > 1)
    geometry.spacing.z = std::abs(rise != 0 ? rise : summary["z-step_um"].real().value_or(0));
  geometry.seconds_per_time_point =
      step(first.milliseconds, planes[planes.size() / shape.t * (shape.t - 1)].milliseconds,
           shape.t) /
      1000;
  if (geometry.channel_names.empty()) {
    for (const Json& name : summary["ChNames"].items())
      geometry.channel_names.push_back(name.text());
  }
  for (const Json& colour : summary["ChColors"].items())
    geometry.acquisition.channels.push_back(
        {.colour = parse_integer(colour.text()).value_or(0) & 0xFFFFFF});
}

}  // namespace

bool is_micro_manager(InputFile& file) {
  return find_summary(file) != 0 && StoredDirectory(file, 0).find(page_tag);
}

void apply_micro_manager(InputFile& file, const Input& input, TiffStack& stack) {
  for (const fs::path& other : other_files(input)) {
    input.files.push_back(other);
    std::ranges::copy(read_tiff_pages(other, input.monitor), std::back_inserter(stack.pages));
    ++stack.files;
  }
  std::vector<Plane> planes = planes_of(stack.pages);
  std::vector<std::string> keys(planes.size());
  std::ranges::transform(planes, keys.begin(), &Plane::series);
  const Selection selection =
      select_series(keys, "it holds several stage positions", input.options,
                    [&](std::size_t first, std::size_t count) {
                      return fmt::format("{} of {}, {}", counted(count, "plane"),
                                         stack.pages[first].kind(), keys[first]);
                    });
  planes = selection.of(planes);
  stack.pages = selection.of(stack.pages);
  stack.series = selection.series;
  stack.format = "micro-manager";
  stack.geometry.channel_names = number_channels(planes);
  std::vector<Place> places(planes.size());
  std::ranges::transform(planes, places.begin(), &Plane::place);
  const Selection order{stack.arrange_by(places, input)};
  const Index length_at = find_summary(file);
  calibrate_from_summary(
      Json::parse(file.text(length_at + 4, std::min({Index{file.get<std::uint32_t>(length_at)},
                                                     longest_json, file.size()}))),
      order.of(planes), stack.geometry);
}

}  // namespace voxmill::internal::io
