

#include "io/calibration.hpp"
#include "io/payload.hpp"
#include "io/text_header.hpp"

namespace voxmill::internal::io {
namespace {

struct WrittenAxis {
  std::string size;
  std::string kind;
  std::string direction = "none";
  std::string spacing = "nan";
  std::string unit = "\"\"";
  std::string label = "\"\"";
};

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"') result += '\\';
    result += letter == '\n' || letter == '\r' || letter == '\\' ? ' ' : letter;
  }
  return result + '"';
}

std::string vector_text(const WorldVector& v) {
  return fmt::format("({},{},{})", v[0], v[1], v[2]);
}

// Fastest first, and in the forms that ITK opens: components first, and time as a list.
std::vector<WrittenAxis> axes_of(const Geometry& geometry, bool in_space) {
  const Shape& shape = geometry.shape;
  std::vector<WrittenAxis> axes;
  if (shape.c > 1)
    axes.push_back({fmt::to_string(shape.c), geometry.vector_field ? "vector" : "list"});
  for (int index = 2; index >= 0; --index) {
    WrittenAxis axis{fmt::to_string(shape.extent()[index]), "domain",
                     vector_text(step_along(geometry, index))};
    if (const auto spacing = geometry.spacing[index]; spacing && !in_space) {
      axis.spacing = fmt::to_string(*spacing);
      axis.unit = in_quotes(geometry.unit);
    }
    axes.push_back(axis);
  }
  if (shape.t > 1) {
    axes.push_back({.size = fmt::to_string(shape.t), .kind = "list", .label = "\"time\""});
    if (geometry.seconds_per_time_point) {
      axes.back().spacing = fmt::to_string(*geometry.seconds_per_time_point);
      axes.back().unit = "\"s\"";
    }
  }
  return axes;
}

std::unique_ptr<VolumeWriter> create(const Output& output) {
  const Geometry& geometry = output.geometry;
  const bool in_space = (geometry.spacing.z && geometry.spacing.y && geometry.spacing.x) ||
                        geometry.directions || geometry.origin != WorldVector{};
  if (in_space)
    warn_of_unknown_spacing(geometry, output.path, "NRRD with an origin or an orientation",
                            output.monitor);
  const std::vector<WrittenAxis> axes = axes_of(geometry, in_space);
  std::string_view type = name_of(output.dtype);
  if (!is_integer(output.dtype)) type = output.dtype == DType::float32 ? "float" : "double";
  std::string header = fmt::format("NRRD0004\ntype: {}\ndimension: {}\n", type, axes.size());
  // Leaves out a field that has only its default.
  const auto add = [&](std::string_view name, std::string WrittenAxis::* member) {
    std::string line;
    bool informative = false;
    for (const WrittenAxis& axis : axes) {
      line += ' ' + axis.*member;
      informative = informative || axis.*member != WrittenAxis{}.*member;
    }
    if (informative) header += fmt::format("{}:{}\n", name, line);
  };
  add("sizes", &WrittenAxis::size);
  if (in_space) {
    header += "space: left-posterior-superior\n";
    add("space directions", &WrittenAxis::direction);
    header += fmt::format("space origin: {}\n", vector_text(geometry.origin));
    if (!geometry.unit.empty())
      header += fmt::format("space units: {0} {0} {0}\n", in_quotes(geometry.unit));
  }
  add("kinds", &WrittenAxis::kind);
  add("spacings", &WrittenAxis::spacing);
  add("units", &WrittenAxis::unit);
  add("labels", &WrittenAxis::label);
  header += "endian: little\nencoding: raw\n" + channel_lines(geometry, ":=");
  const bool local = output.extension == ".nrrd";
  header += local
                ? "\n"
                : fmt::format("data file: ./{}\n", data_file_for(output.path).filename().native());
  using enum PayloadWriter::Placement;
  return std::make_unique<PayloadWriter>(output, header, "tzyxc", local ? attached : detached);
}

constexpr Holds holds{.spacing = true,
                      .origin = true,
                      .orientation = true,
                      .channel_names = true,
                      .time_step = true,
                      .optics = true};

}  // namespace

extern constexpr OutputFormat nrrd_output{"NRRD", ".nrrd", holds, "float16", create};
extern constexpr OutputFormat nhdr_output{"NRRD", ".nhdr", holds,   "float16",
                                          create, nullptr, nullptr, data_file_for};

}  // namespace voxmill::internal::io
