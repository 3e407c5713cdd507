#include "live/session/presentation.hpp"

#include <algorithm>

namespace voxmill::internal::live {
namespace {

// The length in one pixel at which all that is within reach fits. Slices on show share it.
double fitting_pixel(const Presentation& shown, int pane) {
  const Camera& camera = shown.camera;
  const auto room = [&](int of) {
    return Vec3(Point{1, shown.sizes.at(of).height, shown.sizes.at(of).width});
  };
  if (pane == pane_3d)
    return 2 * camera.radius_3d * (camera.perspective ? 1.04 : 1) /
           std::min(room(pane).x, room(pane).y);
  double pixel = 0;
  for (int other = 0; other < pane_3d; ++other) {
    if (other != pane && !shown.shows(other)) continue;
    const Basis basis = camera.untilted_basis(other);
    pixel = std::max({pixel, camera.reach.span(basis.right) / room(other).x,
                      camera.reach.span(basis.down) / room(other).y});
  }
  return 1.03 * pixel;
}

}  // namespace

View Presentation::view_of(int pane, bool has_vectors) const {
  View view{.width = sizes.at(pane).width,
            .height = sizes.at(pane).height,
            .pixel = fitting_pixel(*this, pane) / (pane == pane_3d ? camera.zoom_3d : camera.zoom),
            .basis = camera.basis(pane),
            .glyphs = has_vectors ? appearance.glyphs : Glyphs::none,
            .glyphs_across = static_cast<int>(appearance.glyphs_across)};
  if (pane == pane_3d) {
    using enum Projection;
    view.centre = camera.focus_3d;
    // The wheel brings the eye nearer.
    if (camera.perspective) view.convergence = convergence_for(camera.radius_3d / camera.zoom_3d);
    view.projection =
        std::array{max, shaded, surface, none}.at(static_cast<std::size_t>(appearance.rendering));
    // A maximum would wash out the slices or the glyphs.
    if (view.projection == max && (appearance.slices_in_3d || view.glyphs != Glyphs::none))
      view.projection = none;
    view.linear = view.in_3d = true;
    view.clipping = appearance.clipping;
    view.shadows = appearance.shadows;
    if (appearance.slices_in_3d) view.slices = {camera.crosshair, camera.basis(0)};
    return view;
  }
  const Vec3 forward = view.basis.forward;
  const Vec3 voxel = camera.frame.voxel_size();
  view.centre = camera.focus - forward * dot(camera.focus, forward) +
                forward * dot(camera.crosshair, forward);
  view.projection = appearance.slab;
  view.thickness = appearance.slab_voxels * std::min({voxel.z, voxel.y, voxel.x});
  view.linear = appearance.linear;
  view.glyph_spacing = 22 * 14.0 / view.glyphs_across;
  return view;
}

}  // namespace voxmill::internal::live
