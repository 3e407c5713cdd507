#include "figure/figure.hpp"
#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

std::vector<Parameter> export_options(const Viewer& viewer) {
  std::vector<Parameter> options = parameters_of<FigureFlags>();
  const auto movie = std::ranges::find(options, "turn", &Parameter::name);
  // The movie's own come first, where they are wanted.
  if (viewer.dialog == Dialog::export_movie) {
    std::ranges::rotate(options, movie);
  } else {
    options.erase(movie, options.end());
  }
  return options;
}

}  // namespace

void draw_export_options(Viewer& viewer) {
  if (!ImGui::BeginTable("export", 2,
                         ImGuiTableFlags_SizingStretchSame | ImGuiTableFlags_PadOuterX))
    return;
  for (const Parameter& option : export_options(viewer)) {
    ImGui::TableNextColumn();
    edit_parameter(option, viewer.export_flags);
  }
  ImGui::EndTable();
}

void export_figure(Viewer& viewer, const std::filesystem::path& path) {
  const PictureFormat format = picture_format_of(path);
  FigureFlags flags =
      configured<FigureFlags>(arguments_for(export_options(viewer), viewer.export_flags));
  const bool is_movie = viewer.dialog == Dialog::export_movie || format != PictureFormat::png;
  const Compare compare = viewer.comparison();
  flags.before_after |= compare == Compare::side_by_side || compare == Compare::wipe;

  const Camera& camera = viewer.camera;
  const Shown source = viewer.shown_source();
  Subject subject{.orbit = {camera.azimuth, camera.elevation, camera.patient},
                  .position = camera.crosshair,
                  .after = viewer.looks_of(source),
                  .before = viewer.looks_of(viewer.baseline()),
                  .name_before = viewer.name_of(viewer.baseline()),
                  .name_after = viewer.name_of(source)};
  if (viewer.gallery->readings[Shown::colouring])
    subject.others = {viewer.appearance.looks[Shown::colouring]};
  const bool has_grid = !viewer.layout.maximised;
  for (int pane = 0; pane < pane_count; ++pane) {
    const auto found = viewer.order.pictures.find(slot_of(viewer, pane, source));
    if (found == viewer.order.pictures.end()) continue;
    const View& view = found->second.view;
    subject.panes.push_back({view, static_cast<double>(view.width),
                             static_cast<double>(view.height), has_grid ? pane % 2 : 0,
                             has_grid ? pane / 2 : 0});
  }
  if (subject.panes.empty()) throw Error("no pane has a picture. Switch the 3D pane on");

  const View& last = subject.panes.back().view;
  if (is_movie) {
    flags = with_motion(
        flags, camera.frame,
        last.in_3d ? std::nullopt : std::optional(main_axis(subject.panes[0].view.basis.forward)));
  }
  check(flags, format);
  viewer.worker.export_figure({path, camera.frame, source, viewer.baseline(), subject, flags});
}

}  // namespace voxmill::internal::gui
