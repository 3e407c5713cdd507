// Where the planes of an OME-TIFF lie.

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "io/folder.hpp"
#include "io/formats/tiff/dialects.hpp"
#include "io/formats/tiff/ome_model.hpp"

namespace voxmill::internal::io {
namespace {

namespace fs = std::filesystem;

Xml parse(std::string_view xml) {
  try {
    return Xml::parse(xml, "OME-XML");
  } catch (const Error& error) {
    throw Error("{}. To read its pages anyway, give --shape", error.what());
  }
}

// The XML of a set of files may be kept in one of them, or in a file of its own.
std::string read_companion(const fs::path& path) {
  InputFile file(path);
  if (is_tiff(file.text(0, 4)))
    return TiffFile(std::make_shared<const fs::path>(path)).read_tags().description;
  return file.text(0, std::min(file.size(), largest_xml.count() + 1));
}

// The pages of each file that the XML refers to.
class PageSources {
 public:
  PageSources(const Input& input, std::vector<TiffPage> own, std::string own_uuid, const Xml& root)
      : input_(input), own_(std::move(own)), own_uuid_(std::move(own_uuid)) {
    std::set<std::string> names;
    for (const Xml& data : root.descendants("TiffData"))
      names.insert(data["UUID"].text("FileName"));
    files = std::max<Index>(std::ssize(names), 1);
  }

  // A file that has been renamed still refers to itself by its old name.
  const std::vector<TiffPage>& of(const Xml& data) {
    const Xml uuid = data["UUID"];
    const std::string name = uuid.text("FileName");
    if (name.empty() || files == 1 || (!own_uuid_.empty() && uuid.text() == own_uuid_)) return own_;
    std::vector<TiffPage>& pages = others_[name];
    if (pages.empty()) pages = read_tiff_pages(file_beside(input_, name), input_.monitor);
    return pages;
  }

  Index files;

