#pragma once

#include "ops/declare/parameter_types.hpp"
#include "ops/psf/psf.hpp"

namespace voxmill::internal::ops {

enum class PsfModel { gibson_lanni, born_wolf, gaussian, vectorial };
inline std::vector<std::string> choice_names(PsfModel) {
  return {"gibson-lanni", "born-wolf", "gaussian", "vectorial"};
}

enum class Microscope { widefield, confocal, light_sheet, two_photon, spinning_disk, sted };
inline std::vector<std::string> choice_names(Microscope) {
  return {"widefield", "confocal", "light-sheet", "two-photon", "spinning-disk", "sted"};
}

inline std::string microscope_name(Microscope kind) {
  return choice_names(kind).at(static_cast<std::size_t>(kind));
}

// One wavelength, or one for each channel: "520", "461,520nm".
struct Wavelengths {
  std::vector<double> nanometres;

  friend bool operator==(const Wavelengths&, const Wavelengths&) = default;
};

void describe(const Wavelengths& value, Parameter& parameter);
void read(const Given& given, Wavelengths& value);

// What a PSF is computed from. `psf` and `deconvolve` share these parameters.
struct Optics {
  std::optional<double> na;
  Wavelengths wavelength;
  std::optional<double> immersion_index;
  std::optional<double> sample_index;
  double depth = 0;
  PsfModel model = PsfModel::gibson_lanni;
  std::optional<Microscope> microscope;
  Wavelengths excitation;
  std::optional<double> pinhole;
  std::optional<double> sheet_thickness;
  std::optional<double> pinhole_spacing;
  Wavelengths depletion;
  std::optional<double> sted_factor;
  PerChannel<double> aberration;
  std::optional<Counts> size;
  // In place of `pinhole`, where a file has one for each channel.
  std::vector<double> pinholes;

  void parameters(auto& visit) {
    const std::string from_file = "the file's";
    const Terms light = at_least(100).at_most(3000).unit("nm").otherwise(from_file);
    const Terms index = at_least(1).at_most(2);
    visit("na", na, "The objective's numerical aperture",
          at_least(0.01).at_most(2).otherwise(from_file).prominent());
    visit("wavelength", wavelength, "The emission wavelength; a list gives one per channel",
          light.prominent());
    visit("immersion-index", immersion_index,
          "The refractive index at the objective: air 1, water 1.333, oil 1.518",
          index.otherwise(from_file).prominent());
    visit("sample-index", sample_index, "The refractive index of the specimen",
          index.otherwise("the immersion's"));
    visit("depth", depth, "How far the specimen lies behind the coverslip",
          at_least(0).at_most(300).unit("um"));
    visit("model", model, "How to compute the PSF");
    visit("microscope", microscope, "The kind of microscope",
          otherwise(from_file + ", or widefield"));
    visit("excitation", excitation,
          "Scanning microscopes: the laser's wavelength, or one per channel", light);
    visit("pinhole", pinhole, "The pinhole's diameter",
          at_least(0).at_most(20).unit("Airy units").otherwise(from_file + ", or 1"));
    visit("sheet-thickness", sheet_thickness, "Light-sheet: the sheet's full width at half maximum",
          at_least(0.1).unit("um"));
    visit("pinhole-spacing", pinhole_spacing, "Spinning disk: from one pinhole to the next",
          at_least(2).at_most(50).unit("pinhole diameters").otherwise("5"));
    visit("depletion", depletion, "STED: the doughnut's wavelength, or one per channel",
          at_least(100).at_most(3000).unit("nm"));
    visit("sted-factor", sted_factor,
          "STED: the doughnut's crest over the intensity that halves the fluorescence",
          at_least(0).at_most(200));
    visit(
        "aberration", aberration, "Spherical aberration, as a root mean square",
        at_least(-1).at_most(1).unit("waves").otherwise("none, or fitted by the adaptive method"));
    visit("psf-size", size, "The computed PSF's size in voxels",
          at_least(1).at_most(4096).otherwise("enough for the optics"));
  }

  // Throws UsageError if a parameter is missing or they contradict each other.
  void check() const;
  // The same for what is wrong only if one PSF serves all depths.
  void check_depth() const;
  // Whether any is set to other than what it would be anyway.
  bool is_given() const;
  bool has_laser() const { return has_pinhole() || microscope == Microscope::two_photon; }
  bool has_pinhole() const {
    return microscope == Microscope::confocal || microscope == Microscope::spinning_disk ||
           microscope == Microscope::sted;
  }
  // Whether the model can follow the light through a specimen, or an aberration.
  bool follows_rays() const {
    return model == PsfModel::gibson_lanni || model == PsfModel::vectorial;
  }
  bool is_mismatched() const { return sample_index && sample_index != immersion_index; }
  Index channels() const { return std::ssize(wavelength.nanometres); }

  friend bool operator==(const Optics&, const Optics&) = default;
};

// Optics whose gaps have been filled from an image's acquisition.
struct CompletedOptics {
  Optics optics;
  // What was filled in, as flags; empty if nothing was.
  std::string taken;
  // What had to be assumed.
  std::vector<std::string> doubts;

  // Only the `used` channels need wavelengths. Throws UsageError that names all that is missing.
  CompletedOptics(const Optics& given, const Geometry& image, const std::vector<Index>& used);
  void announce(Monitor& monitor) const;
};

// The size of what compute_psfs makes, found quickly. `image` gives the voxel size, and an
// automatic size goes no further than from one end of that image to the other.
Extent psf_extent(const Optics& optics, const Geometry& image);
// The same for its bright core and first rings alone.
Extent core_extent(const Optics& optics, const Geometry& image);
// On a scale that is the same for any depth and aberration.
Psf unnormalised_psf(const Optics& optics, Index channel, Extent extent, const Geometry& image,
                     Monitor& monitor);
// Warns of a voxel size that does not suit the optics, and of flags that change nothing.
void warn_of_mismatch(const Optics& optics, const Geometry& image, bool deconvolves,
                      Monitor& monitor);
// One PSF per wavelength, integrated over each voxel, with a sum of 1.
std::vector<Psf> compute_psfs(const Optics& optics, const Geometry& image, Monitor& monitor);

}  // namespace voxmill::internal::ops
