#include "io/formats/tiff/ome.hpp"

#include <pugixml.hpp>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/folder.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;
using Node = pugi::xml_node;

// Whatever their namespace's prefix.
std::vector<Node> children(Node parent, std::string_view name) {
  std::vector<Node> found;
  for (const Node node : parent.children()) {
    const std::string_view full = node.name();
    if (full.substr(full.find(':') + 1) == name) found.push_back(node);
  }
  return found;
}

Node child(Node parent, std::string_view name) {
  const auto all = children(parent, name);
  return all.empty() ? Node() : all.front();
}

std::string text(Node node, const std::string& attribute, const char* otherwise = "") {
  return node.attribute(attribute.c_str()).as_string(otherwise);
}

Index whole_number(Node node, const std::string& attribute, Index otherwise) {
  if (text(node, attribute).empty()) return otherwise;
  const Index value = parse_integer(text(node, attribute)).value_or(-1);
  if (value < 0) throw Error("its OME-XML has {}=\"{:.20}\"", attribute, text(node, attribute));
  return value;
}

Node parse(pugi::xml_document& document, std::string_view xml) {
  const auto result = document.load_string(to_utf8(xml).c_str());
  if (result.status != pugi::status_ok) {
    throw Error("its OME-XML is damaged ({}). To read its pages anyway, give --shape",
                to_lower(result.description()));
  }
  return document.document_element();
}

// The XML of a set of files may be kept in one of them, or in a file of its own.
std::string read_companion(const fs::path& path) {
  InputFile file(path);
  if (is_tiff(file.text(0, 4)))
    return TiffFile(std::make_shared<const fs::path>(path)).read_tags().description;
  return file.text(0, std::min(file.size(), mebibytes(256).count()));
}

// The pages of each file that the XML refers to.
class PageSources {
 public:
  PageSources(const Input& input, std::vector<TiffPage> own, std::string own_uuid, Node root)
      : input_(input), own_(std::move(own)), own_uuid_(std::move(own_uuid)) {
    std::string first;
    for (const Node image : children(root, "Image")) {
      for (const Node data : children(child(image, "Pixels"), "TiffData")) {
        const std::string name = text(child(data, "UUID"), "FileName");
        if (first.empty()) first = name;
        several_files_ = several_files_ || name != first;
      }
    }
  }

  // A file that has been renamed still refers to itself by its old name.
  const std::vector<TiffPage>& of(Node data) {
    const Node uuid = child(data, "UUID");
    const std::string name = text(uuid, "FileName");
    if (name.empty() || !several_files_ ||
        (!own_uuid_.empty() && trim(uuid.child_value()) == own_uuid_)) {
      return own_;
    }
    std::vector<TiffPage>& pages = others_[name];
    if (pages.empty()) {
      const auto path = std::make_shared<const fs::path>(file_beside(input_, name));
      naming_errors("read", *path, [&] {
        TiffFile file(path);
        file.read_tags();
        pages = file.read_pages(input_.monitor);
      });
    }
    return pages;
  }

 private:
  const Input& input_;
  std::vector<TiffPage> own_;
  std::string own_uuid_;
  bool several_files_ = false;
  std::map<std::string, std::vector<TiffPage>> others_;
};

