#include <algorithm>
#include <charconv>

#include "io/binary.hpp"
#include "io/calibration.hpp"
#include "io/encodings.hpp"
#include "io/errors.hpp"
#include "io/formats/npy.hpp"
#include "io/formats/zarr/array.hpp"
#include "io/names.hpp"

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

Codec parse_zarr_codec(std::string_view name) {
  static const std::map<std::string_view, Codec> known{
      {"blosc", Codec::blosc},       {"zstd", Codec::zstd},    {"gzip", Codec::gzip},
      {"zlib", Codec::deflate},      {"bz2", Codec::bzip2},    {"bzip2", Codec::bzip2},
      {"lz4", Codec::lz4_numcodecs}, {"crc32c", Codec::crc32c}};
  if (name.starts_with("numcodecs.")) name.remove_prefix(name.find('.') + 1);
  if (!known.contains(name))
    throw Error("its Zarr codec {:?} cannot be read; save it with blosc, zstd or gzip",
                name.substr(0, 40));
  return known.at(name);
}

std::optional<char> read_separator(const Json& value, std::optional<char> otherwise) {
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
  layout.key_separator = read_separator(metadata["dimension_separator"], std::nullopt);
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
  if (extension_name(keys) == "default")
    layout.key_prefix = {'c', layout.key_separator.value_or('/')};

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

void read_n5(const Json& metadata, ZarrLayout& layout) {
  const std::string reversed(layout.axes.rbegin(), layout.axes.rend());
  layout.is_n5 = true;
  layout.shape = shape_of(read_sides(metadata, "dimensions", reversed));
  layout.chunk = read_sides(metadata, "blockSize", reversed);
  const auto dtype = parse_dtype(metadata["dataType"].text());
  if (!dtype) reject("dataType");
  layout.dtype = *dtype;
  layout.byte_order = std::endian::big;
  layout.order_in_chunk = order_of(layout.axes);
  layout.key_separator = '/';
  const std::string codec =
      metadata["compression"]["type"].text() + metadata["compressionType"].text();
  if (codec == "lz4" || codec == "xz")
    throw Error("it is N5 in {}, which Voxmill does not read. Save it with gzip, blosc or zstd",
                codec);
  if (codec != "raw") layout.codecs.push_back(parse_zarr_codec(codec));
}

// Null if it is not there. Throws if it is not JSON.
Json read_json(const ZarrNode& node, const std::string& name) {
  Json json;
  naming_errors("read", node.store->path_of(node.key_of(name)), [&] {
    Scratch scratch;
    const auto bytes =
        node.store->fetch({node.key_of(name), std::nullopt, mebibytes(64).count()}, scratch);
    if (bytes) json = Json::parse(as_text(*bytes));
    if (bytes && !json) throw Error("it is cut off or is not JSON");
  });
  return json;
}

}  // namespace

ZarrNode::ZarrNode(StorePointer in_store, std::string at)
    : store(std::move(in_store)), key(std::move(at)) {
  if (const Json metadata = read_json(*this, "zarr.json")) {
    if (metadata["node_type"].text() == "array") array = metadata;
    attributes = metadata["attributes"];
    exists = true;
  } else {
    array = read_json(*this, ".zarray");
    attributes = read_json(*this, ".zattrs");
    exists = array || attributes || read_json(*this, ".zgroup");
  }
  if (!exists) {
    attributes = read_json(*this, "attributes.json");
    exists = is_n5 = static_cast<bool>(attributes);
    if (attributes["blockSize"]) array = attributes;
  }
  note = attributes["voxmill"];
  if (attributes["ome"]) attributes = attributes["ome"];
}

ZarrNode ZarrNode::child(const std::string& name) const {
  return {store,
          without_slash(std::filesystem::path(key_of(name)).relative_path().lexically_normal())};
}

std::string ZarrLayout::key_of(const Index5& position, char separator_otherwise) const {
  const Index5& cell = sharding ? sharding->shard : chunk;
  std::string key = key_prefix;
  for (const char letter : is_n5 ? std::string(axes.rbegin(), axes.rend()) : axes) {
    const std::size_t axis = axis_letters.find(letter);
    key += fmt::format("{}{}", position[axis] / cell[axis],
                       key_separator.value_or(separator_otherwise));
  }
  key.pop_back();
  return key;
}

Index ZarrLayout::chunks_in_shard() const {
  return sharding ? shape_of(sharding->shard).count() / shape_of(chunk).count() : 1;
}

Index ZarrLayout::number_in_shard(const Index5& position) const {
  Index number = 0;
  for (const char letter : axes) {
    const std::size_t axis = axis_letters.find(letter);
    const Index across = sharding ? sharding->shard[axis] / chunk[axis] : 1;
    number = number * across + position[axis] / chunk[axis] % across;
  }
  return number;
}

ZarrLayout parse_zarr_layout(const Json& metadata, std::string_view axes) {
  ZarrLayout layout{std::string(axes)};
  if (axes.empty()) reject("shape");
  const std::string version = metadata["zarr_format"].text();
  if (version.empty() && metadata["blockSize"]) {
    read_n5(metadata, layout);
  } else {
    if (version != "2" && version != "3") reject("zarr_format");
    layout.shape = shape_of(read_sides(metadata, "shape", axes));
    version == "2" ? read_version_2(metadata, layout) : read_version_3(metadata, layout);
  }
  if (layout.codecs.size() > 4) reject("codecs");
  if (size_of(layout.dtype) * shape_of(layout.chunk).count() > largest_chunk) {
    throw Error("its chunks are larger than the limit of {}", to_string(largest_chunk));
  }
  layout.fill = read_fill(metadata, layout.dtype);
  return layout;
}

}  // namespace voxmill::internal::io
