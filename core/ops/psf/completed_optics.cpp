#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "ops/psf/optics.hpp"

namespace voxmill::internal::ops {
namespace {

constexpr double widest_pinhole = 20;
// Of a file's values, so that the flags that are printed are short and give the same result.
constexpr int digits = 6;

// A flag counts before the file. Files state nonsense too, so their values get the flags' checks.
class Completion {
 public:
  Completion(const Geometry& image, const std::vector<Index>& used) : image_(image), used_(used) {}

  std::vector<std::string> taken;
  std::vector<std::string> missing;

  void fill(std::string_view flag, std::optional<double>& value, std::optional<double> stated,
            double least, double most) {
    if (value) return;
    if (stated && *stated >= least && *stated <= most) {
      value = to_digits(*stated, digits);
      taken.push_back(fmt::format("--{} {}", flag, *value));
    } else {
      missing.push_back(fmt::format(
          "--{}{}", flag, stated ? fmt::format(" (the file's {} cannot be right)", *stated) : ""));
    }
  }

  // A channel that passes through gets the value of one that does not.
  void fill(std::string_view flag, std::vector<double>& values, Acquisition::Quantity quantity,
            double least, double most) {
    if (!values.empty()) return;
    const auto stated = [&](Index c) {
      return to_digits((image_.acquisition.channel(c).*quantity).value_or(-1), digits);
    };
    const auto is_valid = [&](Index c) { return stated(c) >= least && stated(c) <= most; };
    std::vector<std::string> lacking;
    for (const Index c : used_) {
      if (is_valid(c)) continue;
      lacking.push_back(image_.channel_names.empty()
                            ? fmt::to_string(c)
                            : fmt::format("{} {:?}", c, image_.channel_names.at(c)));
    }
    if (lacking.size() == used_.size()) {
      missing.push_back(fmt::format("--{}", flag));
    } else if (!lacking.empty()) {
      missing.push_back(
          fmt::format("--{} (the file has none for channel {}; list one for each channel, or "
                      "choose the others with --only-channels)",
                      flag, fmt::join(lacking, ", ")));
    } else {
      values.assign(image_.shape.c, stated(used_[0]));
      for (const Index c : used_) values[c] = stated(c);
      taken.push_back(fmt::format("--{} {}", flag, fmt::join(values, ",")));
    }
  }

 private:
  const Geometry& image_;
  const std::vector<Index>& used_;
};

std::optional<Microscope> model_of(Modality modality) {
  if (modality == Modality::widefield) return Microscope::widefield;
  if (modality == Modality::light_sheet) return Microscope::light_sheet;
  if (modality == Modality::confocal) return Microscope::confocal;
  if (modality == Modality::spinning_disk) return Microscope::spinning_disk;
  if (modality == Modality::two_photon) return Microscope::two_photon;
  return std::nullopt;
}

void complete_microscope(Optics& optics, const Geometry& image, const std::vector<Index>& used,
                         Completion& completion, std::vector<std::string>& doubts) {
  const std::optional<Modality> stated = image.acquisition.modality;
  if (!optics.microscope && stated) {
    optics.microscope = model_of(*stated);
    if (optics.microscope) {
      completion.taken.push_back("--microscope " + microscope_name(*optics.microscope));
    } else {
      completion.missing.push_back(
          fmt::format("--microscope (there is no model of a {} one, so a measured PSF is better)",
                      name_of(*stated)));
    }
  }
  if (optics.microscope == Microscope::light_sheet && !optics.sheet_thickness)
    completion.missing.emplace_back("--sheet-thickness");
  if (!optics.has_laser()) return;
  completion.fill("excitation", optics.excitation.nanometres, &Acquisition::Channel::excitation_nm,
                  100, 3000);
  if (optics.pinhole || !optics.has_pinhole()) return;
  Completion optional(image, used);
  optional.fill("pinhole", optics.pinholes, &Acquisition::Channel::pinhole_airy, 0, widest_pinhole);
  completion.taken.insert(completion.taken.end(), optional.taken.begin(), optional.taken.end());
  if (stated && optics.pinholes.empty())
    doubts.emplace_back(
        "the file has no pinhole in Airy units, so 1 is assumed; --pinhole sets it");
}

// Each channel needs a PSF of its own as soon as anything differs between them.
void spread_over_channels(Optics& optics) {
  const std::size_t count = std::max({optics.pinholes.size(), optics.excitation.nanometres.size(),
                                      optics.aberration.values.size()});
  std::vector<double>& wavelengths = optics.wavelength.nanometres;
  if (wavelengths.size() == 1 && count > 1) wavelengths.resize(count, wavelengths[0]);
  if (optics.pinholes.size() == 1) optics.pinholes.resize(wavelengths.size(), optics.pinholes[0]);
}

}  // namespace

CompletedOptics::CompletedOptics(const Optics& given, const Geometry& image,
                                 const std::vector<Index>& used)
    : optics(given) {
  const Acquisition& stated = image.acquisition;
  // With two photons, the emission has no part in the PSF.
  const bool needs_emission = given.microscope ? given.microscope != Microscope::two_photon
                                               : stated.modality != Modality::two_photon;
  const auto settle = [&] {
    if (!needs_emission && optics.channels() == 0) optics.wavelength = optics.excitation;
    spread_over_channels(optics);
  };
  if (!stated.has_optics()) {
    if (!needs_emission || optics.aberration) settle();
    return;
  }
  Completion completion(image, used);
  completion.fill("na", optics.na, stated.na, 0.01, 2);
  if (needs_emission) {
    completion.fill("wavelength", optics.wavelength.nanometres, &Acquisition::Channel::emission_nm,
                    100, 3000);
  }
  completion.fill("immersion-index", optics.immersion_index, stated.immersion_index, 1, 2);
  const bool flags_suffice =
      completion.taken.empty() && completion.missing.empty() && !given.microscope;
  complete_microscope(optics, image, used, completion, doubts);
  const std::string lacking = fmt::to_string(fmt::join(completion.missing, ", "));
  taken = fmt::to_string(fmt::join(completion.taken, " "));
  if (lacking.empty()) {
    if (!optics.microscope && !flags_suffice)
      doubts.emplace_back(
          "the file does not name the kind of microscope, so widefield is assumed; --microscope "
          "sets it");
    settle();
    return;
  }
  if (!flags_suffice) {
    throw UsageError("computing a PSF needs {}, which the file does not give{}", lacking,
                     taken.empty() ? "" : ". It gives " + taken);
  }
  optics = given;
  taken.clear();
  doubts = {fmt::format(
      "the file is from a {} microscope, but the PSF is a widefield one, for want of {}",
      name_of(stated.modality.value_or(Modality::widefield)), lacking)};
}

void CompletedOptics::announce(Monitor& monitor) const {
  if (!taken.empty()) monitor.notice("using the file's optics: " + taken);
  for (const std::string& doubt : doubts) monitor.warning(doubt);
}

}  // namespace voxmill::internal::ops