void arrange_pages(Node pixels, PageSources& sources, TiffStack& stack) {
  std::vector<Node> blocks = children(pixels, "TiffData");
  if (blocks.empty()) blocks.emplace_back();
  const auto& first_file = sources.of(blocks.front());
  stack.pages = {first_file[std::min<std::size_t>(whole_number(blocks.front(), "IFD", 0),
                                                  first_file.size() - 1)]};
  const TiffPage first = stack.pages.front();
  if (whole_number(pixels, "SizeY", 0) != first.height ||
      whole_number(pixels, "SizeX", 0) != first.width) {
    throw Error(
        "its OME-XML and its pages of {} differ in size. To read the pages anyway, give --shape",
        first.kind());
  }
  const std::string order = text(pixels, "DimensionOrder", "XYCZT");
  if (!order.starts_with("XY") || order.size() != 5)
    throw Error("its OME-XML has DimensionOrder=\"{:.20}\"", order);
  const std::string letters(order.rbegin(), order.rend() - 2);
  std::vector<Index> counts;
  for (const char letter : letters) {
    const Index size = whole_number(pixels, std::string("Size") + letter, 1);
    counts.push_back(letter == 'C' && size > 0
                         ? std::max<Index>(size / std::max<Index>(first.samples, 1), 1)
                         : size);
  }
  const Index total = stack.arrange(counts, to_lower(letters));

  std::map<Index, const TiffPage*> planes;
  Index placed = 0;
  for (const Node data : blocks) {
    Index plane = 0;
    for (std::size_t i = 0; i < letters.size(); ++i) {
      const Index position = whole_number(data, std::string("First") + letters[i], 0);
      if (position >= counts[i]) throw Error("its OME-XML places a plane outside the image");
      plane = plane * counts[i] + position;
    }
    const auto& pages = sources.of(data);
    const Index page = whole_number(data, "IFD", 0);
    const Index stated = whole_number(
        data, "PlaneCount", whole_number(data, "NumPlanes", text(data, "IFD").empty() ? total : 1));
    const Index count = std::min({stated, total - plane, std::ssize(pages) - page});
    placed += std::max<Index>(count, 0);
    if (placed > most_tiff_pages)
      throw Error("it has more than the limit of {} pages", most_tiff_pages);
    for (Index i = 0; i < count; ++i) planes[plane + i] = &pages[page + i];
  }
  if (std::ssize(planes) != total) {
    throw Error(
        "it is cut off: it has {} of the {} planes that its OME-XML calls for. To read its pages "
        "anyway, give --shape",
        planes.size(), total);
  }
  stack.pages.clear();
  for (const auto& [number, page] : planes) stack.pages.push_back(*page);
}

void calibrate(Node pixels, Geometry& geometry) {
  Node first_plane;
  for (const Node plane : children(pixels, "Plane")) {
    if (text(plane, "TheZ") == "0" && text(plane, "TheC") == "0" && text(plane, "TheT") == "0")
      first_plane = plane;
  }
  for (int axis = 2; axis >= 0; --axis) {
    const std::string size = std::string("PhysicalSize") + "ZYX"[axis];
    if (const auto length = parse_real(text(pixels, size))) {
      set_spacing(geometry, axis, *length, text(pixels, size + "Unit", "um"));
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    const std::string position = std::string("Position") + "ZYX"[axis];
    // By default a position is in the stage's own, unknown, unit.
    const std::string unit =
        canonical_unit(text(first_plane, position + "Unit", "reference frame"));
    if (unit == geometry.unit || (metres_per(unit) && metres_per(geometry.unit))) {
      geometry.origin[2 - axis] =
          convert_length(parse_real(text(first_plane, position)).value_or(0), unit, geometry.unit);
    }
  }
  if (const auto step = parse_real(text(pixels, "TimeIncrement"))) {
    geometry.seconds_per_time_point = to_seconds(*step, text(pixels, "TimeIncrementUnit", "s"));
  }
  for (const Node channel : children(pixels, "Channel"))
    geometry.channel_names.push_back(text(channel, "Name"));
}

// TIFF text is ASCII, and XML has no place for most control characters.
std::string escaped(std::string_view words) {
  std::string ascii;
  char32_t high = 0;
  for (char32_t code : to_utf16(words)) {
    if (code >= 0xD800 && code < 0xDC00) {
      high = code;
      continue;
    }
    if (code >= 0xDC00 && code < 0xE000) code = 0x10000 + ((high - 0xD800) << 10) + (code - 0xDC00);
    if (code < ' ' && code != '\n' && code != '\t' && code != '\r') code = ' ';
    const bool plain = code >= ' ' && code <= '~' &&
                       std::u32string_view(U"<>&\"").find(code) == std::u32string_view::npos;
    ascii += plain ? std::string(1, static_cast<char>(code))
                   : fmt::format("&#{};", static_cast<std::uint32_t>(code));
  }
  return ascii;
}

std::string_view unit_symbol(std::string_view unit) {
  if (unit == "um") return "\u00B5m";
  if (unit == "angstrom") return "\u00C5";
  if (unit == "inch") return "in";
  return unit.empty() ? "pixel" : unit;
}

}  // namespace

