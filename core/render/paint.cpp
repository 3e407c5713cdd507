#include "render/paint.hpp"

#include <algorithm>

#include "backend/loops.hpp"
#include "render/light_grid.hpp"
#include "render/tables.hpp"
#include "shaders/arrows.hpp"
#include "shaders/march.hpp"

namespace voxmill::internal::render {
namespace {

constexpr double stage_size = 300;

template <class Shader>
void shade(Device& device, const Band& band, const Shader& shader) {
  for_each(device, band.count(), EachPixel<Shader>{band, shader});
}

// A transfer between two float32 grids copies the bytes as they are.
template <class T>
std::vector<T> downloaded_words(Device& device, FieldOf<T> field) {
  std::vector<T> words(static_cast<std::size_t>(field.extent.count()));
  device.download(
      {reinterpret_cast<float*>(field.data), field.extent, field.row_stride, field.plane_stride},
      StridedView::dense(reinterpret_cast<std::byte*>(words.data()), DType::float32, field.extent));
  return words;
}

float line_width(const View& view) {
  return std::max(static_cast<float>(std::max(view.width, view.height)) / 450, 1.6F);
}

bool has_solids(const Contents& contents, const View& view) {
  bool has_labels = false;
  contents.for_each_channel([&](const auto&, const auto&, const ChannelLook& look) {
    has_labels |= look.visible && look.labels;
  });
  return view.is_lit() || (view.in_3d && (view.slices || has_labels)) ||
         GlyphRods::are_in(contents, view);
}

StageChannel::Form form_of(const ChannelLook& look, Projection projection) {
  using enum StageChannel::Form;
  if (!look.visible) return unseen;
  if (look.labels) return labels;
  if (projection == Projection::shaded) return cloud;
  return projection == Projection::surface ? surface : flat;
}

// Of the layer, and then of its detail.
void project_channel(Device& device, const Band& band, const Contents& contents,
                     const Contents::Part& part, std::size_t c, const View& view, Project rule) {
  const auto rays_in = [&](const Contents::Part& piece) {
    Rays rays = rays_of(view, contents.kept_by(view.clipping), contents.to_voxels(piece),
                        step_for(contents, piece, view));
    const Float3 sides = piece.layer->geometry.shape.extent();
    for (int axis = 0; axis < 3; ++axis) {
      rays.low[axis] = view.in_3d ? std::max(rays.low[axis], -0.5F) : -0.5F;
      rays.high[axis] = std::min(view.in_3d ? rays.high[axis] : INFINITY, sides[axis] - 0.5F);
    }
    return rays;
  };
  const ChannelLook& look = part.looks[c];
  if (look.labels && look.outlined) rule.laying.weight = 1;
  for (const auto& layer : {part.layer, part.detail}) {
    if (!layer) continue;
    rule.voxels = layer->channels.at(c).voxels();
    rule.rays = rays_in({layer});
    rule.laying.has_hole = part.detail && layer == part.layer;
    if (rule.laying.has_hole) rule.laying.hole = rays_in({part.detail});
    look.labels ? shade(device, band,
                        ProjectLabels{rule.voxels, rule.rays, rule.laying,
                                      look.outlined ? line_width(view) : 0})
                : shade(device, band, rule);
  }
}

// Each is as wide as its ball is in the slice, but never too small to see.
void draw_rings(Device& device, const Band& band, const Contents& contents, const View& view) {
  const Vec3 middle(0, static_cast<double>(view.height - 1) / 2,
                    static_cast<double>(view.width - 1) / 2);
  const double slice = length(view.basis.forward * contents.frame.voxel_size());
  const double half =
      std::max(view.projection == Projection::slice ? 0 : view.thickness, slice) / 2;
  for (const Points& points : contents.points) {
    const auto [places, radius] = contents.placed(points);
    std::vector<Float3> rings;
    for (const Vec3& place : places) {
      const Vec3 at = view.projected(place) * (1 / view.pixel) + middle;
      const double beyond = std::max(std::abs(view.depth_of(place)) - half, 0.0);
      const double size =
          std::clamp(std::sqrt(radius * radius - beyond * beyond) / view.pixel, 2.0, 2000.0);
      if (beyond < radius && std::abs(at.y - middle.y) < middle.y + size &&
          std::abs(at.x - middle.x) < middle.x + size)
        rings.emplace_back(Vec3(size, at.y, at.x));
    }
    const List<Float3> listed = listed_on(device, rings);
    for_each(device, listed.size(),
             DrawRings{band, listed.data(), unpacked(points.colour), line_width(view)});
    device.synchronize();
  }
}

void draw_flat_glyphs(Device& device, const Band& band, const Contents& contents,
                      const View& view) {
  const Contents::Part& field = *contents.vector_field();
  const Basis& basis = view.basis;
  const Affine from_pixels{{{}, basis.down * view.pixel, basis.right * view.pixel},
                           view.position_at(0.5, 0.5)};
  const double scale = 1 / field.looks.back().limits.value_or(Limits{}).high;
  const PlaneVectors vectors{vectors_of(*field.layer, contents.to_voxels(field).after(from_pixels)),
                             basis.right * scale, basis.down * scale};
  if (view.glyphs == Glyphs::arrows) {
    shade(device, band, Arrows{vectors, static_cast<float>(std::round(view.glyph_spacing))});
    return;
  }
  const double grain = std::max(view.glyph_spacing / 14, 1.0);
  const auto anchor = [&](Vec3 way) {
    return std::fmod(dot(from_pixels.offset, way) / (view.pixel * grain), 32768);
  };
  shade(device, band,
        Streaks{vectors, static_cast<float>(grain),
                Vec3(0, anchor(basis.down), anchor(basis.right))});
}

}  // namespace

// What follows from the contents, and from all of a view but its camera.
class Renderer::Stage {
 public:
  Stage(Device& device, const Contents& contents, const View& view)
      : device_(device),
        key_(key_of(contents, view)),
        tables_(device, contents),
        scene_(contents.bounds()),
        to_frame_(Affine::scaling(length(scene_.size()) / stage_size, scene_.middle())),
        bounds_{to_frame_.inverse().point(scene_.low), to_frame_.inverse().point(scene_.high)} {
    if (GlyphRods::are_in(contents, view))
      glyphs_.emplace(device, contents, view, to_frame_, bounds_);
  }

