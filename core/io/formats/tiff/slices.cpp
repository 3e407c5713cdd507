// A folder of TIFF files, as one volume.

#include <algorithm>

#include "base/messages.hpp"
#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/folder.hpp"
#include "io/formats/dicom/file.hpp"
#include "io/formats/tiff/stack.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

// A damaged slice still counts by its name, so that it is reported and not passed over.
std::vector<fs::path> tiff_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::size_t dicom_files = 0;
  for (fs::path& file : files_in(folder)) {
    std::error_code ignored;
    const bool named = !matching_extension(file, ".tif .tiff").empty();
    const std::string start =
        named || !fs::exists(file, ignored) ? "" : InputFile(file).text(0, 132);
    if (is_dicom(start)) {
      ++dicom_files;
    } else if (named || is_tiff(start)) {
      files.push_back(std::move(file));
    }
  }
  if (dicom_files >= files.size()) files.clear();
  return files;
}

TiffStack joined(const std::vector<TiffStack>& parts, const Input& input) {
  TiffStack stack = parts.front();
  Shape& shape = stack.geometry.shape;
  if (parts.size() == 1) return stack;
  if (shape.z > 1 && shape.t > 1)
    throw Error("each of its files holds a whole time series; open one of them");
  const char axis = shape.z == 1 ? 'z' : 't';
  (axis == 'z' ? shape.z : shape.t) = std::ssize(parts);
  if (axis == 't' && input.options.axes.empty()) {
    input.monitor.notice(fmt::format(
        "each file in '{}' holds a stack, so they are read as time points; --axes says otherwise",
        input.path.native()));
  }
  std::erase(stack.page_axes, axis);
  stack.page_axes.insert(0, 1, axis);
  for (const TiffStack& part : std::span(parts).subspan(1)) {
    stack.pages.insert(stack.pages.end(), part.pages.begin(), part.pages.end());
  }
  return stack;
}

// Each file holds the axes that the names leave out.
TiffStack joined_by_names(const std::vector<TiffStack>& parts, const std::array<Index, 3>& counts) {
  TiffStack stack = parts.front();
  Index5 sides = sides_of(stack.geometry.shape);
  for (std::size_t axis = counts.size(); axis-- > 0;) {
    if (counts[axis] == 1) continue;
    sides[axis] *= counts[axis];
    std::erase(stack.page_axes, axis_letters[axis]);
    stack.page_axes.insert(0, 1, axis_letters[axis]);
  }
  stack.geometry.shape = shape_from(sides, axis_letters);
  if (counts[axis_c] > 1) stack.geometry.forget_channels();
  for (Index c = 0; c < counts[axis_c] && counts[axis_c] > 1; ++c) {
    const Geometry& own = parts[c * counts[axis_z]].geometry;
    std::ranges::copy(own.channel_names, std::back_inserter(stack.geometry.channel_names));
    std::ranges::copy(own.acquisition.channels,
                      std::back_inserter(stack.geometry.acquisition.channels));
  }
  for (const TiffStack& part : std::span(parts).subspan(1))
    stack.pages.insert(stack.pages.end(), part.pages.begin(), part.pages.end());
  return stack;
}

TiffStack read_one(const fs::path& file, const ReadOptions& options, const Input& input,
                   Monitor& monitor) {
  TiffStack stack;
  naming_errors("read", file, [&] {
    stack = read_tiff_stack({file, options, monitor, input.files});
    stack.check_pages();
  });
  return stack;
}

bool recognises(const Input& input) { return input.is_folder && !tiff_files(input.path).empty(); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  const std::vector<fs::path> files = tiff_files(input.path);
  input.files.insert(input.files.end(), files.begin(), files.end());
  std::vector<TiffStack> stacks;
  std::vector<std::string> kinds;
  for (const fs::path& file : files) {
    Messages said;
    const TiffStack& stack = stacks.emplace_back(read_one(file, {.series = 0}, input, said));
    input.monitor.throw_if_cancelled();
    if (stack.files > 1 && stack.files < std::ssize(files))
      throw Error(
          "it holds an OME-TIFF set and other files besides; open one file of the set, such as "
          "'{}'",
          file.filename().native());
    if (stack.files > 1 || files.size() == 1) {
      TiffStack whole = read_one(file, input.options, input, input.monitor);
      if (whole.format == "tiff") whole.format = "tiff-slices";
      whole.arrange_as_told(input.options);
      return open_stack(std::move(whole), input.options.level);
    }
    if (stack.series > 1)
      throw Error("'{}' holds several images; open that file by itself", file.filename().native());
    for (const auto& [text, is_warning] : said.take())
      is_warning ? input.monitor.warning(text) : input.monitor.notice(text);
    kinds.push_back(fmt::format("{} {} ({})", to_string(stack.geometry.shape),
                                name_of(stack.pages.front().dtype),
                                axes_in_use(stack.axes(), stack.geometry.shape)));
  }
  std::string free_axes = "tcz";
  for (const TiffStack& stack : stacks) {
    const Shape& shape = stack.geometry.shape;
    const Index5 counts{shape.t, shape.c / stack.pages.front().samples, shape.z};
    std::erase_if(free_axes, [&](char axis) { return counts.at(axis_letters.find(axis)) > 1; });
  }
  const FileSeries series = arrange_files(files, kinds, free_axes, input);
  const std::vector<TiffStack> parts = Selection{series.members}.of(stacks);
  TiffStack stack = series.counts ? joined_by_names(parts, *series.counts) : joined(parts, input);
  stack.format = "tiff-slices";
  stack.series = series.series;
  stack.arrange_as_told(input.options);
  return open_stack(std::move(stack), input.options.level);
}

}  // namespace

extern constexpr InputFormat tiff_slices_input{"TIFF slices", "", recognises, open};

}  // namespace voxmill::internal::io
