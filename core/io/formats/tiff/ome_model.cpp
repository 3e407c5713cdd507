#include "io/formats/tiff/ome_model.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "io/acquisition_note.hpp"
#include "io/calibration.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::string_view note_namespace = "voxmill";
constexpr std::string_view micrometre = "\u00B5m";

// The first of each modality is the one that is written.
constexpr auto modes = std::to_array<std::pair<std::string_view, Modality>>(
    {{"WideField", Modality::widefield},
     {"LaserScanningConfocalMicroscopy", Modality::confocal},
     {"SlitScanConfocal", Modality::confocal},
     {"SweptFieldConfocal", Modality::confocal},
     {"SpinningDiskConfocal", Modality::spinning_disk},
     {"MultiPhotonMicroscopy", Modality::two_photon},
     {"SPIM", Modality::light_sheet},
     {"LatticeLightsheet", Modality::light_sheet},
     {"BrightField", Modality::brightfield}});

// Nothing if its unit cannot be put into `unit`.
std::optional<double> length_in(const Xml& element, const std::string& key, std::string_view usual,
                                std::string_view unit) {
  const auto value = element.real(key);
  const std::string own = canonical_unit(element.text(key + "Unit", usual));
  if (!value || (own != unit && (!metres_per(own) || !metres_per(unit)))) return std::nullopt;
  return convert_length(*value, own, unit);
}

void place_on_stage(const Xml& pixels, Index z_step, Geometry& geometry, const Input& input) {
  std::map<std::pair<Index, Index>, Xml> planes;
  for (const Xml& plane : pixels.all("Plane")) {
    if (plane.text("TheC") == "0") planes[{plane.count("TheT", 0), plane.count("TheZ", 0)}] = plane;
  }
  const Xml first = planes[{0, 0}];
  // By default a position is in the stage's own, unknown, unit.
  const auto position = [&](const Xml& plane, int axis) {
    return length_in(plane, std::string("Position") + "ZYX"[axis], "reference frame",
                     geometry.unit);
  };
  for (int axis = 0; axis < 3; ++axis)
    geometry.origin[2 - axis] = position(first, axis).value_or(0);
  const Shape& shape = geometry.shape;
  const Xml last = planes[{0, (shape.z - 1) * z_step}];
  if (shape.z > 1 && last.real("PositionZ") && first.real("PositionZ")) {
    const double rise = last.real("PositionZ").value_or(0) - first.real("PositionZ").value_or(0);
    if (rise < 0) geometry.directions = with_descending_z;
    if (const auto end = position(last, 0); end && !geometry.spacing.z)
      geometry.spacing.z =
          to_digits(std::abs(*end - geometry.origin[2]) / static_cast<double>(shape.z - 1), 7);
    if (rise == 0 && geometry.spacing.z.value_or(0) == 0 && input.options.axes.empty())
      input.monitor.warning(
          fmt::format("the slices of '{}' were all taken at one depth. If they are time points, "
                      "say so with --axes",
                      input.path.native()));
  }
  const Xml latest = planes[{shape.t - 1, 0}];
  if (const auto end = latest.real("DeltaT");
      end && shape.t > 1 && !geometry.seconds_per_time_point) {
    geometry.seconds_per_time_point = to_seconds(
        to_digits((*end - first.real("DeltaT").value_or(0)) / static_cast<double>(shape.t - 1), 7),
        latest.text("DeltaTUnit", "s"));
  }
}

std::string unit_symbol(std::string_view unit) {
  if (unit == "um") return xml_escaped(micrometre);
  if (unit == "angstrom") return xml_escaped("\u00C5");
  if (unit == "inch") return "in";
  return std::string(unit.empty() ? "pixel" : unit);
}

std::string attribute(std::string_view name, const auto& value) {
  return value ? fmt::format(R"( {}="{}")", name, *value) : "";
}

