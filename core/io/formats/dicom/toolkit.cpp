#include "io/formats/dicom/toolkit.hpp"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcdicent.h>
#include <dcmtk/dcmdata/dcdict.h>
#include <dcmtk/dcmdata/dcrledrg.h>
#include <dcmtk/dcmdata/dcvr.h>
#include <dcmtk/dcmjpeg/djdecode.h>
#include <dcmtk/dcmjpls/djdecode.h>

#include <initializer_list>
#include <mutex>

namespace voxmill::internal::io {
namespace {

// DCMTK looks for its dictionary where it was installed, and so misses it once it has been moved.
// Files with implicit types can be read all the same, given those of the elements that we use.
void add_needed_entries(DcmDataDictionary& dictionary) {
  const auto add = [&](DcmEVR type, std::initializer_list<DcmTagKey> tags) {
    for (const DcmTagKey& tag : tags) {
      const OFString name = "element " + tag.toString();
      dictionary.addEntry(new DcmDictEntry(tag.getGroup(), tag.getElement(), type, name.c_str(), 1,
                                           DcmVariableVM, "DICOM", OFTrue, nullptr));
    }
  };
  add(EVR_CS, {DCM_ComplexImageComponent, DCM_FrameType, DCM_SegmentationType, DCM_ImageType,
               DCM_Modality, DCM_PhotometricInterpretation});
  add(EVR_DA, {DCM_AcquisitionDate});
  add(EVR_DS,
      {DCM_DoseGridScaling, DCM_EchoTime, DCM_FrameReferenceTime, DCM_InversionTime, DCM_FrameTime,
       DCM_GridFrameOffsetVector, DCM_ImageOrientationPatient, DCM_ImagePositionPatient,
       DCM_ImagerPixelSpacing, DCM_PixelSpacing, DCM_RescaleIntercept, DCM_RescaleSlope,
       DCM_SliceThickness, DCM_SpacingBetweenSlices, DCM_TriggerTime});
  add(EVR_DT, {DCM_FrameAcquisitionDateTime});
  add(EVR_FD, {DCM_EffectiveEchoTime, DCM_NominalCardiacTriggerDelayTime,
               DCM_RealWorldValueIntercept, DCM_RealWorldValueLUTData, DCM_RealWorldValueSlope});
  add(EVR_IS, {DCM_EchoNumbers, DCM_InstanceNumber, DCM_NumberOfFrames, DCM_SeriesNumber,
               DCM_TemporalPositionIdentifier});
  add(EVR_LO, {DCM_SeriesDescription});
  add(EVR_OD, {DCM_DoubleFloatPixelData});
  add(EVR_OF, {DCM_FloatPixelData});
  add(EVR_SH, {DCM_StackID});
  add(EVR_SQ,
      {DCM_CardiacSynchronizationSequence, DCM_DetectorInformationSequence, DCM_ModalityLUTSequence,
       DCM_MREchoSequence, DCM_MRImageFrameTypeSequence, DCM_RealWorldValueMappingSequence,
       DCM_SegmentIdentificationSequence, DCM_FrameContentSequence,
       DCM_PerFrameFunctionalGroupsSequence, DCM_PixelMeasuresSequence,
       DCM_PixelValueTransformationSequence, DCM_PlaneOrientationSequence,
       DCM_PlanePositionSequence, DCM_SharedFunctionalGroupsSequence});
  add(EVR_TM, {DCM_AcquisitionTime});
  add(EVR_UI, {DCM_SeriesInstanceUID, DCM_SOPInstanceUID});
  add(EVR_UL, {DCM_DimensionIndexValues, DCM_TemporalPositionIndex});
  add(EVR_US, {DCM_AngularViewVector, DCM_DetectorVector, DCM_EnergyWindowVector, DCM_LUTData,
               DCM_LUTDescriptor, DCM_RealWorldValueFirstValueMapped, DCM_ReferencedSegmentNumber,
               DCM_SliceVector, DCM_TimeSliceVector, DCM_TimeSlotVector, DCM_BitsAllocated,
               DCM_BitsStored, DCM_Columns, DCM_PixelRepresentation, DCM_PlanarConfiguration,
               DCM_Rows, DCM_SamplesPerPixel});
  add(EVR_px, {DCM_PixelData});
}

}  // namespace

void prepare_dcmtk() {
  static std::once_flag once;
  std::call_once(once, [] {
    OFLog::configure(OFLogger::OFF_LOG_LEVEL);
    DcmRLEDecoderRegistration::registerCodecs();
    DJDecoderRegistration::registerCodecs(EDC_photometricInterpretation, EUC_never,
                                          EPC_colorByPixel);
    DJLSDecoderRegistration::registerCodecs(EJLSUC_never, EJLSPC_colorByPixel);
    // An archive that did not know an element passes it on with the type UN.
    dcmEnableUnknownVRConversion.set(OFTrue);
    if (dcmDataDict.isDictionaryLoaded()) return;
    add_needed_entries(dcmDataDict.wrlock());
    dcmDataDict.wrunlock();
  });
}

}  // namespace voxmill::internal::io
