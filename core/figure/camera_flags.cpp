#include <algorithm>

#include "figure/scene_flags.hpp"
#include "render/paint.hpp"

namespace voxmill::internal::figure {
namespace {

constexpr double usual_3d_size = 800;

Vec3 cut_normal(const std::string& text, const Basis& basis) {
  if (to_lower(trim(text)) == "front") return basis.forward * -1;
  const auto pieces = split(text, ',');
  Vec3 normal;
  for (int axis = 0; axis < 3 && pieces.size() == 3; ++axis)
    normal[axis] = parse_real(pieces[axis]).value_or(NAN);
  if (!std::isnormal(length(normal)))
    throw UsageError("--cut must be front, or a direction z,y,x such as 1,0,-1, not '{}'", text);
  return unit(normal);
}

View view_along(const Basis& basis, const Subject& subject, const Geometry& frame,
                const CameraFlags& flags) {
  const bool in_3d = flags.view == Arrangement::in_3d;
  View view{.centre = middle_of(frame),
            .basis = basis,
            .projection = flags.projection.value_or(Projection::slice),
            .linear = flags.interpolation ? flags.interpolation == Sampling::linear
                                          : in_3d || flags.vectors,
            .glyphs = flags.vectors.value_or(Glyphs::none),
            .in_3d = in_3d && flags.projection != Projection::slice,
            .glyphs_across = static_cast<int>(flags.vectors_across),
            .shadows = !flags.no_shadows};
  view.centre = flags.zoom != 1 && flags.position
                    ? subject.position
                    : view.centre + basis.forward * view.depth_of(subject.position);
  if (flags.thickness)
    view.thickness =
        static_cast<double>(*flags.thickness) * length(basis.forward * frame.voxel_size());
  if (flags.cut)
    view.clipping = {.normal = cut_normal(*flags.cut, basis), .point = subject.position};
  if (flags.slices) view.slices = {subject.position, slice_basis(frame, 0, false)};
  return view;
}

// A pixel to the finest voxel. XZ goes under XY, and YZ beside it.
std::vector<Pane> flat_panes(const Subject& subject, const Geometry& frame,
                             const CameraFlags& flags) {
  const bool are_all = flags.view == Arrangement::ortho;
  std::vector<Pane> panes;
  double pixel = INFINITY;
  for (int normal = 0; normal < 3; ++normal) {
    if (!are_all && flags.view != static_cast<Arrangement>(normal)) continue;
    const Basis basis = slice_basis(frame, normal, subject.orbit.patient);
    const Vec3 voxel = frame.voxel_size();
    pixel = std::min({pixel, voxel[main_axis(basis.right)], voxel[main_axis(basis.down)]});
    panes.push_back({.view = view_along(basis, subject, frame, flags),
                     .row = are_all && normal == 1 ? 1 : 0,
                     .column = are_all && normal == 2 ? 1 : 0});
  }
  for (Pane& pane : panes) {
    pane.view.pixel = pixel / flags.zoom;
    pane.width = span_along(frame, pane.view.basis.right) / pixel;
    pane.height = span_along(frame, pane.view.basis.down) / pixel;
  }
  return panes;
}

Bounds on_screen(const View& view, const std::vector<Vec3>& points) {
  Bounds seen;
  for (const Vec3& point : points) seen.include(view.projected(point));
  return seen;
}

// It holds all the points, from every side that a turn shows.
Pane pane_around(View view, const std::vector<Vec3>& points, const Subject& subject,
                 const Geometry& frame, const CameraFlags& camera, const FigureFlags& figure,
                 double margin) {
  const Vec3 asked = view.centre;
  const Ball ball = Ball::around(points);
  if (camera.perspective) view.convergence = convergence_for(ball.radius);
  if (figure.turn || camera.perspective) view.centre = ball.centre;
  for (int round = 0; round < 3 && !figure.turn; ++round) {
    const Vec3 middle = on_screen(view, points).middle();
    view.centre = view.centre + view.basis.right * middle.x + view.basis.down * middle.y;
  }
  Bounds all;
  constexpr int sides = 72;
  for (int i = 0; i <= (figure.turn ? sides : 0); ++i) {
    View turned = view;
    turned.basis =
        subject.orbit.basis(frame, std::clamp(figure.turn.value_or(0), -360.0, 360.0) * i / sides);
    const Bounds seen = on_screen(turned, points);
    for (const Vec3& corner : {seen.low, seen.high, seen.low * -1, seen.high * -1})
      all.include(corner);
  }
  const double longest = std::max(all.size().x, all.size().y);
  const Vec3 size = all.size() + Vec3::all(2 * margin * longest);
  const double pixel = std::max(size.x, size.y) / usual_3d_size;
  view.pixel = pixel / camera.zoom;
  if (camera.zoom != 1 && camera.position) view.centre = asked;
  return {view, size.x / pixel, size.y / pixel};
}

}  // namespace

CameraFlags completed(CameraFlags camera, const LookFlags& looks, const FigureFlags& figure) {
  const bool has_curves = looks.preset || looks.opacity_curve || looks.color_curve;
  const bool is_flat = camera.view && camera.view != Arrangement::in_3d;
  if (!camera.projection && looks.level) camera.projection = Projection::surface;
  if (!camera.projection && !is_flat && (has_curves || looks.color_by || camera.cut))
    camera.projection = Projection::shaded;
  const bool needs_3d =
      camera.perspective || camera.slices || camera.projection == Projection::none;
  if (needs_3d && is_flat)
    throw UsageError("--perspective, --slices and --projection none are for --view 3d");
  if (looks.level && camera.projection != Projection::surface)
    throw UsageError("--level is for --projection surface");
  if (!camera.view) {
    const std::optional<Course> axis = is_axis(figure.montage) ? figure.montage : figure.through;
    camera.view = axis && is_axis(axis) ? static_cast<Arrangement>(*axis) : Arrangement::xy;
    if (needs_3d || figure.turn || camera.projection == Projection::surface || has_curves ||
        looks.color_by || camera.cut)
      camera.view = Arrangement::in_3d;
  }
  if (!camera.projection && camera.view == Arrangement::in_3d) {
    const bool has_glyphs = camera.vectors.value_or(Glyphs::none) != Glyphs::none;
    camera.projection = camera.slices || has_glyphs ? Projection::none : Projection::max;
  }
  if (looks.color_by && camera.projection != Projection::surface &&
      camera.projection != Projection::shaded)
    throw UsageError("--color-by is for --projection surface or shaded");
  return camera;
}

void set_panes(Subject& subject, Device& device, const Moment& moment, const CameraFlags& camera,
               const FigureFlags& figure) {
  const Geometry& frame = moment.frame;
  const Point voxel = camera.position.value_or(frame.shape.extent().centre());
  for (int axis = 0; axis < 3; ++axis)
    require_below("position", voxel[axis], frame.shape.extent()[axis], frame.shape);
  if (camera.vectors.value_or(Glyphs::none) != Glyphs::none && !moment.after->geometry.vector_field)
    throw UsageError("--vectors needs three channels, for x, y and z, and the volume has {}",
                     frame.shape.c);
  subject.position = Vec3(voxel) * frame.voxel_size();
  subject.orbit = {
      camera.azimuth, camera.elevation,
      camera.orientation ? camera.orientation == Orientation::patient : is_anatomical(frame)};
  if (camera.view != Arrangement::in_3d) {
    subject.panes = flat_panes(subject, frame, camera);
    return;
  }
  const View view = view_along(subject.orbit.basis(frame), subject, frame, camera);
  const bool keeps_still =
      !figure.through && !figure.montage && !figure.outline && !figure.before_after;
  const Framing fit = camera.fit.value_or(
      (view.is_lit() || view.projection == Projection::none) && keeps_still ? Framing::object
                                                                            : Framing::box);
  const auto corners = bounds_of(frame).corners();
  std::vector<Vec3> points(corners.begin(), corners.end());
  if (fit == Framing::object)
    points = Renderer(device).outline_of_object(subject.contents(moment, frame), view);
  const bool has_margin = fit == Framing::object || figure.outline || !figure.is_bare();
  subject.panes = {
      pane_around(view, points, subject, frame, camera, figure, has_margin ? 0.04 : 0)};
}

}  // namespace voxmill::internal::figure
