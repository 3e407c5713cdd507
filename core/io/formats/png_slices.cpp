// A PNG file, or a folder of them. Values are as stored: no gamma is applied, and a palette image
// gives its indices.

#include <png.h>

#include <algorithm>

#include "io/binary.hpp"
#include "io/bricks.hpp"
#include "io/calibration.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/codecs/image_codecs.hpp"
#include "io/folder.hpp"
#include "io/formats/dicom/file.hpp"
#include "io/placing.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view signature = "\x89PNG\r\n\x1A\n";

// libpng, for one file. Its errors unwind through it, as it allows in place of longjmp.
class PngFile {
 public:
  explicit PngFile(const fs::path& path) : file_(path) {
    png_ = png_create_read_struct(
        PNG_LIBPNG_VER_STRING, nullptr,
        [](png_structp, png_const_charp cause) { throw_damaged(cause); },
        [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
    png_set_read_fn(png_, this, [](png_structp png, png_bytep bytes, std::size_t count) {
      auto& self = *static_cast<PngFile*>(png_get_io_ptr(png));
      self.file_.read(self.position_, std::as_writable_bytes(std::span(bytes, count)));
      self.position_ += static_cast<Index>(count);
    });
  }
  PngFile(const PngFile&) = delete;
  PngFile& operator=(const PngFile&) = delete;
  ~PngFile() { png_destroy_read_struct(&png_, &info_, nullptr); }

  PictureForm read_form() {
    png_read_info(png_, info_);
    if (file_.text(0, std::min<Index>(position_, 4096))
            .find(std::string_view("\0\0\0\10acTL", 8)) != std::string::npos)
      throw Error(
          "it is an animated PNG, which Voxmill does not read. Write its frames into a folder with "
          "ffmpeg -i IN frames/z%05d.png");
    const PictureForm form{png_get_image_height(png_, info_), png_get_image_width(png_, info_),
                           png_get_channels(png_, info_),
                           png_get_bit_depth(png_, info_) == 16 ? DType::uint16 : DType::uint8};
    // Deflate's best ratio, for pixels of one bit.
    if (form.size() / 8 / 1032 > file_.size()) throw_damaged("too few pixels");
    return form;
  }

  void decode(const PictureForm& form, std::span<std::byte> plain) {
    if (read_form() != form) throw Error("it has changed since it was opened");
    png_set_packing(png_);
    png_set_swap(png_);
    for (int passes = png_set_interlace_handling(png_); passes > 0; --passes) {
      for (Index y = 0; y < form.height; ++y)
        png_read_row(png_, reinterpret_cast<png_bytep>(&plain[y * form.row_size()]), nullptr);
    }
  }

 private:
  InputFile file_;
  Index position_ = 0;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

// Previews beside DICOM files do not count.
std::vector<fs::path> png_files(const fs::path& folder) {
  std::vector<fs::path> files = files_in(folder);
  const auto is_other = [](const fs::path& file) {
    return matching_extension(file, ".png").empty();
  };
  if (std::ranges::all_of(files, is_other)) return {};
  const auto holds_dicom = [&](const fs::path& file) {
    return is_other(file) && fs::exists(file) && is_dicom(InputFile(file).text(0, 132));
  };
  if (std::ranges::any_of(files, holds_dicom)) return {};
  std::erase_if(files, is_other);
  // A lone picture beside folders is more likely a cover of what they hold.
  if (files.size() == 1 && !folders_in(folder).empty()) files.clear();
  return files;
}

bool recognises(const Input& input) {
  return input.is_folder ? !png_files(input.path).empty() : input.start.starts_with(signature);
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  const std::vector<fs::path> all =
      input.is_folder ? png_files(input.path) : std::vector{input.path};
  if (input.is_folder) input.files.insert(input.files.end(), all.begin(), all.end());
  const auto with_name = [in_folder = input.is_folder](const fs::path& file,
                                                       const std::function<void()>& work) {
    in_folder ? naming_errors("read", file, work) : work();
  };
  std::vector<PictureForm> forms;
  std::vector<std::string> kinds;
  for (const fs::path& file : all) {
    input.monitor.throw_if_cancelled();
    with_name(file, [&] { forms.push_back(PngFile(file).read_form()); });
    const auto [height, width, samples, dtype] = forms.back();
    kinds.push_back(
        fmt::format("{} {}", to_string(Shape::of({1, height, width}, samples)), name_of(dtype)));
  }
  const FileSeries series = arrange_files(all, kinds, "tcz", input);
  const std::vector<fs::path> files = Selection{series.members}.of(all);
  const PictureForm form = forms[series.members.front()];
  const auto [times, channels, slices] =
      series.counts.value_or(std::array<Index, 3>{1, 1, std::ssize(files)});
  FileHeader header{
      .format = input.is_folder ? "png-slices" : "png",
      .geometry = {shape_from(
          Index5{times, channels * form.samples, slices, form.height, form.width}, axis_letters)},
      .stored = form.dtype,
      .traversal = {.chunk = {1, form.samples, 1, form.height, form.width}},
      .series = series.series};
  header.axes = channels == 1 ? "tzyxc" : axis_letters;
  const ReadOptions& told = input.options;
  if (!told.shape.empty()) {
    header.axes = told.axes.empty() ? default_axes(told.shape.size()) : told.axes;
    const Shape shape = shape_from(told.shape, header.axes);
    if (!header.axes.ends_with(form.samples > 1 ? "yxc" : "yx") || shape.y != form.height ||
        shape.x != form.width || (form.samples > 1 && shape.c != form.samples) ||
        shape.count() != header.geometry.shape.count())
      throw UsageError("--shape does not fit its {} of {}", counted(files.size(), "file"),
                       kinds[series.members.front()]);
    header.geometry.shape = shape;
  }
  const Index element = size_of(form.dtype).count();
  Index5 counts = sides_of(header.geometry.shape);
  counts[axis_c] /= form.samples;
  counts[axis_y] = counts[axis_x] = 1;
  const Index5 steps = dense_strides(counts, DType::uint8, order_of(header.axes));
  header.axes = axes_in_use(header.axes, header.geometry.shape);
  return open_bricks(header, [=](const Region& region) {
    const Grid planes(region, header.traversal.chunk);
    std::vector<Brick> bricks;
    for (Index i = 0, count = planes.count(); i < count; ++i) {
      const Region plane = planes.whole_cell(i);
      const fs::path& file = files.at(plane.start[axis_t] * steps[axis_t] +
                                      plane.start[axis_c] / form.samples * steps[axis_c] +
                                      plane.start[axis_z] * steps[axis_z]);
      bricks.push_back(
          {.region = plane,
           .strides = {0, element, 0, form.row_size(), element * form.samples},
           .decode = [=](std::span<std::byte> plain,
                         Scratch&) { with_name(file, [&] { PngFile(file).decode(form, plain); }); },
           .decoded_size = form.size()});
    }
    return bricks;
  });
}

}  // namespace

extern constexpr InputFormat png_input{"PNG", ".png", recognises, open};

}  // namespace voxmill::internal::io
