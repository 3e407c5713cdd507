#include "render/paint.hpp"

#include <algorithm>

#include "backend/loops.hpp"
#include "shaders/arrows.hpp"
#include "shaders/shading.hpp"

namespace voxmill::internal::render {
namespace {

Float3 to_floats(Vec3 v) {
  return {static_cast<float>(v.z), static_cast<float>(v.y), static_cast<float>(v.x)};
}

Palette palette_of(const ChannelLook& look, bool shaded) {
  const Limits limits = look.limits.value_or(Limits{});
  Palette palette{static_cast<float>(limits.low),
                  static_cast<float>(std::min(1 / (limits.high - limits.low), 1e38)),
                  {}};
  // Opacity already hides the low levels of a shaded picture, whose surfaces should not be dark.
  const double floor = shaded && look.map != ColourMap::diverging ? 0.45 : 0;
  for (int i = 0; i < 256; ++i)
    palette.colours[i] = look.colour(std::lerp(floor, 1.0, i / 255.0), look.gamma);
  return palette;
}

// A band of rows of one picture.
class Band {
 public:
  Band(Device& device, const Layer& layer, const Geometry& frame, const View& view,
       FieldOf<Rgba> pixels, Index first_row)
      : device_(device),
        layer_(layer),
        view_(view),
        to_voxels_(frame_to_voxels(frame, layer.geometry)),
        pixels_(pixels),
        first_row_(first_row),
        frame_size_(length(size_of_frame(frame))) {
    const Vec3 forward = to_voxels_.direction(view.basis.forward);
    // Along an axis, samples fall on the voxels themselves.
    const bool along_axis = std::abs(forward[main_axis(forward)]) > 0.999999 * length(forward);
    // Any other view needs a few hundred samples across the volume, however few voxels that has.
    const double voxels = along_axis && view.projection != Projection::shaded
                              ? 1
                              : std::clamp(length(layer.geometry.shape.extent()) / 600, 0.3, 0.75);
    step_ = voxels / length(forward);
  }

  void project(const Layer::Channel& channel, const ChannelLook& look) const {
    march(channel,
          Project{pixels_, rays(), view_.projection, view_.linear, palette_of(look, false)});
  }

  void shade(const Layer::Channel& channel, const ChannelLook& look) const {
    Shade rule{pixels_, rays(), {}, palette_of(look, true), {}};
    const Vec3 voxel = layer_.geometry.voxel_size();
    const double reach = std::cbrt(voxel.z * voxel.y * voxel.x);
    int i = 0;
    for (const Vec3& direction : {view_.basis.right, view_.basis.down, view_.basis.forward})
      rule.probes[i++] = to_floats(to_voxels_.direction(direction * reach));
    // The curve gives the opacity of a fixed part of the volume, whatever its resolution.
    const double layers = step_ / (frame_size_ / 300);
    for (i = 0; i < Shade::opacity_steps + 2; ++i) {
      const float level = static_cast<float>(i) / Shade::opacity_steps;
      const float opacity = opacity_at(look.opacity, level);
      rule.opacity[i] = static_cast<float>(1 - std::pow(1.0 - opacity, layers));
    }
    march(channel, rule);
  }

  void draw_arrows(double longest) const {
    const Index cell = view_.arrow_spacing;
    const auto side = static_cast<double>(cell);
    const Extent plane(1, divide_up(view_.height, cell), divide_up(view_.width, cell));
    const Buffer vectors = device_.allocate({3, plane.y, plane.x});
    for (Index c = 0; c < 3; ++c) {
      probe(device_, layer_.channels.at(c), to_voxels_.point(view_.position_at(side / 2, side / 2)),
            {{}, per_pixel(view_.basis.down) * side, per_pixel(view_.basis.right) * side}, true,
            vectors.field().crop({{c, 0, 0}, plane}));
    }
    const auto in_pixels = [&](Vec3 direction) {
      const Float3 scaled = to_floats(direction * (side / longest));
      return Vector3{scaled.x, scaled.y, scaled.z};
    };
    generate(device_, pixels_,
             Arrows{pixels_, vectors, in_pixels(view_.basis.right), in_pixels(view_.basis.down),
                    cell, first_row_});
  }

 private:
  Vec3 per_pixel(Vec3 direction) const { return to_voxels_.direction(direction * view_.pixel); }

  Rays rays() const {
    const Vec3 sides = layer_.geometry.shape.extent();
    const double reach =
        view_.projection == Projection::slice ? 0 : view_.thickness / 2 / step_ + 1e-3;
    return {to_floats(to_voxels_.point(view_.position_at(0.5, 0.5))),
            to_floats(per_pixel(view_.basis.right)),
            to_floats(per_pixel(view_.basis.down)),
            to_floats(to_voxels_.direction(view_.basis.forward * step_)),
            to_floats(sides * view_.clip_low - Vec3::all(0.5)),
            to_floats(sides * view_.clip_high - Vec3::all(0.5)),
            static_cast<float>(std::min(reach, 1e7)),
            first_row_};
  }

  template <class Rule>
  void march(const Layer::Channel& channel, const Rule& rule) const {
    if (device_.info().kind == DeviceKind::cuda) {
      sample(device_, *channel.texture, pixels_, rule);
      return;
    }
    // The CPU's loop shares out work by the pixel, and would give one core a whole band of rays.
    parallel_for(pixels_.extent.y, 2, [&](Index begin, Index end) {
      const auto rows = pixels_.crop({{0, begin, 0}, {1, end - begin, pixels_.extent.x}});
      Rule part = rule;
      part.canvas = rows;
      part.rays.first_row += begin;
      sample(device_, *channel.texture, rows, part);
    });
  }

  Device& device_;
  const Layer& layer_;
  const View& view_;
  Affine to_voxels_;
  FieldOf<Rgba> pixels_;
  Index first_row_;
  double frame_size_;
  double step_;
};

}  // namespace

void paint(Device& device, const Layer& layer, const Geometry& frame, const View& view,
           const Looks& looks, const Canvas& canvas, Index first_row, Index rows) {
  const auto pixels = canvas.field().crop({{0, first_row, 0}, {1, rows, view.width}});
  generate(device, pixels, Clear{});
  const Band band(device, layer, frame, view, pixels, first_row);
  for (std::size_t c = 0; c < layer.channels.size(); ++c) {
    if (!looks.at(c).visible) continue;
    if (view.projection == Projection::shaded) {
      band.shade(layer.channels[c], looks[c]);
    } else {
      band.project(layer.channels[c], looks[c]);
    }
  }
  if (layer.geometry.vector_field && view.arrow_spacing > 0)
    band.draw_arrows(looks.back().limits.value_or(Limits{}).high);
}

std::vector<Rgba> download(Device& device, const Canvas& canvas) {
  // A transfer between two float32 grids copies the bytes as they are.
  const FieldOf<Rgba> field = canvas.field();
  std::vector<Rgba> pixels(static_cast<std::size_t>(field.extent.count()));
  device.download(
      {reinterpret_cast<float*>(field.data), field.extent, field.row_stride, field.plane_stride},
      StridedView::dense(reinterpret_cast<std::byte*>(pixels.data()), DType::float32,
                         field.extent));
  return pixels;
}

void probe(Device& device, const Layer::Channel& channel, Vec3 origin, const PerAxis<Vec3>& steps,
           bool linear, Field target) {
  sample(device, *channel.texture, target,
         Probe{to_floats(origin),
               {to_floats(steps.z), to_floats(steps.y), to_floats(steps.x)},
               channel.texture->extent(),
               linear});
}

}  // namespace voxmill::internal::render