 private:
  const Input& input_;
  std::vector<TiffPage> own_;
  std::string own_uuid_;
  std::map<std::string, std::vector<TiffPage>> others_;
};

void arrange_pages(const Xml& pixels, PageSources& sources, TiffStack& stack) {
  std::vector<Xml> blocks = pixels.all("TiffData");
  if (blocks.empty()) blocks.emplace_back();
  const auto& first_file = sources.of(blocks.front());
  stack.pages = {
      first_file[std::min<std::size_t>(blocks.front().count("IFD", 0), first_file.size() - 1)]};
  const TiffPage first = stack.pages.front();
  if (pixels.count("SizeY", 0) != first.height || pixels.count("SizeX", 0) != first.width)
    throw Error(
        "its OME-XML and its pages of {} differ in size. To read the pages anyway, give --shape",
        first.kind());
  const std::string order = pixels.text("DimensionOrder", "XYCZT");
  if (!order.starts_with("XY") || order.size() != 5)
    throw Error("its OME-XML has DimensionOrder=\"{:.20}\"", order);
  const std::string letters(order.rbegin(), order.rend() - 2);
  std::vector<Index> counts;
  for (const char letter : letters) {
    const Index size = pixels.count(std::string("Size") + letter, 1);
    counts.push_back(letter == 'C' && size > 0
                         ? std::max<Index>(size / std::max<Index>(first.samples, 1), 1)
                         : size);
  }
  const Index total = stack.arrange(counts, to_lower(letters));

  std::map<Index, const TiffPage*> planes;
  Index placed = 0;
  for (const Xml& data : blocks) {
    Index plane = 0;
    for (std::size_t i = 0; i < letters.size(); ++i) {
      const Index position = data.count(std::string("First") + letters[i], 0);
      if (position >= counts[i]) throw Error("its OME-XML places a plane outside the image");
      plane = plane * counts[i] + position;
    }
    const auto& pages = sources.of(data);
    const Index page = data.count("IFD", 0);
    const Index stated =
        data.count("PlaneCount", data.count("NumPlanes", data.text("IFD").empty() ? total : 1));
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

// A further axis that is folded into t or z, within which it changes fastest.
struct Modulo {
  std::size_t axis;
  std::string type;
  Index count;

  // Others, such as angles and tiles, make series.
  bool makes_channels() const { return type == "lambda" || type == "lifetime"; }
};

// Without the ones along c, which are channels already.
std::vector<Modulo> moduli_of(const std::vector<Xml>& annotations) {
  std::vector<Modulo> moduli;
  for (const Xml& annotation : annotations) {
    for (const std::size_t axis : {axis_t, axis_z}) {
      const Xml along =
          annotation[axis == axis_t ? "Value/Modulo/ModuloAlongT" : "Value/Modulo/ModuloAlongZ"];
      const double steps = (along.real("End").value_or(0) - along.real("Start").value_or(0)) /
                           along.real("Step").value_or(1);
      const Index count = steps > 0 && steps < most_tiff_pages ? std::llround(steps) + 1
                                                               : std::ssize(along.all("Label"));
      if (count > 1 && std::ranges::count(moduli, axis, &Modulo::axis) == 0)
        moduli.push_back({axis, along.text("Type"), count});
    }
  }
  return moduli;
}

struct Series {
  Xml image;
  std::vector<Modulo> moduli;
  // Its number among those of its image.
  Index part;
};

void unfold(const Series& series, const Input& input, TiffStack& stack) {
  Index5 counts = sides_of(stack.geometry.shape);
  counts[axis_c] /= stack.pages[0].samples;
  counts[axis_y] = counts[axis_x] = 1;
  const Grid cells({{}, counts}, {1, 1, 1, 1, 1}, order_of(stack.page_axes + "yx"));
  std::vector<TiffPage> kept;
  std::vector<Place> places;
  for (Index page = 0; page < cells.count(); ++page) {
    Index5 position = cells[page].start;
    Index part = 0;
    for (const Modulo& modulo : series.moduli) {
      Index& folded_into = modulo.makes_channels() ? position[axis_c] : part;
      folded_into = folded_into * modulo.count + position[modulo.axis] % modulo.count;
      position[modulo.axis] /= modulo.count;
    }
    if (part != series.part) continue;
    kept.push_back(stack.pages[page]);
    places.push_back({static_cast<double>(position[0]), static_cast<double>(position[1]),
                      static_cast<double>(position[2])});
  }
  if (kept.empty())
    throw Error(
        "its OME-XML folds more into an axis than that holds. To read its pages anyway, give "
        "--shape");
  stack.pages = std::move(kept);
  stack.arrange_by(places, input);
}

}  // namespace

bool is_ome(const TiffTags& tags) {
  const std::string_view xml = trim(tags.description);
  return xml.starts_with('<') && (xml.find("<OME") != std::string_view::npos ||
                                  xml.find(":OME ") != std::string_view::npos);
}

void apply_ome(const TiffTags& tags, const Input& input, TiffStack& stack) {
  Xml root = parse(tags.description);
  const std::string own_uuid = root.text("UUID");
  if (const std::string name = root["BinaryOnly"].text("MetadataFile"); !name.empty())
    root = parse(read_companion(file_beside(input, name)));
  const OmeAnnotations annotations(root);
  std::vector<Series> all;
  std::vector<std::string> descriptions;
  for (const Xml& image : root.all("Image")) {
    const Xml pixels = image["Pixels"];
    std::vector<Modulo> moduli = moduli_of(annotations.of(image));
    if (moduli.empty()) moduli = moduli_of(annotations.of(pixels));
    Index parts = 1;
    std::string kind;
    for (const Modulo& modulo : moduli) {
      if (modulo.makes_channels()) continue;
      parts *= modulo.count;
      kind = modulo.type;
    }
    if (parts + std::ssize(all) > most_tiff_pages)
      throw Error("it has more than the limit of {} images", most_tiff_pages);
    for (Index part = 0; part < parts; ++part) {
      all.push_back({image, moduli, part});
      descriptions.push_back(fmt::format(
          "{:.20} x {:.20} x {:.20} {:.20} {:?}{}", pixels.text("SizeZ"), pixels.text("SizeY"),
          pixels.text("SizeX"), pixels.text("Type"), image.text("Name").substr(0, 100),
          parts > 1 ? fmt::format(", {:?} {}", kind.substr(0, 20), part) : ""));
    }
  }
  if (all.empty())
    throw Error("its OME-XML describes no image. To read its pages anyway, give --shape");
  const Series& series = all[choose_series(descriptions, "it holds several images", input.options)];
  PageSources sources(input, std::move(stack.pages), own_uuid, root);
  stack = {.format = "ome-tiff", .series = std::ssize(all), .files = sources.files};
  arrange_pages(series.image["Pixels"], sources, stack);
  const Index folded = stack.geometry.shape.z;
  if (!series.moduli.empty()) unfold(series, input, stack);
  describe_from_ome(root, series.image, folded / stack.geometry.shape.z, stack.geometry, input);
}

}  // namespace voxmill::internal::io
