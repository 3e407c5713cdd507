#pragma once

#include <span>

#include "render/space.hpp"
#include "shaders/projection.hpp"

namespace voxmill::internal::render {

// How a vector field's directions are drawn. On a slice, streamlines are streaks.
enum class Glyphs { none, arrows, streamlines };
inline std::vector<std::string> choice_names(Glyphs) { return {"none", "arrows", "streamlines"}; }

// The part of a scene that is drawn.
struct Clipping {
  // As fractions of its sides.
  Vec3 low = Vec3::all(0);
  Vec3 high = Vec3::all(1);
  // What lies beyond a plane through `point`, the way that `normal` points, is left out.
  std::optional<Vec3> normal;
  Vec3 point;

  friend bool operator==(const Clipping&, const Clipping&) = default;
};

// Three planes through a point.
struct Slices {
  Vec3 point;
  Basis normals;

  friend bool operator==(const Slices&, const Slices&) = default;
};

// One picture of a scene. Lengths are in the unit of the frame.
struct View {
  Index width = 1;
  Index height = 1;
  double pixel = 1;  // at the depth of the centre
  Vec3 centre;
  Basis basis;
  // One over the distance from the eye to the centre; 0 for parallel rays.
  double convergence = 0;
  Projection projection = Projection::slice;
  double thickness = INFINITY;  // of what is projected, around the centre
  bool linear = false;
  Clipping clipping{};
  Glyphs glyphs = Glyphs::none;
  double glyph_spacing = 22;  // in pixels, on a slice

  // Labels and glyphs are then solid.
  bool in_3d = false;
  int glyphs_across = 14;
  std::optional<Slices> slices{};
  bool shadows = true;
  int rays = 1;  // for each pixel
  // Longer steps, and on a CPU coarser shadows.
  bool is_draft = false;

  bool is_lit() const {
    return projection == Projection::shaded || projection == Projection::surface;
  }
  // (0, 0) is the top left corner of the picture, not the middle of that pixel.
  Vec3 position_at(double column, double row) const {
    return centre + basis.right * ((column - static_cast<double>(width) / 2) * pixel) +
           basis.down * ((row - static_cast<double>(height) / 2) * pixel);
  }
  double depth_of(Vec3 position) const { return dot(position - centre, basis.forward); }
  // Its y and x are lengths from the centre in the picture's plane. Its z grows with depth, and is
  // such that straight lines stay straight.
  Vec3 projected(Vec3 position) const {
    const Vec3 offset = position - centre;
    const Vec3 own(dot(offset, basis.forward), dot(offset, basis.down), dot(offset, basis.right));
    return own * (1 / (1 + own.z * convergence));
  }
  friend bool operator==(const View&, const View&) = default;
};

// For a camera that takes in about 30 degrees of something this large.
inline double convergence_for(double radius) { return 0.27 / radius; }

// A ball around some points, of which there is at least one.
struct Ball {
  Vec3 centre;
  double radius = 1;

  static Ball around(std::span<const Vec3> points);
  friend bool operator==(const Ball&, const Ball&) = default;
};

// The part of a segment that lies before the eye.
std::optional<std::pair<Vec3, Vec3>> part_in_front(const View& view, Vec3 from, Vec3 to);

}  // namespace voxmill::internal::render
