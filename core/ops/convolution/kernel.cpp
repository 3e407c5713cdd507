#include "ops/convolution/kernel.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <filesystem>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "ops/companion.hpp"
#include "ops/convolution/sources.hpp"
#include "ops/declare/binder.hpp"

namespace voxmill::internal::ops {
namespace {

// Nested lists, such as [[1, 2], [3, 4]], in the form that typed_kernel reads.
std::string without_brackets(const std::string& text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return text;
  std::string plain;
  int closed = 0;
  for (const char c : text) {
    closed += c == ']' ? 1 : 0;
    if (c == '[' && closed > 0) plain += std::exchange(closed, 0) == 1 ? ';' : '|';
    plain += c == '[' || c == ']' || c == '\n' ? ' ' : c;
  }
  return plain;
}

// Planes are parted by '|', rows by ';' or a line break, and weights by blanks or commas.
Volume typed_kernel(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::ranges::replace(text, '\n', ';');
  std::vector<double> weights;
  Extent size;
  const auto agree = [](Index& side, Index found, std::string_view part) {
    if (found == 0) throw UsageError("--kernel has an empty {}", part);
    if (side != 0 && side != found)
      throw UsageError("--kernel has {0}s of {1} and of {2}: make every {0} as long", part, side,
                       found);
    side = found;
  };
  for (const std::string_view plane : split(text, '|')) {
    Index rows = 0;
    for (const std::string_view row : split(plane, ';')) {
      if (row.empty()) continue;
      const auto words = words_of(row);
      agree(size.x, std::ssize(words), "row");
      for (const std::string_view word : words) {
        const auto weight = parse_real(word);
        if (!weight) throw UsageError("--kernel has '{}' where a weight should be", word);
        weights.push_back(*weight);
      }
      ++rows;
    }
    agree(size.y, rows, "plane");
    ++size.z;
  }
  return sampled_kernel(size, [next = weights.begin()](Point) mutable { return *next++; });
}

bool looks_like_weights(std::string text) {
  if (text.find('=') != std::string::npos) return false;
  if (text.find(';') != std::string::npos) return true;
  std::ranges::replace_if(text, [](char c) { return c == ',' || c == '|' || c == '\n'; }, ' ');
  return std::ranges::all_of(words_of(text),
                             [](auto word) { return parse_real(word).has_value(); });
}

// A name that leads to no file may be a mistyped formula or shape.
VolumeArgument file_kernel(const Given& given, const std::string& text) {
  if (given.argument.volume || text.empty() || has_extension(text)) return given.volume();
  try {
    if (given.load) return given.volume();
  } catch (const NoSuchFile&) {  // NOLINT(bugprone-empty-catch): it is explained below
  }
  if (text.find_first_of("()*+^<>=?") != std::string::npos) {
    throw UsageError("--kernel '{}' is not a formula in x, y, z and r: {}", text,
                     formula_mistake(text).value_or(""));
  }
  throw Error("--kernel '{}': no such file, and it is not a formula or one of the shapes {}.{}",
              text, fmt::join(shape_names(), ", "),
              suggestion(split(text, ':').front(), shape_names()));
}

Volume normalized(const Volume& kernel) {
  require_finite(kernel, "kernel");
  Monitor silent;
  Volume result = converted(kernel, DType::float32, silent);
  const auto count = static_cast<std::size_t>(kernel.extent().count());
  for (std::size_t first = 0; first < result.floats().size(); first += count) {
    const std::span<float> channel = result.floats().subspan(first, count);
    double sum = 0;
    double magnitude = 0;
    for (const float weight : channel) {
      sum += weight;
      magnitude += std::abs(weight);
    }
    if (std::abs(sum) <= 1e-6 * magnitude)
      throw UsageError("--kernel sums to zero, so it cannot sum to 1. Leave out --normalize");
    for (float& weight : channel) weight = static_cast<float>(weight / sum);
  }
  return result;
}

}  // namespace

Volume sampled_kernel(Extent size, const std::function<double(Point)>& weight) {
  constexpr Index most = Index{1} << 24;
  if (std::max({size.z, size.y, size.x}) > most || size.rows() > most || size.count() > most) {
    throw UsageError("--kernel would be {}, and only a file may hold more than {} voxels",
                     to_string(size), most);
  }
  Volume kernel({Shape::of(size)}, DType::float32);
  const Point centre = size.centre();
  for (Index i = 0; i < size.count(); ++i) {
    const Point p{i / (size.y * size.x) - centre.z, i / size.x % size.y - centre.y,
                  i % size.x - centre.x};
    const double value = weight(p);
    if (std::isnan(value) || std::abs(value) > std::numeric_limits<float>::max()) {
      throw UsageError(
          "--kernel is {} at x={}, y={}, z={}, and must be a finite float32 everywhere. A formula "
          "can step round a point, as in 'r > 0 ? sin(r)/r : 1'",
          std::isnan(value) ? "NaN" : fmt::format("{}", value), p.x, p.y, p.z);
    }
    kernel.floats()[i] = static_cast<float>(value);
  }
  return kernel;
}

Volume product_kernel(const SeparableKernel& lines, const std::function<double(Point)>& factor) {
  const Extent size(std::ssize(lines.z), std::ssize(lines.y), std::ssize(lines.x));
  return sampled_kernel(size, [&, centre = size.centre()](Point p) {
    return lines.z[p.z + centre.z] * lines.y[p.y + centre.y] * lines.x[p.x + centre.x] *
           (factor ? factor(p) : 1);
  });
}

bool has_extension(const std::string& text) {
  const std::string extension = std::filesystem::path(text).extension();
  return extension.size() > 1 && std::isalpha(static_cast<unsigned char>(extension[1])) != 0 &&
         std::all_of(extension.begin() + 1, extension.end(),
                     [](unsigned char c) { return std::isalnum(c) != 0; });
}

KernelSource::Kind kind_of_kernel(const std::string& text) {
  using enum KernelSource::Kind;
  if (text.empty()) return volume;
  if (std::ranges::count(shape_names(), split(text, ':').front()) > 0) return shape;
  if (looks_like_weights(without_brackets(text))) return weights;
  return formula_mistake(text) ? volume : formula;
}

void describe(const KernelSource&, Parameter& parameter) {
  parameter.kind = ParameterKind::volume;
  parameter.is_kernel = true;
  parameter.sliders = expression::declared_sliders;
  parameter.form = "FILE|SHAPE|FORMULA|WEIGHTS";
  parameter.is_path = [](const std::string& text) {
    return kind_of_kernel(std::string(trim(text))) == KernelSource::Kind::volume;
  };
}

void read(const Given& given, KernelSource& value) {
  value.text = trim(given.argument.text);
  value.kind = given.argument.volume ? KernelSource::Kind::volume : kind_of_kernel(value.text);
  if (value.kind == KernelSource::Kind::volume) value.volume = file_kernel(given, value.text);
  if (value.kind == KernelSource::Kind::weights)
    value.volume = std::make_shared<const Volume>(typed_kernel(without_brackets(value.text)));
}

VolumeArgument KernelParameters::volume(const Geometry& input) const {
  VolumeArgument kernel = source.volume;
  if (source.kind == KernelSource::Kind::formula) {
    std::optional<Extent> sides;
    if (size) sides.emplace(size->z, size->y, size->x);
    kernel = std::make_shared<const Volume>(
        formula_kernel(source.text, set, sides, input.shape.extent()));
  } else if (!set.values.empty()) {
    throw UsageError("--set is only for a formula, and this --kernel is none");
  } else if (size) {
    throw UsageError(
        "--kernel-size is only for a formula, and this --kernel has a size of its own");
  } else if (source.kind == KernelSource::Kind::shape) {
    kernel = std::make_shared<const Volume>(shape_kernel(source.text, input));
  }
  return normalize ? std::make_shared<const Volume>(normalized(*kernel)) : kernel;
}

VolumeArgument make_kernel(const Arguments& arguments, const Geometry& input,
                           const VolumeLoader& load) {
  const Arguments own = arguments_for(parameters_of<KernelParameters>(), arguments);
  return configured<KernelParameters>(own, load).volume(input);
}

}  // namespace voxmill::internal::ops