std::string channel_xml(const Geometry& geometry, Index c) {
  const Acquisition& taken = geometry.acquisition;
  const Acquisition::Channel channel = taken.channel(c);
  std::string xml = fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="1")", c);
  if (!geometry.channel_names.empty())
    xml += attribute("Name", std::optional(xml_escaped(geometry.channel_names[c])));
  if (taken.modality)
    xml += attribute("AcquisitionMode",
                     std::optional(std::ranges::find(modes, *taken.modality,
                                                     &std::pair<std::string_view, Modality>::second)
                                       ->first));
  if (channel.colour)
    xml +=
        attribute("Color", std::optional(static_cast<std::int32_t>(*channel.colour << 8 | 0xFF)));
  return xml + attribute("EmissionWavelength", channel.emission_nm) +
         attribute("ExcitationWavelength", channel.excitation_nm) +
         attribute("PinholeSize", channel.pinhole_um) + "/>";
}

// Only the heights of the planes can say that the stage went down.
std::string planes_xml(const Geometry& geometry) {
  const bool descends = geometry.directions == with_descending_z;
  if (!descends && geometry.origin == WorldVector{}) return "";
  std::string xml;
  for (Index z = 0; z < (descends ? geometry.shape.z : 1); ++z) {
    const WorldVector position = geometry.world_position({static_cast<double>(z), 0, 0});
    xml += fmt::format(R"(<Plane TheZ="{}" TheT="0" TheC="0")", z);
    for (std::size_t i = 0; i < 3; ++i)
      xml += fmt::format(R"( Position{0}="{1}" Position{0}Unit="{2}")", "XYZ"[i], position.at(i),
                         unit_symbol(geometry.unit));
    xml += "/>";
  }
  return xml;
}

// What OME-XML has no place for.
std::string note_of(const Geometry& geometry) {
  Geometry rest{.labels = geometry.labels};
  for (const auto& channel : geometry.acquisition.channels)
    rest.acquisition.channels.push_back({.pinhole_airy = channel.pinhole_airy});
  return acquisition_note(rest);
}

}  // namespace

std::optional<Modality> ome_modality(std::string_view mode, std::string_view illumination) {
  const auto* found = std::ranges::find(modes, mode, &std::pair<std::string_view, Modality>::first);
  if (found == modes.end()) return std::nullopt;
  return found->second == Modality::widefield && illumination == "Transmitted"
             ? Modality::brightfield
             : found->second;
}

OmeAnnotations::OmeAnnotations(const Xml& root) {
  for (const Xml& annotation : root["StructuredAnnotations"].children())
    by_id_[annotation.text("ID")] = annotation;
}

std::vector<Xml> OmeAnnotations::of(const Xml& element) const {
  std::vector<Xml> found;
  for (const Xml& reference : element.all("AnnotationRef")) {
    if (const auto entry = by_id_.find(reference.text("ID")); entry != by_id_.end())
      found.push_back(entry->second);
  }
  return found;
}

void describe_ome_optics(const Xml& root, const Xml& image, Geometry& geometry) {
  Acquisition& taken = geometry.acquisition;
  const Xml settings = image["ObjectiveSettings"];
  std::vector<Xml> objectives;
  for (const Xml& instrument : root.all("Instrument")) {
    if (!settings && image["InstrumentRef"] &&
        image["InstrumentRef"].text("ID") != instrument.text("ID"))
      continue;
    for (const Xml& objective : instrument.all("Objective")) {
      if (!settings || objective.text("ID") == settings.text("ID")) objectives.push_back(objective);
    }
  }
  if (objectives.size() == 1) taken.na = objectives[0].real("LensNA");
  taken.immersion_index = settings.real("RefractiveIndex");
  for (const Xml& channel : image.all("Pixels/Channel")) {
    geometry.channel_names.push_back(channel.text("Name"));
    taken.add_modality(
        ome_modality(channel.text("AcquisitionMode"), channel.text("IlluminationType")));
    taken.channels.push_back({length_in(channel, "EmissionWavelength", "nm", "nm"),
                              length_in(channel, "ExcitationWavelength", "nm", "nm"), std::nullopt,
                              length_in(channel, "PinholeSize", "um", "um")});
    if (const auto rgba = parse_integer(channel.text("Color")))
      taken.channels.back().colour = static_cast<std::uint32_t>(*rgba) >> 8;
  }
}