  bool suits(const Contents& contents, const View& view) const {
    return key_ == key_of(contents, view);
  }

  March march(const Contents& contents, const View& view) {
    const Obstruction scene = obstruction(contents, view, cells_for(view));
    const Basis& basis = view.basis;
    const Float3 key = unit(basis.right * -0.5 + basis.down * -0.62 + basis.forward * -0.66);
    March rule{.rays = scene.rays,
               .channels = scene.channels,
               .rods = scene.rods,
               .lights = {.key = key},
               .rays_per_pixel = view.rays,
               .lighting_interval = view.is_draft ? 0.1F : 0.04F};
    if (view.shadows) {
      auto& grid = light_.at(view.is_draft && !is_gpu(device_) ? 1 : 0);
      if (!grid) grid.emplace(device_, scene);
      rule.lights = grid->lights(key);
    }
    if (const auto& slices = view.slices) {
      rule.slice_point = to_frame_.inverse().point(slices->point);
      for (const Vec3& normal :
           {slices->normals.right, slices->normals.down, slices->normals.forward})
        rule.slice_normals[rule.slice_count++] = normal;
    }
    return rule;
  }

  void project(const Contents& contents, const View& view, const Band& band,
               bool over_solids) const {
    // Labels lie over all the rest.
    for (const bool labels : {false, true}) {
      int number = 0;
      for (const Contents::Part& part : contents.parts) {
        // Only its first channel dims what is beneath.
        bool dims = !part.blend.adds && !over_solids;
        for (std::size_t c = 0; c < part.looks.size(); ++c, ++number) {
          const ChannelLook& look = part.looks[c];
          if (!look.visible || look.labels.has_value() != labels || (labels && view.in_3d))
            continue;
          const auto weight = static_cast<float>(part.blend.opacity * look.labels.value_or(1));
          project_channel(device_, band, contents, part, c, view,
                          {.projection = view.projection,
                           .linear = view.linear,
                           .palette = tables_.palette(number),
                           .ends_at_depth = over_solids,
                           .laying = {std::exchange(dims, false) ? 1 - weight : 1, weight}});
        }
      }
    }
  }

