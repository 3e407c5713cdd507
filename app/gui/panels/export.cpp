#include "gui/panels/panels.hpp"
#include "live/session/work_figure.hpp"

namespace voxmill::internal::gui {
namespace {

std::vector<Parameter> export_options(bool is_movie) {
  std::vector<Parameter> options = parameters_of<FigureFlags>();
  const auto movie = std::ranges::find(options, "turn", &Parameter::name);
  // The movie's own come first, where they are wanted.
  if (is_movie) {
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
  for (const Parameter& option : export_options(viewer.dialogs.open == Dialog::export_movie)) {
    ImGui::TableNextColumn();
    edit_parameter(option, viewer.dialogs.export_flags);
  }
  ImGui::EndTable();
}

void export_panes(Viewer& viewer, const std::filesystem::path& path, bool is_movie) {
  const auto flags =
      configured<FigureFlags>(arguments_for(export_options(is_movie), viewer.dialogs.export_flags));
  export_figure(viewer.session, path, flags, is_movie);
}

}  // namespace voxmill::internal::gui
