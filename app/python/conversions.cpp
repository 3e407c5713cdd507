#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include <algorithm>
#include <cmath>

#include "bindings.hpp"
#include "io/calibration.hpp"

namespace voxmill::internal::python {
namespace {

DType dtype_named(const std::string& name) {
  if (const auto dtype = parse_dtype(name)) return *dtype;
  throw UsageError("voxels must be integers, float16, float32 or float64, not {}", name);
}

std::string name_of(nb::dlpack::dtype dtype) {
  using Code = nb::dlpack::dtype_code;
  const auto is = [&](Code code) { return dtype.code == static_cast<std::uint8_t>(code); };
  if (is(Code::Bool)) return "uint8";
  const char* kind = "another type of width ";
  if (is(Code::Int)) kind = "int";
  if (is(Code::UInt)) kind = "uint";
  if (is(Code::Float)) kind = "float";
  if (is(Code::Bfloat)) kind = "bfloat";
  if (is(Code::Complex)) kind = "complex";
  return fmt::format("{}{}", kind, dtype.bits);
}

Borrowed from_dlpack(nb::ndarray<nb::ro> tensor, int gpu, std::optional<std::uintptr_t> stream) {
  const DType dtype = dtype_named(name_of(tensor.dtype()));
  const std::span<const Index> sides(tensor.shape_ptr(), tensor.ndim());
  std::vector<Index> strides(sides.size());
  // Unsigned, since some libraries divide a negative stride as if it were that.
  for (std::size_t i = 0; i < sides.size(); ++i)
    strides[i] =
        static_cast<Index>(static_cast<std::uint64_t>(tensor.stride(i)) * tensor.itemsize());
  Array array = Array::of(tensor.data(), dtype, sides, strides, gpu);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CuPy and PyTorch give a stream as an integer
  if (stream) array.stream = reinterpret_cast<void*>(*stream);
  using Tensor = nb::ndarray<nb::ro>;
  return {array, std::ssize(sides),
          nb::capsule(new Tensor(std::move(tensor)),
                      [](void* held) noexcept { delete static_cast<Tensor*>(held); })};
}

Borrowed from_host(nb::object owner, std::uintptr_t address, const std::string& dtype,
                   const std::vector<Index>& sides, const std::vector<Index>& strides) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): NumPy gives an address as an integer
  const auto* data = reinterpret_cast<const void*>(address);
  return {Array::of(data, dtype_named(dtype), sides, strides), std::ssize(sides), std::move(owner)};
}

template <class T>
T field(nb::handle fields, const char* name, const char* expected) {
  T value{};
  if (!nb::try_cast(nb::object(fields[name]), value))
    throw UsageError("a volume's {} must be {}", name, expected);
  return value;
}

void check(const Geometry& geometry) {
  const auto is_positive = [](std::optional<double> value) {
    return !value || (std::isfinite(*value) && *value > 0);
  };
  for (int axis = 0; axis < 3; ++axis) {
    if (!is_positive(geometry.spacing[axis]))
      throw UsageError("a volume's spacing must be above 0");
    if (!std::isfinite(geometry.origin.at(axis)))
      throw UsageError("a volume's origin must be finite");
    if (!(std::abs(length_of(geometry.direction(axis)) - 1) < 1e-3))
      throw UsageError("a volume's directions must each have length 1");
  }
  if (!is_positive(geometry.seconds_per_time_point))
    throw UsageError("a volume's seconds_per_time_point must be above 0");
  const Index names = std::ssize(geometry.channel_names);
  if ((names > 0 && names != geometry.shape.c) ||
      (geometry.vector_field && geometry.shape.c != 3)) {
    throw UsageError(
        "the volume has {} channels, which does not suit its channel_names or vector_field",
        geometry.shape.c);
  }
}

