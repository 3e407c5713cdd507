#include "live/session/work_file.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "batch/flags/read_flags.hpp"
#include "io/byte_source.hpp"
#include "io/errors.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"

// Each type lists its fields once, for a Reader and a Writer alike.

namespace voxmill::internal::live {
namespace {

namespace fs = std::filesystem;
using JsonNode = nlohmann::ordered_json;

constexpr int work_version = 1;
constexpr auto work_format = "voxmill work";
constexpr Bytes largest_work = mebibytes(64);

struct Range {
  double low = -1e30;
  double high = 1e30;
};

// As "#RRGGBB".
using Colour = std::uint32_t;

void fields(auto& visit, Limits& limits) {
  visit("low", limits.low, {-HUGE_VAL, HUGE_VAL});
  visit("high", limits.high, {limits.low, HUGE_VAL});
}

void fields(auto& visit, OpacityPoint& point) {
  visit("level", point.level, {-1e6, 1e6});
  visit("opacity", point.opacity, {0, 1});
}

void fields(auto& visit, ColourPoint& point) {
  visit("level", point.level, {-1e6, 1e6});
  visit("color", point.colour);
}

void fields(auto& visit, ChannelLook& look) {
  visit("visible", look.visible);
  visit("colormap", look.map);
  visit("limits", look.limits);
  visit("gamma", look.gamma, {0.01, 100});
  visit("color", look.tint);
  visit("label_opacity", look.labels, {0, 1});
  visit("label_outlines", look.outlined);
  visit("preset", look.preset);
  visit("opacity_curve", look.opacity);
  visit("color_curve", look.colours);
  visit("level", look.level, {-HUGE_VAL, HUGE_VAL});
  visit("color_by", look.coloured_by, {0, 1e6});
}

void fields(auto& visit, Style& style) {
  visit("for_vectors", style.for_vectors);
  visit("for_labels", style.for_labels);
  visit("channels", style.looks);
}

void fields(auto& visit, Step& step) {
  visit("op", step.operation);
  visit("id", step.label);
  visit("input", step.input);
  visit("arguments", step.arguments);
  const OperationType& type = operation_named(step.operation);
  refuse_unknown(step.arguments, type.parameters);
  for (std::size_t output = 0; output < type.outputs(); ++output) {
    visit(save_key(type, output), step.saves[output]);
    if (step.saves[output].find('/') != std::string::npos)
      throw Error("{} must name no folder", save_key(type, output));
  }
  std::erase_if(step.saves, [](const auto& entry) { return entry.second.empty(); });
  visit("enabled", step.enabled);
  visit("endless", step.endless);
  visit("steps_per_frame", step.steps_per_frame, {0, 1e6});
}

void fields(auto& visit, WorkLayer& layer) {
  visit("id", layer.id, {0, 1e9});
  visit("name", layer.name);
  visit("path", layer.path);
  visit("reading", layer.reading);
  refuse_unknown(layer.reading, parameters_of<ReadFlags>());
  configured<ReadFlags>(layer.reading).options();
  visit("steps", layer.steps);
  visit("visible", layer.visible);
  visit("opacity", layer.blend.opacity, {0, 1});
  visit("adds", layer.blend.adds);
  visit("as_vectors", layer.as_vectors);
  visit("input_look", layer.styles[Shown::input]);
  visit("result_look", layer.styles[Shown::result]);
  visit("pinned_look", layer.styles[Shown::pinned]);
  visit("difference_look", layer.styles[Shown::difference]);
  visit("color_by_layer", layer.colouring, {0, 1e9});
  visit("point_color", layer.points.colour);
  visit("point_radius", layer.points.radius, {0.1, 1000});
}

void fields(auto& visit, Mark& mark) {
  visit("id", mark.id, {0, 1e9});
  visit("kind", mark.kind);
  visit("name", mark.name);
  visit("places", mark.places, {-1e15, 1e15});
  if (mark.kind == Mark::Kind::angle ? mark.places.empty() || mark.places.size() > 3
                                     : mark.places.size() != 2)
    throw Error("a line or a box has two places, and an angle three");
}

void fields(auto& visit, Camera& camera) {
  visit("patient", camera.patient);
  visit("crosshair", camera.crosshair, {-1e15, 1e15});
  visit("tilt", camera.tilt, {-360, 360});
  visit("focus", camera.focus, {-1e15, 1e15});
  visit("zoom", camera.zoom, {0.01, 1e6});
  visit("focus_3d", camera.focus_3d, {-1e15, 1e15});
  visit("radius_3d", camera.radius_3d, {1e-15, 1e15});
  visit("zoom_3d", camera.zoom_3d, {0.01, 1e6});
  visit("azimuth", camera.azimuth);
  visit("elevation", camera.elevation, {-90, 90});
  visit("perspective", camera.perspective);
}

void fields(auto& visit, Clipping& clipping) {
  visit("low", clipping.low, {0, 1});
  visit("high", clipping.high, {0, 1});
  visit("cut_normal", clipping.normal, {-1.001, 1.001});
  visit("cut_point", clipping.point, {-1e15, 1e15});
  if (clipping.normal == Vec3()) throw Error("a cut needs a direction");
}

void fields(auto& visit, PaneSize& size) {
  visit("width", size.width, {1, 16384});
  visit("height", size.height, {1, 16384});
}

void fields(auto& visit, Presentation& shown) {
  visit("active_layer", shown.active_layer, {0, 1e9});
  visit("compared_layer", shown.compared_layer, {0, 1e9});
  visit("selected_mark", shown.selected_mark, {0, 1e9});
  visit("time", shown.time_point, {0, 1e15});
  visit("preview", shown.preview);
  visit("camera", shown.camera);
  visit("maximised", shown.maximised, {0, pane_3d});
  for (int pane = 0; pane < pane_count; ++pane)
    visit(std::array{"xy", "xz", "yz", "3d"}.at(pane), shown.sizes.at(pane));
  Appearance& own = shown.appearance;
  visit("channel", own.channel, {0, 1e6});
  visit("compare", own.compare);
  visit("wipe", own.wipe, {0, 1});
  visit("linear", own.linear);
  visit("crosshair", own.show_crosshair);
  visit("vectors", own.glyphs);
  visit("vectors_across", own.glyphs_across, {2, 48});
  visit("slab", own.slab);
  if (own.slab > Projection::min) throw Error("a slab is slice, max, mean or min");
  visit("slab_voxels", own.slab_voxels, {1, 1e9});
  visit("rendering", own.rendering);
  visit("clipping", own.clipping);
  visit("slices_in_3d", own.slices_in_3d);
  visit("shadows", own.shadows);
  visit("level_in_sigmas", own.level_in_sigmas);
}

void fields(auto& visit, SavedWork& saved) {
  std::string format = work_format;
  int version = work_version;
  visit("format", format);
  visit("version", version, {1, work_version});
  visit("layers", saved.work.layers);
  visit("marks", saved.work.marks);
  visit("view", saved.presentation);
}

template <class T, template <class...> class Kind>
constexpr bool is_a = false;
template <template <class...> class Kind, class... Parts>
constexpr bool is_a<Kind<Parts...>, Kind> = true;

// It leaves out what is empty or not set.
struct FieldWriter {
  JsonNode object = JsonNode::object();

