#include "figure/figure.hpp"

#include <algorithm>

#include "render/presets.hpp"

namespace voxmill::internal::figure {
namespace {

Subject settled(Subject subject, Device& device, const Moment& typical, const FigureFlags& flags) {
  const auto settle = [&](const Layer& layer, Looks& looks) {
    if (looks.size() != layer.channels.size())
      looks = default_looks(layer.geometry, layer.is_difference);
    looks = resolved(looks, histograms_of(device, layer), layer.geometry);
  };
  if (flags.before_after && !typical.before)
    throw UsageError("--before-after needs an input, and steps that change it");
  settle(*typical.after, subject.after);
  if (flags.before_after) settle(*typical.before, subject.before);
  for (std::size_t i = 0; i < subject.others.size(); ++i)
    settle(*typical.others.at(i), subject.others[i].looks);
  return subject;
}

}  // namespace

Figure::Figure(Device& device, Footage& footage, const Moment& typical, Subject subject,
               FigureFlags flags, Monitor& monitor)
    : device_(device),
      footage_(footage),
      monitor_(monitor),
      flags_(std::move(flags)),
      subject_(settled(std::move(subject), device, typical, flags_)),
      frame_(typical.frame),
      storyboard_(footage, subject_, typical, flags_),
      captions_(subject_, typical, flags_) {
  if (flags_.has_scale_bar() && subject_.panes.back().view.convergence > 0)
    monitor.notice("in perspective, the scale bar holds at the depth of the middle");
}

Picture Figure::draw(Index frame) {
  const std::vector<ChannelKey> bars = captions_.colour_bars();
  const bool has_glyphs = subject_.panes[0].view.glyphs != Glyphs::none;
  const Layout layout(subject_.panes, storyboard_.cells(), storyboard_.columns(), std::ssize(bars),
                      flags_, flags_.is_bare() && !flags_.moves() && !has_glyphs);
  const auto background = static_cast<std::size_t>(flags_.background.value_or(Background::black));
  Sheet sheet(layout.width(), layout.height(),
              std::array{black_ink, white_ink, Rgba{}}.at(background));
  // Black pictures would run into one another.
  if (!flags_.background) sheet.fill(layout.grid(), {48, 48, 48, 255});
  Annotator annotator(sheet, lettering_, layout.text_size());
  if (flags_.title) annotator.title(layout.title(), *flags_.title);
  for (Index i = 0; i < std::ssize(bars); ++i) annotator.colour_bar(layout.bar(i), bars[i]);
  for (Index cell = 0; cell < storyboard_.cells(); ++cell)
    draw_cell(sheet, layout, cell, storyboard_.shot(frame, cell));
  return sheet.picture();
}

void Figure::write(const std::filesystem::path& path, const WriteOptions& options) {
  if (!flags_.moves()) {
    write_png(path, draw(0), options);
    return;
  }
  const Index frames = storyboard_.frames();
  const auto count = static_cast<double>(frames);
  const auto movie = create_movie(
      {path, options, frames, flags_.fps.value_or(std::clamp(std::round(count / 4), 2.0, 24.0))});
  for (Index frame = 0; frame < frames; ++frame) {
    monitor_.progress("drawing", static_cast<double>(frame) / count);
    movie->add(draw(frame));
  }
  movie->finish();
}

void Figure::draw_cell(Sheet& sheet, const Layout& layout, Index cell, const Shot& shot) {
  Annotator annotator(sheet, lettering_, layout.text_size());
  const Moment moment = footage_.at(shot.time_point, shot.iteration);
  for (const Pane& pane : subject_.panes) {
    Contents contents = subject_.contents(moment, frame_, shot.is_before, shot.channel);
    for (Contents::Part& part : contents.parts) {
      const auto found = moment.details.find(part.layer.get());
      if (found != moment.details.end() && found->second.contains(pane.number))
        (pane.view.in_3d ? part.layer : part.detail) = found->second.at(pane.number);
    }
    const Area place = layout.place_of(cell, pane);
    const View view = view_of(pane, place, layout.scale(), shot);
    const Canvas canvas = painted(contents, view);
    if (!flags_.background) sheet.fill(place, black_ink);
    sheet.paste(place, download_colours(device_, canvas));
    if (flags_.outline && view.in_3d) {
      annotator.outline(place, view, contents.kept_by(view.clipping),
                        download_depths(device_, canvas));
    }
    const bool is_first = &pane == subject_.panes.data();
    if (is_first) captions_.write(annotator, place, shot);
    const bool has_own_scale = is_first || pane.view.pixel != subject_.panes[0].view.pixel;
    if (!flags_.has_scale_bar() || cell + 1 < storyboard_.cells() || !has_own_scale) continue;
    std::optional<double> length;
    if (const auto& given = flags_.scale_bar_length)
      length = given->in_voxels(frame_, "scale-bar-length").x * frame_.voxel_size().x;
    annotator.scale_bar(place, view, length, length_unit_of(frame_));
  }
}

View Figure::view_of(const Pane& pane, const Area& place, double scale, const Shot& shot) const {
  View view = pane.view;
  view.width = place.width;
  view.height = place.height;
  view.pixel /= scale;
  view.glyph_spacing = std::max(
      static_cast<double>(std::max(place.width, place.height)) / 2 / view.glyphs_across, 10.0);
  view.rays = static_cast<int>(flags_.rays.value_or(usual_rays(device_)));
  if (view.in_3d && flags_.turn) view.basis = subject_.orbit.basis(frame_, shot.turned);
  Vec3 position = subject_.position;
  for (int axis = 0; axis < 3; ++axis) {
    const std::optional<Index> slice = shot.slice[axis];
    if (!slice) continue;
    position[axis] = static_cast<double>(*slice) * frame_.voxel_size()[axis];
    if (!view.in_3d) view.centre = view.centre + view.basis.forward * view.depth_of(position);
    if (view.slices) view.slices->point = position;
    // With no slices to move, the near side is cut away.
    if (view.in_3d && !view.slices && !view.clipping.normal)
      view.clipping.normal = Vec3::along(axis) * (pane.view.basis.forward[axis] > 0 ? -1 : 1);
    view.clipping.point = position;
  }
  return view;
}

Canvas Figure::painted(const Contents& contents, const View& view) {
  Canvas canvas(device_, view);
  const Index band =
      std::max<Index>((is_gpu(device_) ? 1 << 23 : 1 << 18) / view.width / view.rays, 4) / 4 * 4;
  for (Index row = 0; row < view.height; row += band) {
    monitor_.throw_if_cancelled();
    if (!flags_.moves())
      monitor_.progress("drawing", static_cast<double>(row) / static_cast<double>(view.height));
    renderer_.paint(contents, view, canvas, row, std::min(band, view.height - row));
  }
  return canvas;
}

}  // namespace voxmill::internal::figure
