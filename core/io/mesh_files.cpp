#include "io/mesh_files.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "data/label_colour.hpp"
#include "io/format.hpp"
#include "io/json_output.hpp"
#include "io/unicode.hpp"

// All three formats are little-endian, as the machines that we run on are.

namespace voxmill::internal::io {
namespace {

template <class... Values>
void append_raw(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
}

Mesh::Vertex unit_vector(const std::array<double, 3>& v) {
  const double size = std::hypot(v[0], v[1], v[2]);
  if (size == 0) return {0, 0, 1};
  return {static_cast<float>(v[0] / size), static_cast<float>(v[1] / size),
          static_cast<float>(v[2] / size)};
}

// A unit may be any text from a file, and a header has no way to quote it.
std::string unit_note(const Mesh& mesh) {
  std::string unit = mesh.unit.substr(0, 32);
  std::erase_if(unit, [](char c) { return c <= ' ' || c > '~' || c == '_'; });
  return "Voxmill, unit " + (unit.empty() ? "unknown" : unit);
}

std::string stl_of(const Mesh& mesh) {
  std::string bytes = fmt::format("{:<80}", unit_note(mesh));
  bytes.reserve(84 + 50 * mesh.triangles.size());
  append_raw(bytes, static_cast<std::uint32_t>(mesh.triangles.size()));
  for (const Mesh::Triangle& corners : mesh.triangles) {
    append_raw(bytes, unit_vector(mesh.normal(corners)), mesh.vertices[corners[0]],
               mesh.vertices[corners[1]], mesh.vertices[corners[2]], std::uint16_t{0});
  }
  return bytes;
}

std::string ply_of(const Mesh& mesh) {
  const bool has_labels = !mesh.labels.empty();
  if (has_labels && static_cast<std::uint64_t>(std::ranges::max(mesh.labels)) >> 32U != 0)
    throw Error("PLY holds labels below 2^32. Write .glb, or number them afresh with label");
  std::string bytes = fmt::format(
      "ply\nformat binary_little_endian 1.0\ncomment {}\nelement vertex {}\n"
      "property float x\nproperty float y\nproperty float z\n{}"
      "element face {}\nproperty list uchar uint vertex_indices\nend_header\n",
      unit_note(mesh), mesh.vertices.size(),
      has_labels
          ? "property uchar red\nproperty uchar green\nproperty uchar blue\nproperty uint label\n"
          : "",
      mesh.triangles.size());
  for (std::size_t i = 0; i < mesh.vertices.size(); ++i) {
    append_raw(bytes, mesh.vertices[i]);
    if (!has_labels) continue;
    for (const unsigned shift : {16U, 8U, 0U})
      append_raw(bytes, static_cast<std::uint8_t>(label_colour(mesh.labels[i]) >> shift));
    append_raw(bytes, static_cast<std::uint32_t>(mesh.labels[i]));
  }
  for (const Mesh::Triangle& corners : mesh.triangles) append_raw(bytes, std::uint8_t{3}, corners);
  return bytes;
}

std::map<Index, Mesh> split_by_label(const Mesh& mesh) {
  if (mesh.labels.empty()) return {{0, mesh}};
  std::map<Index, Mesh> parts;
  std::vector<std::uint32_t> renumbered(mesh.vertices.size());
  for (std::size_t i = 0; i < renumbered.size(); ++i) {
    std::vector<Mesh::Vertex>& own = parts[mesh.labels[i]].vertices;
    renumbered[i] = static_cast<std::uint32_t>(own.size());
    own.push_back(mesh.vertices[i]);
  }
  for (const auto& [a, b, c] : mesh.triangles)
    parts[mesh.labels[a]].triangles.push_back({renumbered[a], renumbered[b], renumbered[c]});
  return parts;
}

std::vector<Mesh::Vertex> vertex_normals(const Mesh& mesh) {
  std::vector<std::array<double, 3>> sums(mesh.vertices.size());
  for (const Mesh::Triangle& corners : mesh.triangles) {
    const std::array<double, 3> normal = mesh.normal(corners);
    for (const std::uint32_t corner : corners)
      std::ranges::transform(sums[corner], normal, sums[corner].begin(), std::plus());
  }
  std::vector<Mesh::Vertex> normals(sums.size());
  std::ranges::transform(sums, normals.begin(), unit_vector);
  return normals;
}

// A node for each object, and the bytes that they refer to.
class Gltf {
 public:
  explicit Gltf(const Mesh& mesh) {
    json_["asset"] = {
        {"version", "2.0"}, {"generator", "Voxmill"}, {"extras", {{"unit", mesh.unit}}}};
    json_["scene"] = 0;
    for (const auto& [label, part] : split_by_label(mesh)) add_object(label, part);
    json_["buffers"][0]["byteLength"] = buffer_.size();
  }