  std::vector<Vec3> outline(const Contents& contents, const View& view) const {
    const Obstruction rule = obstruction(contents, view, 1 << 18);
    const Lattice& lattice = rule.lattice;
    const Buffer buffer = device_.allocate(lattice.cells);
    generate(device_, buffer.field(), rule);
    const std::vector<float> cells = downloaded_words(device_, buffer.field());
    // A faint haze or a speck of noise is no part of the object.
    const float least = 0.1F * std::ranges::max(cells);
    const auto is_matter = [&](float cell) { return cell > least; };
    std::vector<Vec3> points;
    for (Index row = 0; row < lattice.cells.rows(); ++row) {
      const auto own = std::span(cells).subspan(row * lattice.cells.x, lattice.cells.x);
      const Index first = std::ranges::find_if(own, is_matter) - own.begin();
      const Index past_last =
          own.rend() - std::ranges::find_if(own.rbegin(), own.rend(), is_matter);
      if (past_last == 0) continue;
      const Point start{row / lattice.cells.y, row % lattice.cells.y, first};
      const Bounds cubes{lattice.position_of(Float3(start) - Float3::all(0.5F)),
                         lattice.position_of(Float3(Point{start.z, start.y, past_last}) +
                                             Float3(0.5F, 0.5F, -0.5F))};
      for (const Vec3& corner : cubes.corners()) points.push_back(to_frame_.point(corner));
    }
    if (!points.empty()) return points;
    const auto corners = contents.kept_by(view.clipping).corners();
    return {corners.begin(), corners.end()};
  }

 private:
  struct Key {
    // A layer's address cannot be taken by another while it is watched.
    std::vector<std::weak_ptr<const Layer>> watched;
    std::vector<std::tuple<const Layer*, Looks, Blend, std::optional<std::size_t>>> parts;
    std::vector<Points> points;
    Geometry frame;
    View setting;

    friend bool operator==(const Key& a, const Key& b) {
      return a.parts == b.parts && a.points == b.points && a.frame == b.frame &&
             a.setting == b.setting;
    }
  };

  static Key key_of(const Contents& contents, const View& view) {
    Key key{.points = contents.points,
            .frame = contents.frame,
            .setting = {.projection = view.projection,
                        .clipping = view.clipping,
                        .glyphs = view.glyphs,
                        .in_3d = view.in_3d,
                        .glyphs_across = view.glyphs_across}};
    for (const Contents::Part& part : contents.parts) {
      key.watched.emplace_back(part.layer);
      key.parts.emplace_back(part.layer.get(), part.looks, part.blend, part.colouring);
    }
    return key;
  }

  Index cells_for(const View& view) const {
    return view.is_draft && !is_gpu(device_) ? 1 << 16 : 1 << 20;
  }