  template <class T>
  void operator()(const std::string& name, T& value, Range = {}) {
    JsonNode node = written(value);
    if (node.is_string() ? !node.get<std::string>().empty() : !node.empty())
      object[name] = std::move(node);
  }

  template <class T>
  static JsonNode written(T& value) {
    if constexpr (std::is_same_v<T, Colour>) {
      return fmt::format("#{:06X}", value);
    } else if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      return choice_names(value).at(static_cast<std::size_t>(value));
    } else if constexpr (std::is_convertible_v<T, std::string>) {
      return bytes_as_text(std::string(value));
    } else if constexpr (std::is_same_v<T, Vec3>) {
      return {value.z, value.y, value.x};
    } else if constexpr (std::is_same_v<T, Argument>) {
      JsonNode all;
      for_each_listed(value, [&](Argument& one) { all.push_back(written(one.text)); });
      return value.more.empty() ? all[0] : all;
    } else if constexpr (is_a<T, std::optional>) {
      return value ? written(*value) : JsonNode();
    } else if constexpr (is_a<T, std::vector>) {
      JsonNode all;
      for (auto& one : value) all.push_back(written(one));
      return all;
    } else if constexpr (is_a<T, std::map>) {
      JsonNode all;
      for (auto& [name, one] : value) all[name] = written(one);
      return all;
    } else {
      FieldWriter writer;
      fields(writer, value);
      return std::is_same_v<T, Style> && !writer.object.contains("channels") ? JsonNode()
                                                                             : writer.object;
    }
  }
};

// What is left out keeps its default. `place` is where it has got to.
struct FieldReader {
  const JsonNode& object;
  std::string& place;
  std::vector<std::string> known{};