  std::string as_text() {
    json_["buffers"][0]["uri"] = "data:application/octet-stream;base64," + to_base64(buffer_);
    return json_text(json_) + "\n";
  }

  std::string as_binary() const {
    std::string text = json_text(json_);
    text.resize(round_up(std::ssize(text), 4), ' ');
    const std::size_t size = 28 + text.size() + buffer_.size();
    if (size >> 32U != 0) throw Error("a .glb file holds less than 4 GiB. Write .ply");
    std::string bytes = "glTF";
    append_raw(bytes, std::uint32_t{2}, static_cast<std::uint32_t>(size),
               static_cast<std::uint32_t>(text.size()));
    bytes += "JSON" + text;
    append_raw(bytes, static_cast<std::uint32_t>(buffer_.size()), std::array{'B', 'I', 'N', '\0'});
    return bytes += buffer_;
  }

 private:
  template <class T>
  std::size_t add_accessor(const std::vector<std::array<T, 3>>& triples) {
    constexpr bool are_vertices = std::is_same_v<T, float>;
    const std::size_t size = sizeof(triples[0]) * triples.size();
    const std::size_t number = json_["accessors"].size();
    // The numbers are OpenGL's, for the kinds of buffer and for float and unsigned int.
    json_["bufferViews"].push_back({{"buffer", 0},
                                    {"byteOffset", buffer_.size()},
                                    {"byteLength", size},
                                    {"target", are_vertices ? 34962 : 34963}});
    json_["accessors"].push_back({{"bufferView", number},
                                  {"componentType", are_vertices ? 5126 : 5125},
                                  {"count", triples.size() * (are_vertices ? 1 : 3)},
                                  {"type", are_vertices ? "VEC3" : "SCALAR"}});
    buffer_.append(reinterpret_cast<const char*>(triples.data()), size);
    return number;
  }

  void add_object(Index label, const Mesh& part) {
    const std::size_t number = json_["nodes"].size();
    const std::size_t positions = add_accessor(part.vertices);
    JsonValue colour;
    for (unsigned axis = 0; axis < 3; ++axis) {
      const auto [least, most] = std::ranges::minmax(
          part.vertices, {}, [&](const Mesh::Vertex& vertex) { return vertex.at(axis); });
      json_["accessors"][positions]["min"].push_back(least.at(axis));
      json_["accessors"][positions]["max"].push_back(most.at(axis));
      // glTF's colours are linear in light.
      colour.push_back(
          label == 0 ? 0.7
                     : std::pow((label_colour(label) >> (16 - 8 * axis) & 255U) / 255.0, 2.2));
    }
    colour.push_back(1);
    const std::string name = label == 0 ? "surface" : fmt::format("label {}", label);
    JsonValue primitive{{"material", number}};
    primitive["attributes"] = {{"POSITION", positions},
                               {"NORMAL", add_accessor(vertex_normals(part))}};
    primitive["indices"] = add_accessor(part.triangles);
    json_["meshes"].push_back({{"name", name}, {"primitives", JsonValue::array({primitive})}});
    json_["materials"][number]["pbrMetallicRoughness"] = {
        {"baseColorFactor", colour}, {"metallicFactor", 0}, {"roughnessFactor", 0.6}};
    json_["nodes"].push_back({{"name", name}, {"mesh", number}});
    json_["scenes"][0]["nodes"].push_back(number);
  }

  JsonValue json_;
  std::string buffer_;
};

}  // namespace

std::string encode_mesh(const std::filesystem::path& path, const Mesh& mesh) {
  const auto is = [&](std::string_view extension) {
    return !matching_extension(path, extension).empty();
  };
  if (is(".stl")) return stl_of(mesh);
  if (is(".ply")) return ply_of(mesh);
  return is(".glb") ? Gltf(mesh).as_binary() : Gltf(mesh).as_text();
}

}  // namespace voxmill::internal::io
