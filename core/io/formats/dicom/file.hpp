#pragma once

#include <filesystem>
#include <memory>

#include "io/block.hpp"

namespace voxmill::internal::io {

// What the frames of one file have in common.
struct DicomImage {
  std::filesystem::path path;
  std::string series_uid{};
  std::string instance_uid{};
  // Such as "CT series 3 'Thorax'".
  std::string title{};
  std::string echo{};
  Index rows = 0;
  Index columns = 0;
  Index samples = 1;
  DType dtype = DType::uint16;
  // The seconds between the frames of a film.
  std::optional<double> frame_time{};
  // One bit a pixel, as in a segmentation. Frames need not start on a byte.
  bool binary = false;
  std::string photometric{};
  // Its type, if it is one. It may then leave out frames that are empty.
  std::string segmentation{};
  bool luma_and_chroma = false;
  bool mosaic = false;
  // Why the pixels cannot be read, if they cannot.
  std::string fault{};
};

struct DicomFrame {
  std::shared_ptr<const DicomImage> image;
  // Below 0 for one that was left out, and holds zeros.
  Index number = 0;
  std::optional<WorldVector> position{};
  // The directions of a row and of a column.
  std::optional<std::array<WorldVector, 2>> orientation{};
  // The z is the stated distance between slices, or their thickness.
  PerAxis<std::optional<double>> spacing{};
  Rescale rescale{};
  // In place of that: the value for each stored one from `first` on.
  struct Table {
    Index first = 0;
    std::vector<float> values{};
    friend bool operator==(const Table&, const Table&) = default;
  };
  std::shared_ptr<const Table> table{};

  // Frames of different segments, energy windows or detectors are different series.
  std::string segment{};
  // So are those at one position that differ in echo time, type, inversion time or stack.
  std::array<std::string, 4> contrast{};

  // What orders the frames at one position, the most telling first. Times are in seconds.
  struct Moment {
    double temporal_position = 0;
    double trigger_time = 0;
    std::vector<double> dimension_indices{};
    double acquisition_time = 0;
    double instance = 0;
    friend auto operator<=>(const Moment&, const Moment&) = default;
  } moment{};
};

// By a file's first 132 bytes.
bool is_dicom(std::string_view start);

// One file, through DCMTK, for one thread. Its pixels stay on the disk until they are asked for.
class DicomFile {
 public:
  explicit DicomFile(const std::filesystem::path& path);
  DicomFile(const DicomFile&) = delete;
  DicomFile& operator=(const DicomFile&) = delete;
  ~DicomFile();

  // None for a report, a directory or the like.
  std::vector<DicomFrame> frames();
  // One frame of `image`, which is this file's, as the block for `plane` in `scratch`.
  Block decode(const DicomImage& image, Index frame, const Region& plane, Scratch& scratch);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace voxmill::internal::io
