// ScanImage writes the channels of a frame, then the frames of a slice, the slices of a volume,
// and the volumes.

#include <algorithm>
#include <cmath>
#include <map>

#include "io/calibration.hpp"
#include "io/formats/tiff/dialects.hpp"

namespace voxmill::internal::io {
namespace {

// Lines such as "SI.hChannels.channelSave = [1;2]", known by the last part of their names.
class Settings {
 public:
  explicit Settings(const TiffTags& tags) : text_(tags.software + '\n' + tags.description) {
    std::ranges::replace(text_, '\r', '\n');
    for (const std::string_view line : split(text_, '\n')) {
      const std::size_t equals = line.find('=');
      if (equals == std::string_view::npos) continue;
      const std::string_view key = trim(line.substr(0, equals));
      const std::size_t dot = key.rfind('.');
      values_.emplace(key.substr(dot + 1), trim(line.substr(equals + 1)));
      values_.emplace(key.substr(key.rfind('.', dot - 1) + 1), trim(line.substr(equals + 1)));
    }
  }

  // Of the first of these names that it has. Versions differ in them.
  std::string_view text(std::string_view names) const {
    for (const std::string_view name : words_of(names)) {
      if (const auto found = values_.find(name); found != values_.end() && found->second != "[]")
        return found->second;
    }
    return "";
  }
  bool is_on(std::string_view names) const { return text(names) == "true" || text(names) == "1"; }
  // 0 for what is absent or infinite.
  Index count(std::string_view names) const {
    return std::clamp<Index>(parse_integer(text(names)).value_or(0), 0, INT32_MAX);
  }
  std::vector<double> list(std::string_view names) const {
    std::string numbers(text(names));
    std::ranges::replace_if(
        numbers,
        [](char letter) { return std::string_view("[];,").find(letter) != std::string_view::npos; },
        ' ');
    std::vector<double> all;
    for (const std::string_view word : words_of(numbers))
      all.push_back(parse_real(word).value_or(0));
    return all;
  }

 private:
  std::string text_;
  std::map<std::string_view, std::string_view> values_;
};

Index channels_of(const Settings& settings) {
  Index count = std::ssize(settings.list("hChannels.channelSave channelsSave"));
  for (int channel = 1; channel <= 4; ++channel)
    count += settings.is_on(fmt::format("acq.savingChannel{}", channel)) ? 1 : 0;
  return std::max<Index>(count, 1);
}

}  // namespace

bool is_scanimage(const TiffTags& tags) {
  return tags.software.starts_with("SI.") || tags.description.starts_with("state.") ||
         tags.description.find("scanimage.SI") != std::string::npos;
}

void apply_scanimage(const TiffTags& tags, const Input& input, TiffStack& stack) {
  const Settings settings(tags);
  const Index channels = channels_of(settings);
  const bool is_fast = settings.is_on("hFastZ.enable fastZEnable");
  const bool has_stack = settings.text("hStackManager.enable").empty() ||
                         settings.is_on("hStackManager.enable") || is_fast;
  const Index slices =
      has_stack
          ? std::max<Index>(settings.count("hStackManager.actualNumSlices hStackManager.numSlices "
                                           "stackNumSlices acq.numberOfZSlices"),
                            1)
          : 1;
  Index averaged =
      settings.count("hScan2D.logAverageFactor acqNumAveragedFrames acq.numAvgFramesSave");
  const Index taken =
      settings.count("hStackManager.framesPerSlice acqNumFrames acq.numberOfFrames");
  if (averaged == 0) averaged = settings.is_on("acq.averaging") ? taken : 1;
  const Index frames = std::max<Index>(taken / std::max<Index>(averaged, 1), 1);
  // While a fast stage flies back, frames are taken that belong to no slice.
  const Index per_volume = std::max(
      slices * frames +
          (is_fast && slices > 1
               ? settings.count("hFastZ.numDiscardFlybackFrames fastZNumDiscardFrames")
               : 0),
      is_fast && slices > 1 ? settings.count("hStackManager.numFramesPerVolumeWithFlyback") : 0);
  // A long run goes on in further files, which may start within a volume.
  const Index before = slices > 1 && averaged <= 1
                           ? std::max<Index>(settings.count("frameNumbers") - 1, 0) % per_volume
                           : 0;
  if (before > 0)
    input.monitor.warning(
        fmt::format("'{}' starts within a volume, which is left out", input.path.native()));

  std::vector<TiffPage> kept;
  std::vector<Place> places;
  for (Index page = 0; page < std::ssize(stack.pages); ++page) {
    const Index frame = before + page / channels;
    const Index volume = frame / per_volume;
    const Index slice = frame % per_volume / frames;
    if (slice >= slices || (before > 0 && volume == 0)) continue;
    kept.push_back(stack.pages[page]);
    places.push_back({static_cast<double>(volume * frames + frame % per_volume % frames),
                      static_cast<double>(page % channels), static_cast<double>(slice)});
  }
  if (kept.empty()) throw Error("it holds no whole volume. To read its pages anyway, give --shape");
  stack.pages = std::move(kept);
  stack.format = "scanimage";
  stack.arrange_by(places, input);

  Geometry& geometry = stack.geometry;
  take_resolution(tags, geometry);
  const std::vector<double> heights = settings.list("hStackManager.zs");
  const double step =
      std::ssize(heights) == slices && slices > 1
          ? (heights.back() - heights.front()) / static_cast<double>(slices - 1)
          : parse_real(
                settings.text("hStackManager.actualStackZStepSize stackZStepSize acq.zStepSize"))
                .value_or(0);
  if (geometry.shape.z > 1) set_spacing(geometry, 0, step, "um");
  const auto rate =
      parse_real(settings.text(slices == 1 ? "hRoiManager.scanFrameRate scanFrameRate acq.frameRate"
                                           : "hRoiManager.scanVolumeRate"));
  if (rate && (slices == 1 || (is_fast && frames == 1)))
    geometry.seconds_per_time_point =
        to_digits(static_cast<double>(std::max<Index>(averaged, 1)) / *rate, 7);
}

}  // namespace voxmill::internal::io
