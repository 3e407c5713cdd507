// A folder of TIFF files, as one volume.

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/folder.hpp"
#include "io/formats/dicom/file.hpp"
#include "io/formats/tiff/stack.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

// A file's name, as the words and the numbers in it.
struct Name {
  std::string words;
  std::vector<double> numbers;

  explicit Name(const fs::path& file) {
    const std::string stem = to_lower(
        (matching_extension(file, ".tif .tiff").empty() ? file.filename() : file.stem()).native());
    for (std::string_view rest = stem; !rest.empty();) {
      const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
      words += digits.empty() ? rest.front() : '#';
      if (!digits.empty()) numbers.push_back(parse_real(digits).value_or(0));
      rest.remove_prefix(std::max<std::size_t>(digits.size(), 1));
    }
  }
};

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

void check_numbering(const std::vector<fs::path>& files, const Input& input) {
  const std::vector<Name> names(files.begin(), files.end());
  std::set<std::size_t> varying;
  for (const Name& name : names) {
    if (name.words != names.front().words) return;
    for (std::size_t i = 0; i < name.numbers.size(); ++i) {
      if (name.numbers[i] != names.front().numbers.at(i)) varying.insert(i);
    }
  }
  if (varying.size() > 1 && input.options.shape.empty()) {
    input.monitor.warning(
        fmt::format("several numbers change from '{}' to '{}', and the files are read as slices in "
                    "that order; --shape with --axes arranges them otherwise",
                    files.front().filename().native(), files.back().filename().native()));
  }
  if (varying.size() != 1) return;
  const auto step_to = [&](std::size_t file) {
    return names[file].numbers[*varying.begin()] - names[file - 1].numbers[*varying.begin()];
  };
  std::map<double, std::size_t> steps;
  for (std::size_t file = 1; file < files.size(); ++file) ++steps[step_to(file)];
  if (steps.size() == 1) return;
  const auto [usual, times] =
      *std::ranges::max_element(steps, {}, [](const auto& step) { return step.second; });
  std::size_t odd = 1;
  while (step_to(odd) == usual) ++odd;
  const std::string cause =
      fmt::format("slices seem to be missing or repeated between '{}' and '{}'",
                  files[odd - 1].filename().native(), files[odd].filename().native());
  // Without a usual step, the numbers may be no more than labels.
  const bool regular = times * 2 >= files.size();
  if (regular && !input.options.allow_gaps && !input.options.spacing) {
    throw Error("{}. Add --allow-gaps to stack the files as they are", cause);
  }
  input.monitor.warning(cause + "; the files are stacked as they are, as with --allow-gaps");
}

// Files that belong together have pages of one kind, and names that differ only in their numbers.
Selection select_files(const std::vector<fs::path>& files, const std::vector<TiffStack>& stacks,
                       const ReadOptions& options) {
  std::vector<std::string> kinds;
  std::set<std::string> patterns;
  for (std::size_t i = 0; i < files.size(); ++i) {
    kinds.push_back(fmt::format("{} {} ({})", to_string(stacks[i].geometry.shape),
                                name_of(stacks[i].pages.front().dtype),
                                axes_in_use(stacks[i].axes(), stacks[i].geometry.shape)));
    patterns.insert(Name(files[i]).words);
  }
  const bool one_kind = std::ranges::count(kinds, kinds.front()) == std::ssize(kinds);
  std::vector<std::string> keys = kinds;
  if (patterns.size() < files.size() && (!options.allow_gaps || options.series)) {
    for (std::size_t i = 0; i < files.size(); ++i) keys[i] += Name(files[i]).words;
  }
  return select_series(keys,
                       one_kind
                           ? "its files are named as several series (--allow-gaps stacks them all)"
                           : "its slices differ in size or type",
                       options, [&](std::size_t first, std::size_t count) {
                         return fmt::format("{} of {}, from '{}' on", counted(count, "file"),
                                            kinds[first], files[first].filename().native());
                       });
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

bool recognises(const Input& input) { return input.is_folder && !tiff_files(input.path).empty(); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  const std::vector<fs::path> files = tiff_files(input.path);
  input.files.insert(input.files.end(), files.begin(), files.end());
  const ReadOptions as_they_are;
  std::vector<TiffStack> stacks;
  for (const fs::path& file : files) {
    naming_errors("read", file, [&] {
      stacks.push_back(read_tiff_stack({file, as_they_are, input.monitor, input.files}));
      stacks.back().check_pages();
    });
    std::set<fs::path> referred;
    for (const TiffPage& page : stacks.back().pages) referred.insert(page.file->filename());
    if (referred.size() == 1) continue;
    if (referred.size() < files.size()) {
      throw Error(
          "it holds an OME-TIFF set and other files besides; open one file of the set, such as "
          "'{}'",
          file.filename().native());
    }
    return open_stack(std::move(stacks.back()));
  }
  const Selection selection = select_files(files, stacks, input.options);
  check_numbering(selection.of(files), input);
  TiffStack stack = joined(selection.of(stacks), input);
  stack.format = "tiff-slices";
  stack.series = selection.series;
  stack.arrange_as_told(input.options);
  return open_stack(std::move(stack));
}

}  // namespace

extern constexpr InputFormat tiff_slices_input{"TIFF slices", "", recognises, open};

}  // namespace voxmill::internal::io
