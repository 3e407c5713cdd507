#include "batch/recipe_file.hpp"
#include "batch/shell.hpp"
#include "gui/panels/panels.hpp"
#include "io/names.hpp"
#include "io/value_files.hpp"
#include "live/session/marks.hpp"

namespace voxmill::internal::gui {
namespace {

void warn_if_steered(Viewer& viewer, std::string_view what) {
  if (!viewer.session.snapshot().steered) return;
  viewer.say(Message::Level::warning,
             fmt::format("this run was steered, and the {} has only its last settings, so it will "
                         "not give what is shown. Save the result to keep that",
                         what));
}

const Recipe& standalone_recipe(const Session& session) {
  if (session.snapshot().recipe.empty())
    throw Error("no step is switched on, so there is no recipe");
  for (const auto& [path, flags] : own_steps(session.history.work, session.layer()).reading) {
    if (flags.size() > flags.count("labels"))
      throw Error(
          "the steps use '{}' with options for reading, which a recipe cannot give. Save that "
          "layer's result and use that, or save the work",
          path);
  }
  return session.snapshot().recipe;
}

}  // namespace

bool has_recipe(const Viewer& viewer) {
  const Snapshot& snapshot = viewer.session.snapshot();
  return !snapshot.recipe.empty() && (viewer.toasts.gpu_has_stopped || !snapshot.any_step_failed());
}

void save_recipe(Viewer& viewer, const std::filesystem::path& path) {
  write_recipe(path, standalone_recipe(viewer.session), {.overwrite = true});
  if (!viewer.session.snapshot().steered) viewer.session.note_recipe_saved();
  viewer.say(Message::Level::notice, "Saved " + path.string());
  warn_if_steered(viewer, "recipe");
}

void save_work(Viewer& viewer, const std::filesystem::path& path) {
  viewer.session.save(path);
  viewer.recent.add(path);
  viewer.screen.window.set_title(path.filename().string() + " – Voxmill");
  viewer.say(Message::Level::notice, "Saved " + path.string());
  warn_if_steered(viewer, "saved work");
}

void save_marks(Viewer& viewer, const std::filesystem::path& path, bool replace) {
  Session& session = viewer.session;
  const Comparison comparison(session);
  const auto channel = static_cast<std::size_t>(viewer.appearance().channel);
  Table table = table_of(session.history.work.marks, viewer.camera().frame,
                         session.gallery().readings_of(comparison.first), channel);
  const std::string layer = session.history.work.find_layer(comparison.first.layer)->name;
  for (const auto& [name, cell] : Row{{"layer", layer},
                                      {"channel", static_cast<Index>(channel)},
                                      {"time_point", session.presentation.time_point}})
    table.columns.push_back(Column::filled(name, cell, table.size()));
  check_value_name(path, ValueKind::table);
  session.worker().save_value(
      std::make_shared<Value>(table),
      {.path = path, .options = {.overwrite = replace}, .others = session.other_files()});
  session.note_marks_saved();
}

void copy_command(Viewer& viewer) {
  const Document& document = viewer.session.document();
  Arguments flags = document.reading;
  if (const auto value = viewer.options().worker.replace_nan)
    flags["replace-nan"] = fmt::format("{}", *value);
  // The command should work from any folder.
  Recipe recipe = standalone_recipe(viewer.session);
  for (RecipeStep& step : recipe) {
    for_each_port(step, [](Argument& port) {
      if (!looks_like_link(port.text)) port.text = from_anywhere(port.text);
    });
  }
  const std::string command =
      shell_command(recipe, document.is_blank() ? "IN" : from_anywhere(document.path),
                    result_name(viewer), flags);
  ImGui::SetClipboardText(command.c_str());
  viewer.say(Message::Level::notice, "Copied: " + command);
  warn_if_steered(viewer, "command");
}

}  // namespace voxmill::internal::gui