  template <class T>
  void operator()(const std::string& name, T& value, Range range = {}) {
    known.push_back(name);
    if (object.contains(name)) within(name, [&] { read(object[name], value, range); });
  }

  void within(const std::string& name, const std::function<void()>& work) {
    const std::size_t length = place.size();
    place += "/" + name;
    work();
    place.resize(length);
  }

  static void require(bool holds, std::string_view what) {
    if (!holds) throw Error("it must be {}", what);
  }

  template <class T>
  static void read_plain(const JsonNode& node, T& value, Range range) {
    const std::string text = node.is_string() ? text_as_bytes(node.get<std::string>()) : "";
    if constexpr (std::is_same_v<T, bool>) {
      require(node.is_boolean(), "true or false");
      value = node.get<bool>();
    } else if constexpr (std::is_same_v<T, Colour>) {
      require(parse_colour(text).has_value(), "a colour such as #FF8000");
      value = parse_colour(text).value_or(0);
    } else if constexpr (std::is_arithmetic_v<T>) {
      const double number = node.is_number() ? node.get<double>() : NAN;
      require(number >= range.low && number <= range.high &&
                  (!std::is_integral_v<T> || number == std::floor(number)),
              fmt::format("a {}number from {} to {}", std::is_integral_v<T> ? "whole " : "",
                          range.low, range.high));
      value = static_cast<T>(number);
    } else if constexpr (std::is_enum_v<T>) {
      const std::vector<std::string> names = choice_names(value);
      const auto found = std::ranges::find(names, to_lower(trim(text)));
      require(found != names.end(), fmt::format("one of {}", fmt::join(names, ", ")));
      value = static_cast<T>(found - names.begin());
    } else {
      require(node.is_string() || node.is_number() || node.is_boolean(), "text");
      value = node.is_string() ? text : node.dump();
    }
  }

  template <class T>
  void read(const JsonNode& node, T& value, Range range) {
    if constexpr (std::is_scalar_v<T> || std::is_convertible_v<T, std::string>) {
      read_plain(node, value, range);
    } else if constexpr (std::is_same_v<T, Vec3>) {
      require(node.is_array() && node.size() == 3, "[z, y, x]");
      for (int axis = 0; axis < 3; ++axis) read_plain(node[axis], value[axis], range);
    } else if constexpr (std::is_same_v<T, Argument>) {
      const bool is_list = node.is_array() && !node.empty();
      read_plain(is_list ? node[0] : node, value.text, range);
      for (std::size_t i = 1; is_list && i < node.size(); ++i)
        read_plain(node[i], value.more.emplace_back().text, range);
    } else if constexpr (is_a<T, std::optional>) {
      if (!node.is_null()) read(node, value.emplace(typename T::value_type()), range);
    } else if constexpr (is_a<T, std::vector>) {
      require(node.is_array(), "a list");
      for (const JsonNode& one : node)
        within(std::to_string(value.size()), [&] { read(one, value.emplace_back(), range); });
    } else if constexpr (is_a<T, std::map>) {
      require(node.is_object(), "an object");
      for (const auto& entry : node.items())
        within(entry.key(), [&] { read(entry.value(), value[entry.key()], range); });
    } else {
      read_object(node, value);
    }
  }

