#include <algorithm>

#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/formats/tiff/dialects.hpp"
#include "io/formats/tiff/imagej.hpp"
#include "io/json.hpp"

namespace voxmill::internal::io {
namespace {

void drop_auxiliary_pages(std::vector<TiffPage>& pages) {
  const auto auxiliary = [](const TiffPage& page) { return page.auxiliary; };
  if (!std::ranges::all_of(pages, auxiliary)) std::erase_if(pages, auxiliary);
}

// Keeps the pages of one kind.
void choose_pages(TiffStack& stack, const ReadOptions& options) {
  drop_auxiliary_pages(stack.pages);
  std::vector<std::string> kinds;
  kinds.reserve(stack.pages.size());
  for (const TiffPage& page : stack.pages) kinds.push_back(page.kind());
  const Selection selection =
      select_series(kinds, "its pages differ in size or type", options,
                    [&](std::size_t first, std::size_t count) {
                      return fmt::format("{} of {}, from page {} on", counted(count, "page"),
                                         kinds[first], first + 1);
                    });
  stack.pages = selection.of(stack.pages);
  stack.series = selection.series;
}

// tifffile notes the array's shape, and sometimes its axes, as JSON. Returns whether they fit.
bool apply_noted_shape(const Json& note, TiffStack& stack) {
  std::vector<Index> sides = note["shape"].integers().value_or(std::vector<Index>{});
  const TiffPage first = stack.pages.front();
  const std::size_t own_axes = first.samples > 1 ? 3 : 2;
  std::string axes = to_lower(note["axes"].text());
  if (axes.size() != sides.size()) axes.clear();
  if (first.samples == 1 && sides.size() > 2 && sides.back() == 1 && first.width > 1)
    sides.pop_back();
  if (sides.size() <= own_axes || sides.size() > own_axes + 3 ||
      sides[sides.size() - (first.planar || own_axes == 2 ? 1 : 2)] != first.width)
    return false;
  sides.resize(sides.size() - own_axes);
  axes.resize(sides.size());
  const auto misnamed = [&](char axis) {
    return std::string_view("tcz").find(axis) == std::string_view::npos ||
           std::ranges::count(axes, axis) > 1;
  };
  if (std::ranges::any_of(axes, misnamed)) {
    axes = first.samples > 1 && sides.size() == 2
               ? "tz"
               : default_axes(sides.size() + 2).substr(0, sides.size());
  }
  const Index pages = stack.arrange(sides, axes);
  const Index present = std::ssize(stack.pages);
  if (pages > present && note["truncated"].text() == "true" && present == 1) {
    stack.add_pages_without_directories();
  } else if (pages > present) {
    throw Error(
        "it is cut off: it has {} of the {} pages that its description calls for. To read those, "
        "give --shape",
        present, pages);
  }
  return pages == std::ssize(stack.pages);
}

// For those that know all pages of their files. Returns whether it is one.
bool apply_dialect(const TiffFile& file, const TiffTags& tags, const Input& input,
                   TiffStack& stack) {
  InputFile& bytes = *file.bytes();
  if (is_ome(tags) && is_micro_manager(bytes)) {
    // Its OME-XML lists the planes that were planned, even if the run was stopped.
    try {
      TiffStack attempt = stack;
      apply_ome(tags, input, attempt);
      stack = std::move(attempt);
    } catch (const SeveralSeries&) {
      throw;
    } catch (const UsageError&) {
      throw;
    } catch (const Error&) {
      apply_micro_manager(bytes, input, stack);
    }
  } else if (is_ome(tags)) {
    apply_ome(tags, input, stack);
  } else if (is_micro_manager(bytes)) {
    apply_micro_manager(bytes, input, stack);
  } else if (is_scanimage(tags)) {
    apply_scanimage(tags, input, stack);
  } else if (!is_imagej(tags) && is_metamorph(bytes)) {
    apply_metamorph(bytes, input, stack);
  } else {
    return false;
  }
  return true;
}

bool recognises(const Input& input) { return is_tiff(input.start); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (!recognises(input)) throw Error("it does not start as a TIFF file does");
  if (open_contents(input.path)->sequential())
    throw Error("it is a compressed TIFF file; decompress it first");
  TiffStack stack = read_tiff_stack(input);
  stack.arrange_as_told(input.options);
  return open_stack(std::move(stack), input.options.level);
}

}  // namespace

TiffStack read_tiff_stack(const Input& input) {
  TiffFile file(std::make_shared<const std::filesystem::path>(input.path));
  const TiffTags tags = file.read_tags();
  TiffStack stack{.pages = file.read_pages(input.monitor)};
  const auto as_slices = [&] { stack.arrange(std::array{std::ssize(stack.pages)}, "z"); };
  const std::vector<TiffPage> pages =
      input.options.shape.empty() ? std::vector<TiffPage>{} : stack.pages;
  try {
    if (apply_dialect(file, tags, input, stack)) return stack;
    choose_pages(stack, input.options);
    if (is_imagej(tags) && input.options.series.value_or(0) == 0) {
      apply_imagej(tags, file.byte_order(), stack, input);
      return stack;
    }
    if (stack.series > 1 || !apply_noted_shape(Json::parse(tags.description), stack)) as_slices();
    if (input.options.series.value_or(0) == 0) take_resolution(tags, stack.geometry);
  } catch (const Error&) {
    // A shape from the user stands in for a description that is of no use.
    input.monitor.throw_if_cancelled();
    if (pages.empty()) throw;
    stack = {.pages = pages};
    choose_pages(stack, input.options);
    as_slices();
  }
  return stack;
}

extern constexpr InputFormat tiff_input{"TIFF", ".tif .tiff .btf .tf8 .lsm .stk", recognises, open};

}  // namespace voxmill::internal::io