void describe_from_ome(const Xml& root, const Xml& image, Index z_step, Geometry& geometry,
                       const Input& input) {
  const Xml pixels = image["Pixels"];
  for (int axis = 2; axis >= 0; --axis) {
    const std::string size = std::string("PhysicalSize") + "ZYX"[axis];
    if (const auto length = pixels.real(size))
      set_spacing(geometry, axis, *length, pixels.text(size + "Unit", "um"));
  }
  if (const auto step = pixels.real("TimeIncrement"))
    geometry.seconds_per_time_point = to_seconds(*step, pixels.text("TimeIncrementUnit", "s"));
  place_on_stage(pixels, z_step, geometry, input);
  describe_ome_optics(root, image, geometry);
  for (const Xml& annotation : OmeAnnotations(root).of(image)) {
    if (annotation.text("Namespace") == note_namespace)
      apply_acquisition_note(Json::parse(annotation["Value"].text()), geometry);
  }
}

std::string ome_xml(const Geometry& geometry, DType dtype) {
  const Shape& shape = geometry.shape;
  const Acquisition& taken = geometry.acquisition;
  std::string_view type = name_of(dtype);
  if (!is_integer(dtype)) type = dtype == DType::float32 ? "float" : "double";
  std::string xml =
      fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>)"
                  R"(<OME xmlns="{0}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" )"
                  R"(xsi:schemaLocation="{0} {0}/ome.xsd" Creator="Voxmill">)",
                  "http://www.openmicroscopy.org/Schemas/OME/2016-06");
  if (taken.na || taken.immersion_index) {
    xml += fmt::format(
        R"(<Instrument ID="Instrument:0"><Objective ID="Objective:0"{}/></Instrument>)"
        R"(<Image ID="Image:0"><InstrumentRef ID="Instrument:0"/><ObjectiveSettings ID="Objective:0"{}/>)",
        attribute("LensNA", taken.na), attribute("RefractiveIndex", taken.immersion_index));
  } else {
    xml += R"(<Image ID="Image:0">)";
  }
  xml += fmt::format(R"(<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{}" BigEndian="false" )"
                     R"(SizeX="{}" SizeY="{}" SizeZ="{}" SizeC="{}" SizeT="{}")",
                     type, shape.x, shape.y, shape.z, shape.c, shape.t);
  for (int axis = 2; axis >= 0; --axis) {
    if (const auto spacing = geometry.spacing[axis])
      xml += fmt::format(R"( PhysicalSize{0}="{1}" PhysicalSize{0}Unit="{2}")", "ZYX"[axis],
                         *spacing, unit_symbol(geometry.unit));
  }
  xml += attribute("TimeIncrement", geometry.seconds_per_time_point) + ">";
  for (Index c = 0; c < shape.c; ++c) xml += channel_xml(geometry, c);
  xml += fmt::format(R"(<TiffData IFD="0" PlaneCount="{}"/>{}</Pixels>)",
                     shape.t * shape.z * shape.c, planes_xml(geometry));
  const std::string note = note_of(geometry);
  if (note.empty()) return xml + "</Image></OME>";
  return xml +
         fmt::format(R"(<AnnotationRef ID="Annotation:0"/></Image><StructuredAnnotations>)"
                     R"(<CommentAnnotation ID="Annotation:0" Namespace="{}"><Value>{}</Value>)"
                     R"(</CommentAnnotation></StructuredAnnotations></OME>)",
                     note_namespace, xml_escaped(note));
}

}  // namespace voxmill::internal::io
