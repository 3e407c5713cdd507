#include "io/formats/dicom/frames.hpp"

#include <dcmtk/dcmdata/dcsequen.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/formats/dicom/elements.hpp"

namespace voxmill::internal::io {
namespace {

using namespace dicom;

// From YYYYMMDD and HHMMSS.FFFFFF. Days are only ordered, not counted.
double seconds_of(std::string_view date, std::string_view time) {
  const auto part = [&](std::size_t at, std::size_t length) {
    const double value = at < time.size() ? parse_real(time.substr(at, length)).value_or(0) : 0;
    return std::isfinite(value) ? value : 0;
  };
  const auto day = static_cast<double>(parse_integer(date).value_or(0) % 100'000);
  return day * 86400 + part(0, 2) * 3600 + part(2, 2) * 60 + part(4, time.find_first_of("+-") - 4);
}

// An enhanced file keeps a frame's facts in groups: its own, or shared ones.
struct Groups {
  DcmItem* dataset;
  DcmItem* own;

  DcmItem* operator[](const DcmTagKey& sequence) const {
    for (DcmItem* groups : {own, first_item(dataset, DCM_SharedFunctionalGroupsSequence)}) {
      if (DcmItem* item = first_item(groups, sequence)) return item;
    }
    return dataset;
  }
};

void place(const Groups& groups, DicomFrame& frame) {
  // Nuclear medicine keeps them with the detector.
  const auto find = [&](const DcmTagKey& sequence, const DcmTagKey& tag, std::size_t count) {
    const auto values = numbers(groups[sequence], tag, count);
    return values.empty()
               ? numbers(first_item(groups.dataset, DCM_DetectorInformationSequence), tag, count)
               : values;
  };
  if (const auto p = find(DCM_PlanePositionSequence, DCM_ImagePositionPatient, 3); !p.empty())
    frame.position = {p[0], p[1], p[2]};
  if (const auto o = find(DCM_PlaneOrientationSequence, DCM_ImageOrientationPatient, 6);
      !o.empty()) {
    const std::array<WorldVector, 2> axes{{{o[0], o[1], o[2]}, {o[3], o[4], o[5]}}};
    if (length_of(cross(axes[0], axes[1])) > 0.5) frame.orientation = axes;
  }
  DcmItem* measures = groups[DCM_PixelMeasuresSequence];
  auto spacing = numbers(measures, DCM_PixelSpacing, 2);
  if (spacing.empty()) spacing = numbers(groups.dataset, DCM_ImagerPixelSpacing, 2);
  if (spacing.empty()) return;
  frame.spacing = {number(measures, DCM_SpacingBetweenSlices), spacing[0], spacing[1]};
  if (frame.spacing.z.value_or(0) == 0) frame.spacing.z = number(measures, DCM_SliceThickness);
}

std::shared_ptr<const DicomFrame::Table> modality_table(DcmItem* item, bool is_signed) {
  const auto descriptor = numbers(item, DCM_LUTDescriptor, 3);
  const Uint16* words = nullptr;
  unsigned long count = 0;
  if (descriptor.empty() || item->findAndGetUint16Array(DCM_LUTData, words, &count).bad() ||
      words == nullptr)
    return nullptr;
  const auto word = [&](std::size_t i) {
    return static_cast<std::uint16_t>(static_cast<Index>(std::clamp(descriptor[i], -1e9, 1e9)));
  };
  const std::size_t entries = word(0) == 0 ? 65536 : word(0);
  DicomFrame::Table table{is_signed ? Index{static_cast<std::int16_t>(word(1))} : word(1)};
  // Entries of 8 bits may lie two to a word.
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words);
  if (count < entries && 2 * count < entries)
    throw Error("its modality LUT is shorter than it says");
  count < entries ? table.values.assign(bytes, bytes + entries)
                  : table.values.assign(words, words + entries);
  return std::make_shared<const DicomFrame::Table>(std::move(table));
}

void map_values(const Groups& groups, DicomFrame& frame) {
  DcmItem* values = groups[DCM_PixelValueTransformationSequence];
  const double slope = number(values, DCM_RescaleSlope)
                           .value_or(number(groups.dataset, DCM_DoseGridScaling).value_or(1));
  frame.rescale = {slope == 0 ? 1 : slope, number(values, DCM_RescaleIntercept).value_or(0)};
  if (frame.rescale.changes_values()) return;
  frame.table = modality_table(first_item(groups.dataset, DCM_ModalityLUTSequence),
                               is_signed(frame.image->dtype));
  if (frame.table) return;
  DcmItem* mapping = groups[DCM_RealWorldValueMappingSequence];
  if (mapping == groups.dataset) mapping = first_item(mapping, DCM_RealWorldValueMappingSequence);
  frame.rescale = {number(mapping, DCM_RealWorldValueSlope).value_or(1),
                   number(mapping, DCM_RealWorldValueIntercept).value_or(0)};
  if (const auto list = numbers(mapping, DCM_RealWorldValueLUTData, 1); !list.empty()) {
    const auto first = static_cast<Index>(
        std::clamp(hint(mapping, DCM_RealWorldValueFirstValueMapped), -1e9, 1e9));
    frame.table = std::make_shared<const DicomFrame::Table>(
        first, std::vector<float>(list.begin(), list.end()));
  }
}

void note_moment(const Groups& groups, DicomFrame& frame) {
  DcmItem* dataset = groups.dataset;
  DcmItem* content = groups[DCM_FrameContentSequence];
  const std::string stamp = text(content, DCM_FrameAcquisitionDateTime);
  // A cardiac delay, or the middle of a PET frame.
  const double delay =
      hint(dataset, DCM_TriggerTime) +
      hint(groups[DCM_CardiacSynchronizationSequence], DCM_NominalCardiacTriggerDelayTime);
  frame.moment = {hint(content, content == dataset ? DCM_TemporalPositionIdentifier
                                                   : DCM_TemporalPositionIndex),
                  (delay != 0 ? delay : hint(dataset, DCM_FrameReferenceTime)) / 1000,
                  numbers(content, DCM_DimensionIndexValues, 1),
                  stamp.size() > 8 ? seconds_of(stamp.substr(0, 8), stamp.substr(8))
                                   : seconds_of(text(dataset, DCM_AcquisitionDate),
                                                text(dataset, DCM_AcquisitionTime)),
                  hint(dataset, DCM_InstanceNumber)};
}

void note_contrast(const Groups& groups, DicomFrame& frame) {
  DcmItem* type = groups[DCM_MRImageFrameTypeSequence];
  frame.contrast = {
      text(groups.dataset, DCM_EchoTime) + text(groups[DCM_MREchoSequence], DCM_EffectiveEchoTime),
      text(type, type == groups.dataset ? DCM_ImageType : DCM_FrameType) +
          text(type, DCM_ComplexImageComponent),
      text(groups.dataset, DCM_InversionTime), text(groups[DCM_FrameContentSequence], DCM_StackID)};
  frame.segment = text(groups[DCM_SegmentIdentificationSequence], DCM_ReferencedSegmentNumber);
}

// Without groups, lists with an entry for each frame say how it differs from the first.
class FrameLists {
 public:
  explicit FrameLists(DcmItem* dataset)
      : offsets_(numbers(dataset, DCM_GridFrameOffsetVector, 1)),
        slices_(numbers(dataset, DCM_SliceVector, 1)),
        windows_(numbers(dataset, DCM_EnergyWindowVector, 1)),
        detectors_(numbers(dataset, DCM_DetectorVector, 1)),
        is_in_time_(!text(dataset, DCM_TimeSliceVector).empty() ||
                    !text(dataset, DCM_TimeSlotVector).empty()),
        is_rotating_(!text(dataset, DCM_AngularViewVector).empty()) {}