void read_acquisition(nb::handle fields, Geometry& geometry) {
  Acquisition& taken = geometry.acquisition;
  const auto sized = [&](const auto& list, std::string_view name) {
    if (std::ssize(list) != geometry.shape.c)
      throw UsageError("the volume has {} channels, which does not suit its {}", geometry.shape.c,
                       name);
    taken.channels.resize(list.size());
    return list;
  };
  const auto optics = field<nb::dict>(fields, "optics", "a dict");
  for (const auto& [name, value] : optics) {
    const std::string key = nb::str(name).c_str();
    const auto* quantity = std::ranges::find_if(
        Acquisition::quantities, [&](const auto& entry) { return entry.first == key; });
    if (key == "na" || key == "immersion_index") {
      (key == "na" ? taken.na : taken.immersion_index) =
          field<std::optional<double>>(optics, key.c_str(), "a number");
    } else if (key == "modality" && parse_modality(nb::str(value).c_str())) {
      taken.modality = parse_modality(nb::str(value).c_str());
    } else if (quantity != Acquisition::quantities.end()) {
      const auto list = sized(field<std::vector<std::optional<double>>>(
                                  optics, key.c_str(), "a number or None for each channel"),
                              key);
      for (std::size_t c = 0; c < list.size(); ++c) taken.channels[c].*quantity->second = list[c];
    } else {
      throw UsageError(
          "a volume's optics cannot have {}={}; help(voxmill.Volume) says what they can", key,
          nb::repr(value).c_str());
    }
  }
  const auto colours = field<std::vector<std::optional<std::string>>>(fields, "channel_colours",
                                                                      "a list of strings");
  if (!colours.empty()) sized(colours, "channel_colours");
  for (std::size_t c = 0; c < colours.size(); ++c) {
    taken.channels[c].colour = parse_colour(colours[c].value_or(""));
    if (colours[c] && !taken.channels[c].colour)
      throw UsageError("a volume's channel_colours must be such as '#00FF80', or None");
  }
  geometry.labels = field<bool>(fields, "labels", "True or False");
}

void add_acquisition(const Acquisition& taken, nb::dict& fields) {
  const auto per_channel = [&](const auto& value_of) {
    nb::list values;
    for (const Acquisition::Channel& channel : taken.channels) values.append(value_of(channel));
    return nb::tuple(values);
  };
  nb::dict optics;
  if (taken.na) optics["na"] = taken.na;
  if (taken.immersion_index) optics["immersion_index"] = taken.immersion_index;
  if (taken.modality) optics["modality"] = to_python(name_of(*taken.modality));
  for (const auto& [key, quantity] : Acquisition::quantities) {
    if (taken.has(quantity))
      optics[key] = per_channel([&](const Acquisition::Channel& one) { return one.*quantity; });
  }
  fields["optics"] = optics;
  if (!taken.has_colours()) return;
  fields["channel_colours"] = per_channel([](const Acquisition::Channel& one) {
    return one.colour ? std::optional(colour_text(*one.colour)) : std::nullopt;
  });
}

Argument argument_of(const nb::object& value) {
  if (nb::isinstance<nb::bytes>(value)) return text_of(nb::borrow<nb::bytes>(value));
  if (nb::isinstance<nb::tuple>(value)) {
    const Array& array = nb::cast<const Borrowed&>(value[0]).array;
    return copy_of(array, geometry_of(array.shape(), value[1]));
  }
  Transform transform{{}};
  if (const nb::object field = value["field"]; !field.is_none()) {
    const Array& array = nb::cast<const Borrowed&>(field[0]).array;
    transform = Transform::of_displacements(*copy_of(array, geometry_of(array.shape(), field[1])));
  }
  using Matrix = std::pair<std::array<WorldVector, 3>, WorldVector>;
  for (const auto& [rows, offset] : nb::cast<std::vector<Matrix>>(value["matrices"]))
    transform.series.push_back({{rows, offset}});
  Argument argument;
  argument.transform = std::make_shared<const Transform>(std::move(transform));
  return argument;
}

// Numbers as bytes, with the name of their type, since a list of many would be slow.
template <class T>
nb::object column_of(const std::vector<T>& cells) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::make_tuple(nb::bytearray(cells.data(), sizeof(T) * cells.size()),
                          std::is_integral_v<T> ? "int64" : "float64");
  } else if constexpr (std::is_same_v<T, std::string>) {
    nb::list texts;
    for (const std::string& text : cells) texts.append(to_python(std::string_view(text)));
    return texts;
  } else {
    return nb::cast(cells);
  }
}

}  // namespace

