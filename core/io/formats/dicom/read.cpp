#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "io/byte_source.hpp"
#include "io/calibration.hpp"
#include "io/folder.hpp"
#include "io/formats/dicom/series.hpp"
#include "io/pool.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

bool is_index(const fs::path& file) { return to_lower(file.filename().native()) == "dicomdir"; }

// A damaged file still counts by its name, so that it is reported and not passed over.
bool is_dicom_file(const fs::path& file) {
  if (!matching_extension(file, ".dcm .ima .dicom").empty()) return true;
  return !is_index(file) && fs::exists(file) && is_dicom(InputFile(file).text(0, 132));
}

// A disc or an export keeps its images some folders down. Files at the top count alone, unless
// there is an index beside them.
std::vector<fs::path> dicom_files(const fs::path& root, const Monitor& monitor) {
  std::vector<fs::path> files;
  std::vector<fs::path> level{root};
  const bool indexed = std::ranges::any_of(files_in(root), is_index);
  for (int depth = 0; depth <= 4 && (depth != 1 || files.empty() || indexed); ++depth) {
    std::vector<fs::path> below;
    for (const fs::path& folder : level) {
      monitor.throw_if_cancelled();
      std::ranges::copy_if(files_in(folder), std::back_inserter(files), is_dicom_file);
      std::ranges::copy(folders_in(folder), std::back_inserter(below));
    }
    level = std::move(below);
  }
  return files;
}

std::vector<DicomFrame> read_frames(const Input& input) {
  const bool index = !input.is_folder && is_index(input.path);
  if (!input.is_folder && !index) return DicomFile(input.path).frames();
  const auto files =
      dicom_files(index ? fs::absolute(input.path).parent_path() : input.path, input.monitor);
  if (files.empty())
    throw Error("the folder holds no Zarr or N5 array, TIFF or PNG slices, or DICOM images");
  input.files.insert(input.files.end(), files.begin(), files.end());
  std::vector<std::vector<DicomFrame>> by_file(files.size());
  parallel_for(std::ssize(files), 8, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      input.monitor.throw_if_cancelled();
      naming_errors("read", files[i], [&] { by_file[i] = DicomFile(files[i]).frames(); });
    }
  });
  std::vector<DicomFrame> frames;
  for (const auto& some : by_file) frames.insert(frames.end(), some.begin(), some.end());
  return frames;
}

class DicomReader : public VolumeReader {
 public:
  DicomReader(FileHeader header, std::vector<DicomFrame> frames)
      : VolumeReader(std::move(header)), frames_(std::move(frames)) {}

  void read(const Block& target) override {
    const Grid planes(target.region, header().traversal.chunk);
    const bool several_files = frames_.front().image != frames_.back().image;
    parallel_for(planes.count(), 1, [&](Index begin, Index end) {
      const auto decoder = decoders_.borrow();
      for (Index number = begin; number < end; ++number) {
        const Region plane = planes.whole_cell(number);
        const DicomFrame& frame =
            frames_[plane.start[axis_t] * header().geometry.shape.z + plane.start[axis_z]];
        const auto read_plane = [&] {
          constexpr std::array<std::byte, 8> zero{};
          if (frame.number < 0) {
            fill_overlap(zero.data(), plane, target);
          } else {
            copy_overlap(decoder->decode(frame, plane), target, frame.rescale);
          }
        };
        several_files ? naming_errors("read", frame.image->path, read_plane) : read_plane();
      }
    });
  }

 private:
  // Keeps the last file open.
  struct Decoder {
    const DicomImage* image = nullptr;
    std::unique_ptr<DicomFile> file;
    Scratch scratch;
    Scratch mapped;

    Block decode(const DicomFrame& frame, const Region& plane) {
      if (image != frame.image.get()) {
        file = std::make_unique<DicomFile>(frame.image->path);
        image = frame.image.get();
      }
      const Block stored = file->decode(*image, frame.number, plane, scratch);
      if (!frame.table) return stored;
      const Block values = mapped.block(DType::float32, plane);
      copy_overlap(stored, values);
      const auto& [first, table] = *frame.table;
      for (float& value : std::span(reinterpret_cast<float*>(values.data), plane.count()))
        value = table[std::clamp<Index>(std::llround(value) - first, 0, std::ssize(table) - 1)];
      return values;
    }
  };

  std::vector<DicomFrame> frames_;
  Pool<Decoder> decoders_;
};

// Any folder that no earlier format has claimed is searched.
bool recognises(const Input& input) { return input.is_folder || is_dicom(input.start); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (!input.is_folder && open_contents(input.path)->sequential())
    throw Error("it is a compressed DICOM file; decompress it first");
  const std::vector<DicomFrame> frames = read_frames(input);
  if (frames.empty()) throw Error("it holds DICOM data, but no image");
  DicomSeries series = assemble_series(frames, input);
  const Shape& shape = series.geometry.shape;
  FileHeader header{
      .format = "dicom",
      .geometry = series.geometry,
      .stored = series.frames.front().image->dtype,
      .rescaled = std::ranges::any_of(
          series.frames,
          [](const DicomFrame& frame) { return frame.rescale.changes_values() || frame.table; }),
      .axes = axes_in_use("tzyxc", shape),
      .traversal = {.chunk = {1, shape.c, 1, shape.y, shape.x}},
      .series = series.series};
  return std::make_unique<DicomReader>(std::move(header), std::move(series.frames));
}

}  // namespace

extern constexpr InputFormat dicom_input{"DICOM", ".dcm .ima .dicom", recognises, open};

}  // namespace voxmill::internal::io
