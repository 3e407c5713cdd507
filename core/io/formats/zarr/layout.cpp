#include <algorithm>
#include <charconv>

#include "io/binary.hpp"
#include "io/calibration.hpp"
#include "io/encodings.hpp"
#include "io/formats/npy.hpp"
#include "io/formats/zarr/array.hpp"

namespace voxmill::internal::io {
namespace {

constexpr Bytes largest_chunk = mebibytes(2048);
constexpr Index most_chunks_in_shard = Index{1} << 22;

[[noreturn]] void reject(std::string_view key) {
  throw Error("'{}' in its Zarr metadata is missing or not valid", key);
}

Index5 read_sides(const Json& parent, std::string_view key, std::string_view axes) {
  const auto sides = parent[key].integers();
  if (!sides || sides->size() != axes.size()) reject(key);
  return sides_of(shape_from(*sides, axes));
}

std::string read_fill(const Json& metadata, DType dtype) {
  std::string text = metadata["fill_value"].text();
  if (text.empty() || text == "false") text = "0";
  if (text == "true") text = "1";
  std::string bytes;
  if (text.starts_with("0x")) {
    std::uint64_t bits = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data() + 2, end, bits, 16).ptr != end) reject("fill_value");
    append<std::uint64_t>(bytes, bits);
  } else if (!append_number(text, dtype, bytes)) {
    reject("fill_value");
  }
  return bytes;
}

char read_separator(const Json& value, char otherwise) {
  if (!value) return otherwise;
  if (value.text() != "/" && value.text() != ".") reject("separator");
  return value.text().front();
}

void read_version_2(const Json& metadata, ZarrLayout& layout) {
  const NumpyType type = parse_numpy_type(metadata["dtype"].text());
  layout.dtype = type.dtype;
  layout.byte_order = type.byte_order;
  layout.chunk = read_sides(metadata, "chunks", layout.axes);
  const std::string order = metadata["order"].text();
  if (order != "C" && order != "F") reject("order");
  layout.order_in_chunk =
      order_of(order == "C" ? layout.axes : std::string(layout.axes.rbegin(), layout.axes.rend()));
  std::vector<Json> codecs = metadata["filters"].items();
  if (metadata["compressor"]) codecs.push_back(metadata["compressor"]);
  for (const Json& codec : codecs) layout.codecs.push_back(parse_zarr_codec(codec["id"].text()));
  layout.key_separator = read_separator(metadata["dimension_separator"], '.');
}

std::string extension_name(const Json& extension) {
  return extension.is_text() ? extension.text() : extension["name"].text();
}

std::endian byte_order_of(const Json& codec) {
  return codec["configuration"]["endian"].text() == "big" ? std::endian::big : std::endian::little;
}

std::string transposed(std::string_view axes, const Json& settings) {
  std::string result;
  for (const Index axis : settings["order"].integers().value_or(std::vector<Index>{})) {
    if (axis < 0 || axis >= std::ssize(axes)) reject("order");
    result += axes[axis];
  }
  if (!std::ranges::is_permutation(result, axes)) reject("order");
  return result;
}

void read_sharding(const Json& settings, ZarrLayout& layout) {
  ZarrLayout::Sharding sharding{layout.chunk, settings["index_location"].text() == "start"};
  layout.chunk = read_sides(settings, "chunk_shape", layout.axes);
  for (const std::size_t axis : memory_order) {
    if (sharding.shard[axis] % layout.chunk[axis] != 0) reject("chunk_shape");
  }
  if (shape_of(sharding.shard).count() / shape_of(layout.chunk).count() > most_chunks_in_shard) {
    throw Error("its shards hold more than the limit of {} chunks", most_chunks_in_shard);
  }
  for (const Json& codec : settings["index_codecs"].items()) {
    if (extension_name(codec) == "bytes") {
      sharding.index_byte_order = byte_order_of(codec);
    } else if (extension_name(codec) != "crc32c" || std::exchange(sharding.index_checksum, true)) {
      reject("index_codecs");
    }
  }
  layout.sharding = sharding;
}

void read_version_3(const Json& metadata, ZarrLayout& layout) {
  const std::string type = extension_name(metadata["data_type"]);
  const auto dtype = parse_dtype(type == "bool" ? "uint8" : type);
  if (!dtype)
    throw Error("its type {:?} is not an integer or a real number; save it as one",
                type.substr(0, 40));
  layout.dtype = *dtype;
  if (extension_name(metadata["chunk_grid"]) != "regular")
    throw Error("its chunks are not on a regular grid; save it with one");
  if (!metadata["storage_transformers"].items().empty()) reject("storage_transformers");
  layout.chunk = read_sides(metadata["chunk_grid"]["configuration"], "chunk_shape", layout.axes);
  const Json keys = metadata["chunk_key_encoding"];
  if (extension_name(keys) != "default" && extension_name(keys) != "v2")
    reject("chunk_key_encoding");
  layout.key_separator =
      read_separator(keys["configuration"]["separator"], extension_name(keys) == "v2" ? '.' : '/');
  if (extension_name(keys) == "default") layout.key_prefix = {'c', layout.key_separator};

  std::vector<Json> codecs = metadata["codecs"].items();
  if (codecs.size() == 1 && extension_name(codecs.front()) == "sharding_indexed") {
    const Json settings = codecs.front()["configuration"];
    read_sharding(settings, layout);
    codecs = settings["codecs"].items();
  }
  if (codecs.empty()) reject("codecs");
  std::string order = layout.axes;
  for (const Json& codec : codecs) {
    if (extension_name(codec) == "transpose") {
      order = transposed(order, codec["configuration"]);
    } else if (extension_name(codec) == "bytes") {
      layout.byte_order = byte_order_of(codec);
    } else if (extension_name(codec) == "sharding_indexed") {
      throw Error("its shards are nested or wrapped in other codecs; save it with plain shards");
    } else {
      layout.codecs.push_back(parse_zarr_codec(extension_name(codec)));
    }
  }
  layout.order_in_chunk = order_of(order);
}

}  // namespace

Json read_json(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return {};
  InputFile file(path);
  if (Bytes(file.size()) > mebibytes(64))
    throw Error("its {} is longer than the limit of 64 MiB", path.filename().native());
  Json json = Json::parse(file.text(0, file.size()));
  if (!json) throw Error("'{}' is cut off or is not JSON", path.native());
  return json;
}

ZarrNode::ZarrNode(std::filesystem::path path) : folder(std::move(path)) {
  if (const Json metadata = read_json(folder / "zarr.json")) {
    if (metadata["node_type"].text() == "array") array = metadata;
    attributes = metadata["attributes"];
  } else {
    array = read_json(folder / ".zarray");
    attributes = read_json(folder / ".zattrs");
  }
  if (attributes["ome"]) attributes = attributes["ome"];
}

ZarrLayout parse_zarr_layout(const Json& metadata, std::string_view axes) {
  ZarrLayout layout{std::string(axes), shape_of(read_sides(metadata, "shape", axes))};
  if (axes.empty()) reject("shape");
  const std::string version = metadata["zarr_format"].text();
  if (version != "2" && version != "3") reject("zarr_format");
  version == "2" ? read_version_2(metadata, layout) : read_version_3(metadata, layout);
  if (layout.codecs.size() > 4) reject("codecs");
  if (size_of(layout.dtype) * shape_of(layout.chunk).count() > largest_chunk) {
    throw Error("its chunks are larger than the limit of {}", to_string(largest_chunk));
  }
  layout.fill = read_fill(metadata, layout.dtype);
  return layout;
}

}  // namespace voxmill::internal::io