  void apply(DicomFrame& frame) const {
    const auto index = static_cast<std::size_t>(frame.number);
    if (index < windows_.size()) frame.segment += fmt::format("of window {}", windows_[index]);
    if (index < detectors_.size())
      frame.segment += fmt::format(" at detector {}", detectors_[index]);
    std::optional<double> offset;
    if (is_in_time_ && !is_rotating_) offset = 0;
    if (index < offsets_.size() && frame.position && frame.orientation)
      offset = offsets_[index] - offsets_[0];
    // A negative spacing stacks them against their normal.
    if (index < slices_.size() && frame.spacing.z) offset = (slices_[index] - 1) * *frame.spacing.z;
    if (!offset && frame.spacing.z < 0 && frame.spacing.z && frame.position)
      offset = static_cast<double>(index) * *frame.spacing.z;
    if (!offset) {
      if (index > 0) frame.position.reset();
      return;
    }
    const WorldVector normal = frame.orientation
                                   ? cross((*frame.orientation)[0], (*frame.orientation)[1])
                                   : WorldVector{0, 0, 1};
    WorldVector position = frame.position.value_or(WorldVector{});
    for (std::size_t i = 0; i < 3; ++i) position.at(i) += normal.at(i) * *offset;
    frame.position = position;
  }

 private:
  std::vector<double> offsets_;
  std::vector<double> slices_;
  std::vector<double> windows_;
  std::vector<double> detectors_;
  bool is_in_time_;
  bool is_rotating_;
};

}  // namespace

std::vector<DicomFrame> describe_frames(DcmItem* dataset,
                                        const std::shared_ptr<const DicomImage>& image,
                                        Index count) {
  DcmSequenceOfItems* per_frame = nullptr;
  dataset->findAndGetSequence(DCM_PerFrameFunctionalGroupsSequence, per_frame);
  const FrameLists lists(dataset);
  std::vector<DicomFrame> frames;
  DicomFrame described;
  DcmObject* own = nullptr;
  for (Index index = 0; index < count; ++index) {
    if (per_frame) own = per_frame->nextInContainer(own);
    if (own != nullptr || index == 0) {
      const Groups groups{dataset, static_cast<DcmItem*>(own)};
      const auto table = std::exchange(described, {image}).table;
      for (const auto describe : {place, map_values, note_moment, note_contrast})
        describe(groups, described);
      if (table && described.table && *table == *described.table) described.table = table;
    }
    frames.emplace_back(described).number = index;
    if (own == nullptr) lists.apply(frames.back());
  }
  return frames;
}

}  // namespace voxmill::internal::io