  Obstruction obstruction(const Contents& contents, const View& view, Index cells) const {
    Obstruction rule{.rods = glyphs_ ? glyphs_->rods() : Rods()};
    const std::vector<int> colourings = contents.colourings();
    std::vector<int> numbers;
    double step = INFINITY;
    int number = -1;
    contents.for_each_channel(
        [&](const Contents::Part& part, const Layer::Channel& channel, const ChannelLook& look) {
          if (std::ranges::count(colourings, ++number) == 0 && !look.visible) return;
          if (rule.channels.count == Channels3D::most)
            throw UsageError("at most {} channels can be shown in 3D. Hide some", Channels3D::most);
          const double level = look.level.value_or(0);
          numbers.push_back(number);
          if (look.visible) step = std::min(step, step_for(contents, part, view));
          rule.channels.all[rule.channels.count++] = {
              .voxels = channel.voxels(),
              .from_stage = placement_of(contents.to_voxels(part).after(to_frame_)),
              .form = form_of(look, view.projection),
              .palette = tables_.palette(number),
              .transfer = tables_.transfer(number),
              .material = look.material.value_or(Material()),
              .level = static_cast<float>(level),
              .sign = look.map == ColourMap::diverging && level < 0 ? -1.0F : 1.0F,
              .opacity = static_cast<float>(look.labels.value_or(1)),
              .coloured_by = colourings[number]};
        });
    for (StageChannel& channel : std::span(rule.channels.all, rule.channels.count)) {
      const auto found = std::ranges::find(numbers, channel.coloured_by);
      channel.coloured_by = found == numbers.end() ? -1 : static_cast<int>(found - numbers.begin());
    }
    rule.rays = rays_of(view, contents.kept_by(view.clipping), to_frame_.inverse(),
                        std::min(step, length(scene_.size()) / 200));
    // Even a single plane gets cells of a sensible size.
    const Vec3 size = bounds_.size() + Vec3::all(stage_size / 50);
    rule.lattice =
        lattice_over(bounds_, std::cbrt(size.z * size.y * size.x / static_cast<double>(cells)));
    return rule;
  }

  Device& device_;
  Key key_;
  LookTables tables_;
  Bounds scene_;
  Affine to_frame_;
  Bounds bounds_;
  std::optional<GlyphRods> glyphs_;
  // The second is for a CPU's drafts.
  std::array<std::optional<LightGrid>, 2> light_;
};

Renderer::Renderer(Device& device) : device_(device) {}
Renderer::~Renderer() = default;

Renderer::Stage& Renderer::stage_for(const Contents& contents, const View& view) {
  if (!stage_ || !stage_->suits(contents, view)) {
    stage_.reset();
    stage_ = std::make_unique<Stage>(device_, contents, view);
  }
  return *stage_;
}

void Renderer::prepare(const Contents& contents, const View& view) {
  Stage& stage = stage_for(contents, view);
  if (has_solids(contents, view)) stage.march(contents, view);
}

void Renderer::paint(const Contents& contents, const View& view, const Canvas& canvas,
                     Index first_row, Index rows) {
  Stage& stage = stage_for(contents, view);
  const Band band{canvas.colours, canvas.depths, first_row, rows};
  const bool solids = has_solids(contents, view);
  solids ? shade(device_, band, stage.march(contents, view)) : shade(device_, band, Clear{});
  if (view.is_lit() || view.projection == Projection::none) return;
  stage.project(contents, view, band, solids);
  if (!view.in_3d && view.glyphs != Glyphs::none && contents.vector_field() != nullptr)
    draw_flat_glyphs(device_, band, contents, view);
  if (!view.in_3d) draw_rings(device_, band, contents, view);
}

std::vector<Vec3> Renderer::outline_of_object(const Contents& contents, View view) {
  // A projection hides nothing, and its object is what would be shaded.
  if (!view.is_lit() && view.projection != Projection::none) view.projection = Projection::shaded;
  std::vector<Vec3> points = stage_for(contents, view).outline(contents, view);
  if (view.slices) std::ranges::copy(contents.bounds().corners(), std::back_inserter(points));
  return points;
}

std::vector<Rgba> download_colours(Device& device, const Canvas& canvas) {
  return downloaded_words(device, canvas.colours.field());
}

std::vector<float> download_depths(Device& device, const Canvas& canvas) {
  return downloaded_words(device, canvas.depths.field());
}

}  // namespace voxmill::internal::render