Geometry geometry_of(const Shape& shape, nb::handle fields) {
  Geometry geometry{shape};
  if (fields.is_none()) return geometry;
  using Spacing = std::optional<std::array<std::optional<double>, 3>>;
  using Directions = std::optional<std::array<WorldVector, 3>>;
  if (const auto s = field<Spacing>(fields, "spacing", "three numbers, for z, y and x, or None"))
    geometry.spacing = {(*s)[0], (*s)[1], (*s)[2]};
  if (const auto d = field<Directions>(fields, "directions", "three vectors, or None"))
    geometry.directions = {(*d)[0], (*d)[1], (*d)[2]};
  geometry.unit = canonical_unit(field<std::string>(fields, "unit", "a string"));
  geometry.origin = field<WorldVector>(fields, "origin", "three numbers");
  using Names = std::vector<nb::str>;
  for (const nb::str& name : field<Names>(fields, "channel_names", "a list of strings"))
    geometry.channel_names.push_back(
        text_of(nb::bytes(name.attr("encode")("utf-8", "surrogateescape"))));
  geometry.vector_field = field<bool>(fields, "vector_field", "True or False");
  geometry.seconds_per_time_point =
      field<std::optional<double>>(fields, "seconds_per_time_point", "a number or None");
  read_acquisition(fields, geometry);
  check(geometry);
  return geometry;
}

nb::dict fields_of(const Geometry& geometry) {
  const auto tuple = [](const WorldVector& v) { return nb::make_tuple(v[0], v[1], v[2]); };
  const auto& spacing = geometry.spacing;
  nb::dict fields;
  if (spacing.z || spacing.y || spacing.x)
    fields["spacing"] = nb::make_tuple(spacing.z, spacing.y, spacing.x);
  fields["unit"] = to_python(geometry.unit);
  fields["origin"] = tuple(geometry.origin);
  if (const auto& axes = geometry.directions)
    fields["directions"] = nb::make_tuple(tuple(axes->z), tuple(axes->y), tuple(axes->x));
  nb::list names;
  for (const std::string& name : geometry.channel_names) names.append(to_python(name));
  fields["channel_names"] = nb::tuple(names);
  fields["vector_field"] = geometry.vector_field;
  fields["seconds_per_time_point"] = geometry.seconds_per_time_point;
  fields["labels"] = geometry.labels;
  add_acquisition(geometry.acquisition, fields);
  return fields;
}

nb::tuple sides_tuple(const Shape& shape) {
  return nb::make_tuple(shape.t, shape.c, shape.z, shape.y, shape.x);
}

nb::tuple to_python(Volume volume) {
  auto* kept = new Volume(std::move(volume));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<Volume*>(held); });
  const nb::ndarray<nb::numpy, std::uint8_t> bytes(kept->bytes().data(), {kept->bytes().size()},
                                                   owner);
  return nb::make_tuple(bytes, std::string(data::name_of(kept->dtype())),
                        sides_tuple(kept->shape()), fields_of(kept->geometry()));
}

nb::str to_python(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

nb::object to_python(const Value& value) {
  if (const auto* transform = std::get_if<Transform>(&value)) {
    if (transform->series.at(0).warp) return to_python(transform->displacements(DType::float32));
    nb::list matrices;
    for (const Mapping& one : transform->series)
      matrices.append(nb::make_tuple(one.affine.rows, one.affine.offset));
    return matrices;
  }
  nb::dict columns;
  if (const auto* held = std::get_if<std::shared_ptr<const Mesh>>(&value)) {
    const auto triples = [](const auto& all, const char* type) {
      return nb::make_tuple(nb::bytearray(all.data(), sizeof(all[0]) * all.size()), type);
    };
    columns["vertices"] = triples((*held)->vertices, "(3,)float32");
    columns["faces"] = triples((*held)->triangles, "(3,)uint32");
    if (!(*held)->labels.empty()) columns["labels"] = column_of((*held)->labels);
    return columns;
  }
  for (const auto& [name, cells] : std::get<Table>(value).columns)
    columns[to_python(std::string_view(name))] =
        std::visit([](const auto& all) { return column_of(all); }, cells);
  return columns;
}

Arguments arguments_of(const nb::dict& values) {
  Arguments arguments;
  for (const auto& [key, value] : values) {
    const bool is_list = nb::isinstance<nb::list>(value);
    Argument& argument = arguments[nb::cast<std::string>(key)] =
        argument_of(is_list ? nb::object(value[0]) : nb::borrow(value));
    for (std::size_t i = 1; is_list && i < nb::len(value); ++i)
      argument.more.push_back(argument_of(value[i]));
  }
  return arguments;
}

void bind_arrays(nb::module_& module) {
  nb::class_<Borrowed>(module, "Array")
      .def_static("from_dlpack", from_dlpack, nb::arg(), nb::arg(), nb::arg().none())
      .def_static("from_host", from_host)
      .def_ro("axes", &Borrowed::axes);
}

}  // namespace voxmill::internal::python
