#include "ops/declaration.hpp"
#include "ops/measure/objects.hpp"
#include "ops/segment/cube_cases.hpp"
#include "ops/segment/prefix_sums.hpp"

namespace voxmill::internal::ops {
namespace {

class MeshRunner final : public Runner {
 public:
  MeshRunner(Device& device, Geometry input, std::optional<Contour> level, Index smoothing)
      : device_(device),
        geometry_(std::move(input)),
        level_(level),
        smoothing_(smoothing),
        cases_(listed_on(device, cube_cases())),
        crossings_(device, words_in(geometry_)),
        vertex_counts_(device, crossings_.size() + 1),
        triangle_counts_(device, crossings_.size() + 1),
        has_flawed_label_(device, 1),
        sums_(device, crossings_.size() + 1),
        vertices_(device, batch_for(geometry_)),
        triangles_(device, vertices_.size()),
        labels_(device, vertices_.size()) {}

  static Bytes memory_for(const Geometry& input) {
    const Index words = words_in(input);
    return List<Crossings>::memory_for(words) + List<Bits>::memory_for(words + 1) * 2 +
           PrefixSums::memory_for(words + 1) + List<CubeCase>::memory_for(256) +
           List<Bits>::memory_for(1) + List<Mesh::Vertex>::memory_for(batch_for(input)) * 2 +
           List<Index>::memory_for(batch_for(input));
  }

  Channels result() override { return {}; }
  std::vector<Value> take_values() override { return {std::exchange(mesh_, nullptr)}; }
  std::vector<std::string> take_report() override { return std::exchange(report_, {}); }

 private:
  static Index words_in(const Geometry& input) {
    return Cubes::words_for(input.shape.extent()).count();
  }

  // How large a mesh is cannot be planned for, so it leaves the device in batches.
  static Index batch_for(const Geometry& input) { return words_in(input) / 2 + 256; }

  void advance(Monitor&) override {
    const ConstField field = item().field();
    double level = level_ ? level_->value : 0;
    if (level_ && level_->in_sigmas)
      level = summarise(device_, field).at_sigmas(level, field.extent.count());
    const Cubes cubes{labels_in(item(), 0),   level_.has_value(), static_cast<float>(level),
                      cases_.data(),          crossings_.data(),  vertex_counts_.data(),
                      triangle_counts_.data()};
    for (const auto* counts : {&vertex_counts_, &triangle_counts_, &has_flawed_label_})
      counts->clear();
    for_each(device_, crossings_.size(), CountCubes{cubes, has_flawed_label_.data()});
    if (has_flawed_label_.first() != 0)
      throw UsageError("the values are not labels, which are whole numbers from 0. Give --level");
    const Index vertices = sums_.apply(vertex_counts_.data(), vertex_counts_.size());
    const Index triangles = sums_.apply(triangle_counts_.data(), triangle_counts_.size());
    if (triangles == 0 && !level_) throw Error("all labels are 0, so there is no surface");
    if (triangles == 0) {
      throw Error("no value reaches {:.6g}, so there is no surface. The highest is {:.6g}", level,
                  summarise(device_, field).max);
    }
    if (triangles > Index{1} << 31) {
      throw Error(
          "the surface would have {} triangles, and at most 2^31 can be written. Smooth or shrink "
          "the volume first",
          triangles);
    }
    Mesh mesh = emit(cubes, vertices, triangles);
    mesh.smooth(smoothing_);
    const std::string unit = geometry_.unit.empty() ? "units" : geometry_.unit;
    const auto [area, volume] = mesh.measures();
    report_ = {fmt::format("{}: {} triangles, area {:.6g} {}², volume {:.6g} {}³",
                           level_ ? fmt::format("Level {:.6g}", level) : "Each label", triangles,
                           area, unit, volume, unit)};
    mesh_ = std::make_shared<const Mesh>(std::move(mesh));
  }

  Mesh emit(const Cubes& cubes, Index vertex_count, Index triangle_count) const {
    const WorldMap map = WorldMap::of_grid(geometry_);
    EmitCubes rule{cubes,
                   {},
                   map.determinant() < 0,
                   reinterpret_cast<float*>(vertices_.data()),
                   level_ ? nullptr : reinterpret_cast<WideBits*>(labels_.data()),
                   reinterpret_cast<Bits*>(triangles_.data()),
                   vertices_.size()};
    for (int row = 0; row < 3; ++row) {
      std::ranges::reverse_copy(map.rows.at(row), rule.to_world[row]);
      rule.to_world[row][3] = map.offset.at(row);
    }
    Mesh mesh{std::vector<Mesh::Vertex>(vertex_count), std::vector<Mesh::Triangle>(triangle_count),
              std::vector<Index>(level_ ? 0 : vertex_count), geometry_.unit};
    const auto fetch = [&]<class T>(const List<T>& batch, std::vector<T>& all) {
      const Index count = std::min(std::ssize(all) - rule.first, rule.room);
      if (count > 0) device_.transfer(batch.data(), &all[rule.first], bytes_of<T> * count);
    };
    for (; rule.first < std::max(vertex_count, triangle_count); rule.first += rule.room) {
      for_each(device_, crossings_.size(), rule);
      fetch(vertices_, mesh.vertices);
      fetch(triangles_, mesh.triangles);
      fetch(labels_, mesh.labels);
    }
    return mesh;
  }

  Device& device_;
  Geometry geometry_;
  std::optional<Contour> level_;
  Index smoothing_;
  List<CubeCase> cases_;
  List<Crossings> crossings_;
  List<Bits> vertex_counts_;
  List<Bits> triangle_counts_;
  List<Bits> has_flawed_label_;
  PrefixSums sums_;
  List<Mesh::Vertex> vertices_;
  List<Mesh::Triangle> triangles_;
  List<Index> labels_;
  std::shared_ptr<const Mesh> mesh_;
  std::vector<std::string> report_;
};

struct MakeMesh {
  static constexpr auto name = "mesh";
  static constexpr auto summary =
      "Make a closed surface of triangles round a level, or round each label";
  static constexpr auto example = "surface.stl --level 3sigma";
  static Traits traits() { return {.family = Family::segmentation, .gives = ValueKind::mesh}; }

  std::optional<Contour> level;
  std::optional<Index> smooth;

  void parameters(auto& visit) {
    visit("level", level, "Enclose the values from this up",
          otherwise("each label").starting_at("1sigma"));
    visit("smooth", smooth, "Rounds of smoothing, which hardly change the volume",
          at_least(0).at_most(1000).otherwise("0 for a level, and 10 for labels"));
  }

  Footprint footprint(const Geometry& input) const {
    if (input.shape.t * input.shape.c > 1) {
      throw UsageError(
          "a mesh is of one channel at one time point, and the volume is {}. Choose them first, "
          "with select",
          to_string(input.shape));
    }
    return {.output = input,
            .memory = MeshRunner::memory_for(input),
            .uses_position = true,
            .keeps_range = true,
            .takes_any_input = true,
            .needs = [](const Part& part) { return std::vector<Need>{{0, part}}; },
            .needs_whole = true,
            .sweeps = true,
            .label_input = level ? std::nullopt : std::optional<std::size_t>(0)};
  }

  std::unique_ptr<Runner> prepare(Device& device, const Geometry& input, const Window&) const {
    return std::make_unique<MeshRunner>(device, input, level, smooth.value_or(level ? 0 : 10));
  }
};

}  // namespace

OperationType mesh_operation() { return declare<MakeMesh>(); }

}  // namespace voxmill::internal::ops
