#include "io/formats/foreign.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::string_view by_bio_formats =
    "Convert it with Bio-Formats (bfconvert IN OUT.ome.tif, or in Fiji), or export it as OME-TIFF "
    "from the program that made it";

struct ForeignFormat {
  std::string_view name;
  std::string_view extensions;
  std::string_view start{};
  std::string_view way_out = by_bio_formats;
};

// Their extensions count before their starts, which some of them share.
constexpr auto foreign_formats = std::to_array<ForeignFormat>({
    {"Olympus FluoView (OIB or OIF)", ".oib .oif"},
    {"Olympus OIR", ".oir", "OLYMPUSRAWFORMAT"},
    {"Olympus cellSens (VSI)", ".vsi .ets"},
    {"Zeiss AxioVision (ZVI)", ".zvi"},
    {"a compound file, such as Olympus OIB or Zeiss ZVI", "", "\xD0\xCF\x11\xE0"},
    {"Leica LEI", ".lei"},
    {"a Leica project (XLEF)", ".xlef .xlif .xllf .lof", {}, "Save it as one .lif in LAS X"},
    {"a MetaMorph list of files (ND)", ".nd", "\"NDInfoFile\"",
     "Open one of the .stk or .tif files beside it"},
    {"Gatan DigitalMicrograph", ".dm3 .dm4", {}, "Convert it with IMOD's dm2mrc"},
    {"FEI TIA", ".ser .emi", {}, "Convert it with EMAN2's e2proc2d.py IN OUT.mrc"},
    {"Falcon electron events (EER)", ".eer", {}, "Sum its frames with relion_convert_to_tiff"},
    {"SPIDER or IMAGIC", ".spi .hed", {}, "Convert it with EMAN2's e2proc3d.py IN OUT.mrc"},
    {"Image Cytometry Standard (ICS)", ".ics .ids"},
    {"Bio-Rad PIC", ".pic"},
    {"3i SlideBook", ".sld .sldy"},
    {"Volocity", ".mvd2 .acff"},
    {"Hamamatsu DCIMG", ".dcimg", "DCIMG"},
    {"Abberior Imspector", ".msr .obf", "OMAS_BF"},
    {"photon counting data (PTU or SDT)", ".ptu .sdt", {}, "Export its intensities as TIFF"},
    {"Amira", ".am .amiramesh", "# AmiraMesh"},
    {"MINC", ".mnc .mnc.gz", {}, "Convert it with mnc2nii"},
    {"Philips PAR/REC", ".par", {}, "Convert it with dcm2niix"},
    {"FreeSurfer MGH", ".mgh .mgz", {}, "Convert it with mri_convert IN OUT.nii.gz"},
    {"AFNI", ".head .brik .brik.gz", {}, "Convert it with 3dAFNItoNIFTI"},
    {"VTK", ".vtk .vti", "# vtk DataFile", "Save it as .mha or .nrrd from ParaView or 3D Slicer"},
    {"HDF4", ".h4 .hdf4", "\x0E\x03\x13\x01", "Convert it with h4toh5"},
    {"classic netCDF", "", "CDF", "Convert it with nccopy -k nc4"},
    {"a MATLAB file from before version 7.3", "", "MATLAB 5.0", "Save it again with -v7.3"},
    {"a NumPy archive", ".npz", {}, "Unzip it, and open one of its .npy files"},
    {"a JPEG, GIF or BMP picture", ".jpg .jpeg .jp2 .gif .bmp", "\xFF\xD8\xFF",
     "Save it as TIFF or PNG"},
    {"a film",
     ".avi .mp4 .mov",
     {},
     "Write its frames into a folder with ffmpeg -i IN frames/z%05d.png"},
});

[[noreturn]] void refuse(std::string_view what, std::string_view way_out) {
  throw Error("it is {}, which Voxmill does not read. {}", what, way_out);
}

}  // namespace

void refuse_foreign_format(const Input& input) {
  for (const ForeignFormat& format : foreign_formats) {
    if (!matching_extension(input.path, format.extensions).empty())
      refuse(format.name, format.way_out);
  }
  for (const ForeignFormat& format : foreign_formats) {
    if (!format.start.empty() && input.start.starts_with(format.start))
      refuse(format.name, format.way_out);
  }
}

void refuse_variant(std::string_view what) { refuse(what, by_bio_formats); }

}  // namespace voxmill::internal::io