bool is_ome(const TiffTags& tags) {
  const std::string_view xml = trim(tags.description);
  return xml.starts_with('<') && (xml.find("<OME") != std::string_view::npos ||
                                  xml.find(":OME ") != std::string_view::npos);
}

void apply_ome(const TiffTags& tags, const Input& input, TiffStack& stack) {
  pugi::xml_document document;
  Node root = parse(document, tags.description);
  const std::string own_uuid = text(root, "UUID");
  if (const std::string name = text(child(root, "BinaryOnly"), "MetadataFile"); !name.empty()) {
    root = parse(document, read_companion(file_beside(input, name)));
  }
  const std::vector<Node> images = children(root, "Image");
  if (images.empty())
    throw Error("its OME-XML describes no image. To read its pages anyway, give --shape");
  std::vector<std::string> descriptions;
  for (const Node image : images) {
    const Node pixels = child(image, "Pixels");
    descriptions.push_back(fmt::format("{} x {} x {} {} {:?}", text(pixels, "SizeZ"),
                                       text(pixels, "SizeY"), text(pixels, "SizeX"),
                                       text(pixels, "Type"), text(image, "Name")));
  }
  const Node pixels = child(
      images[choose_series(descriptions, "it holds several images", input.options)], "Pixels");
  PageSources sources(input, std::move(stack.pages), own_uuid, root);
  stack = {.format = "ome-tiff", .series = std::ssize(images)};
  arrange_pages(pixels, sources, stack);
  calibrate(pixels, stack.geometry);
}

std::string ome_xml(const Geometry& geometry, DType dtype) {
  const Shape& shape = geometry.shape;
  std::string_view type = name_of(dtype);
  if (!is_integer(dtype)) type = dtype == DType::float32 ? "float" : "double";
  const std::string unit = escaped(unit_symbol(geometry.unit));
  std::string calibration;
  std::string position;
  for (int axis = 2; axis >= 0; --axis) {
    if (const auto spacing = geometry.spacing[axis]) {
      calibration += fmt::format(R"( PhysicalSize{0}="{1}" PhysicalSize{0}Unit="{2}")", "ZYX"[axis],
                                 *spacing, unit);
    }
    position += fmt::format(R"( Position{0}="{1}" Position{0}Unit="{2}")", "ZYX"[axis],
                            geometry.origin[2 - axis], unit);
  }
  if (geometry.seconds_per_time_point)
    calibration += fmt::format(R"( TimeIncrement="{}")", *geometry.seconds_per_time_point);
  std::string xml =
      fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>)"
                  R"(<OME xmlns="{0}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" )"
                  R"(xsi:schemaLocation="{0} {0}/ome.xsd" Creator="Voxmill"><Image ID="Image:0">)"
                  R"(<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="{1}" BigEndian="false" )"
                  R"(SizeX="{2}" SizeY="{3}" SizeZ="{4}" SizeC="{5}" SizeT="{6}"{7}>)",
                  "http://www.openmicroscopy.org/Schemas/OME/2016-06", type, shape.x, shape.y,
                  shape.z, shape.c, shape.t, calibration);
  for (Index c = 0; c < shape.c; ++c) {
    const std::string name = geometry.channel_names.empty()
                                 ? ""
                                 : fmt::format(R"( Name="{}")", escaped(geometry.channel_names[c]));
    xml += fmt::format(R"(<Channel ID="Channel:0:{}" SamplesPerPixel="1"{}/>)", c, name);
  }
  xml += fmt::format(R"(<TiffData IFD="0" PlaneCount="{}"/>)", shape.t * shape.z * shape.c);
  if (geometry.origin != WorldVector{})
    xml += fmt::format(R"(<Plane TheZ="0" TheT="0" TheC="0"{}/>)", position);
  return xml + "</Pixels></Image></OME>";
}

}  // namespace voxmill::internal::io