  void read_object(const JsonNode& node, auto& value) {
    require(node.is_object(), "an object");
    FieldReader reader{node, place};
    fields(reader, value);
    for (const auto& entry : node.items()) {
      if (std::ranges::count(reader.known, entry.key()) == 0)
        throw Error("it has no key '{}'.{}", entry.key(), suggestion(entry.key(), reader.known));
    }
  }
};

// From paths that start in one folder to those that start in another. The empty one is the
// process's.
void move_paths(Work& work, const fs::path& from, const fs::path& to) {
  const auto moved = [&](const fs::path& path) -> std::string {
    if (path.empty() || is_url(path)) return path;
    // The system, and not the text, knows where ".." leads from a link.
    const fs::path whole = fs::absolute(from / without_slash(path));
    const fs::path exact = fs::weakly_canonical(whole.parent_path()) / whole.filename();
    const std::string text =
        to.empty() ? exact : exact.lexically_proximate(fs::weakly_canonical(to));
    return looks_like_link(text) ? "./" + text : text;
  };
  for (WorkLayer& layer : work.layers) {
    layer.path = moved(layer.path);
    for (Step& step : layer.steps) {
      for_each_port(step, [&](Argument& port) {
        port.text = looks_like_link(port.text) ? port.text : moved(port.text);
      });
      for (auto& [name, given] : step.arguments) {
        const auto spelt_out = operation_named(step.operation).parameter(name)->spelt_out;
        try {
          if (spelt_out != nullptr) given.text = spelt_out(given.text, from, to);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is kept as typed
        }
      }
    }
  }
}

SavedWork parse_work(const std::string& text) {
  JsonNode root;
  try {
    root = JsonNode::parse(text, [](int depth, auto, const auto&) {
      return depth < 16 ? true : throw Error("it is nested too deeply");
    });
  } catch (const JsonNode::exception& error) {
    const std::string_view message = error.what();
    throw Error("it is not JSON: {}", message.substr(message.find(' ') + 1, 200));
  }
  if (!root.is_object() || root["format"] != work_format || !root["version"].is_number())
    throw Error(R"(it is not saved work, which begins with "format": "{}" and its "version")",
                work_format);
  if (root["version"] > work_version)
    throw Error("it has version {}, and this program reads up to {}. It needs a newer Voxmill",
                root["version"].dump(), work_version);
  SavedWork saved;
  std::string place;
  try {
    FieldReader{root, place}.read_object(root, saved);
  } catch (const Error& error) {
    throw Error("at {}: {}", place.empty() ? "its top" : place, error.what());
  }
  if (saved.work.layers.empty() || saved.work.layers.size() > most_layers)
    throw Error("it must have 1 to {} layers", most_layers);
  return saved;
}

}  // namespace

SavedWork read_work(const fs::path& path) {
  SavedWork saved;
  naming_errors("read", path, [&] {
    InputFile file(path);
    if (file.size() > largest_work.count())
      throw Error("saved work may have {}", to_string(largest_work));
    saved = parse_work(file.exact_text(0, file.size()));
    move_paths(saved.work, fs::absolute(path).parent_path(), {});
  });
  return saved;
}

void write_work(const fs::path& path, SavedWork saved, const WriteOptions& options) {
  saved.renumber([last = 0]() mutable { return ++last; });
  move_paths(saved.work, {}, fs::absolute(path).parent_path());
  write_text(path, FieldWriter::written(saved).dump(2) + "\n", options);
}

}  // namespace voxmill::internal::live
