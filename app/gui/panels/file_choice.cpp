#include <imgui.h>
#include <imgui_stdlib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/text.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "gui/panels/panels.hpp"
#include "io/format.hpp"
#include "io/formats/list.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"
#include "io/value_files.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::gui {
namespace {

namespace fs = std::filesystem;

struct Purpose {
  const char* title;
  const char* verb = "Open";
  bool writes = false;
  std::string_view extension{};  // the only one that is listed
};

Purpose purpose_of(Dialog dialog) {
  switch (dialog) {
    case Dialog::open_recipe:
      return {"Open a recipe", "Open", false, ".toml"};
    case Dialog::parameter:
      return {"Choose a file for the step", "Choose"};
    case Dialog::save:
      return {"Save the result", "Save", true};
    case Dialog::save_recipe:
      return {"Save the recipe", "Save", true, ".toml"};
    case Dialog::export_picture:
      return {"Export a picture of the panes: .png", "Export", true};
    case Dialog::export_movie:
      return {"Record a movie of the panes: .mp4, .gif or numbered .png", "Record", true};
    case Dialog::add_layer:
      return {"Add a volume, or a table of points, as a layer", "Add"};
    case Dialog::swap_file:
      return {"Choose another file for this layer and its steps", "Choose"};
    case Dialog::locate:
      return {"", "Choose"};
    case Dialog::save_work:
      return {"Save the layers, steps, looks and measurements", "Save", true, work_extension};
    case Dialog::save_marks:
      return {"Export the measurements: .csv or .json", "Export", true};
    case Dialog::save_series:
      return {"Save the recorded states as a time series", "Save", true};
    case Dialog::save_value:
      return {"Save it as it is shown", "Save", true};
    default:
      return {"Open a volume, or saved work"};
  }
}

bool saves_volume(Dialog dialog) { return dialog == Dialog::save || dialog == Dialog::save_series; }

bool exports(Dialog dialog) {
  return dialog == Dialog::export_picture || dialog == Dialog::export_movie;
}
std::string usual_export(Dialog dialog) { return dialog == Dialog::export_movie ? ".mp4" : ".png"; }

std::string stem_of(const fs::path& path) {
  if (path.empty()) return "simulation";
  fs::path stem = path.extension() == ".gz" ? path.stem().stem() : path.stem();
  return stem.extension() == ".ome" ? stem.stem() : stem;
}

void enter(FileChoice& choice, const fs::path& folder, std::string_view extension) {
  std::error_code failure;
  fs::directory_iterator entry(folder, failure);
  if (failure) {
    choice.problem = fmt::format("Cannot list '{}': {}", folder.string(), failure.message());
    return;
  }
  choice.folder = fs::weakly_canonical(folder, failure);
  choice.problem.clear();
  choice.entries.clear();
  for (; !failure && entry != fs::directory_iterator(); entry.increment(failure)) {
    std::error_code unknown;
    const bool is_folder = entry->is_directory(unknown);
    const std::string name = entry->path().filename();
    if (!name.starts_with('.') && (is_folder || to_lower(name).ends_with(extension)))
      choice.entries.push_back({name, is_folder});
  }
  std::ranges::sort(choice.entries, [](const auto& a, const auto& b) {
    if (a.is_folder != b.is_folder) return a.is_folder;
    return strverscmp(to_lower(a.name).c_str(), to_lower(b.name).c_str()) < 0;
  });
}

fs::path typed_path(const FileChoice& choice) {
  if (is_url(choice.name)) return choice.name;
  const char* home = std::getenv("HOME");
  if (choice.name.starts_with("~/") && home != nullptr)
    return fs::path(home) / choice.name.substr(2);
  return choice.folder / choice.name;
}

bool is_zarr(const fs::path& path) { return !matching_extension(path, ".zarr .n5").empty(); }

ValueKind result_kind(const Viewer& viewer) {
  const Recipe& recipe = viewer.session.snapshot().recipe;
  return recipe.empty() ? ValueKind::volume : operation_named(recipe.back().operation).gives;
}

// A copy keeps the file's, and so do labels that were only painted, if it holds them.
std::optional<DType> suggested_type(const Session& session) {
  const Recipe& recipe = session.snapshot().recipe;
  const DType own = session.document().header.dtype();
  if (recipe.empty()) return own;
  const Readings* result = session.gallery().readings_of({session.layer().id, Shown::result});
  if (result == nullptr || !std::ranges::all_of(recipe, is_painting)) return std::nullopt;
  const double highest = result->summaries[0].max;
  if (size_of(own) == Bytes(1) && highest >= 1 << 7 && highest < 1 << 15)
    return highest < 1 << 8 ? DType::uint8 : DType::uint16;
  return highest < 1 << 15 || size_of(own) > Bytes(2) ? std::optional(own) : std::nullopt;
}

bool reads_volume(Dialog dialog) { return dialog >= Dialog::open && dialog <= Dialog::swap_file; }

void use_file(Viewer& viewer, Dialog dialog, const fs::path& path) {
  const FileChoice& choice = viewer.dialogs.choice;
  Session& session = viewer.session;
  if (dialog == Dialog::open || dialog == Dialog::open_recipe)
    open_files(viewer, {path}, choice.options);
  if (dialog == Dialog::add_layer) add_files(viewer, {path}, choice.options);
  if (dialog == Dialog::swap_file) {
    configured<ReadFlags>(choice.options).options();
    if (is_point_table(path)) throw Error("a table of points is a layer of its own. Add it as one");
    WorkLayer& layer = session.layer();
    std::tie(layer.path, layer.reading, layer.name) =
        std::tuple(without_slash(path), choice.options, "");
  }
  if (dialog == Dialog::locate) {
    viewer.dialogs.search.saved.relocate(viewer.dialogs.search.missing, without_slash(path));
    search_on(viewer);
  }
  if (Step* step = dialog == Dialog::parameter ? session.layer().find_step(choice.step) : nullptr)
    set_argument(*step, choice.parameter, path.string());
}

void write_file(Viewer& viewer, Dialog dialog, const fs::path& path, bool replace) {
  const FileChoice& choice = viewer.dialogs.choice;
  Session& session = viewer.session;
  SaveRequest request{
      .path = path, .options = {.overwrite = replace}, .others = session.other_files()};
  if (saves_volume(dialog)) {
    request.dtype = configured<DTypeFlag>(choice.options).dtype;
    const ValueKind kind = dialog == Dialog::save ? result_kind(viewer) : ValueKind::volume;
    check_value_name(path, kind);
    is_volume_file(path, kind) ? check_output(path, request.options)
                               : check_writable(path, request.options);
    dialog == Dialog::save ? session.worker().save(request)
                           : session.worker().save_recording(session.selected_step, request);
  } else if (dialog == Dialog::save_value) {
    check_value_name(path, static_cast<ValueKind>(choice.value->index()));
    session.worker().save_value(choice.value, request);
  } else if (dialog == Dialog::save_marks) {
    save_marks(viewer, path, replace);
  } else if (dialog == Dialog::save_recipe) {
    save_recipe(viewer, path);
  } else if (dialog == Dialog::save_work) {
    save_work(viewer, path);
    if (const auto then = std::exchange(viewer.dialogs.then, nullptr)) ask_before(viewer, then);
  } else {
    check_writable(path, {.overwrite = true});
    export_panes(viewer, path, dialog == Dialog::export_movie);
  }
}

bool takes_folders(const Purpose& purpose) { return !purpose.writes && purpose.extension.empty(); }

// A folder is entered, unless it is a volume by its name or the button opens it as one.
void accept(Viewer& viewer, const Purpose& purpose, bool by_button) {
  const bool whole_folder = by_button && takes_folders(purpose);
  FileChoice& choice = viewer.dialogs.choice;
  fs::path path = typed_path(choice);
  std::error_code unknown;
  choice.focus_name = true;
  if (fs::is_directory(path, unknown) && !is_zarr(path) && !whole_folder) {
    enter(choice, path, purpose.extension);
    choice.name.clear();
    return;
  }
  if (purpose.writes && !to_lower(path.string()).ends_with(purpose.extension))
    path += purpose.extension;
  if (exports(viewer.dialogs.open) && !path.has_extension())
    path += usual_export(viewer.dialogs.open);
  if (viewer.dialogs.open == Dialog::save_marks && !path.has_extension()) path += ".csv";
  const bool exists = fs::exists(path, unknown);
  if (!purpose.writes && !exists && !is_url(path)) {
    choice.problem = fmt::format("There is no '{}'.", path.string());
    return;
  }
  // Only the button replaces a file, since a held Enter key would answer its own question.
  if (purpose.writes && exists && (std::exchange(choice.confirmed, path) != path || !by_button)) {
    choice.problem = fmt::format("'{}' exists already. Replace it?", path.filename().string());
    return;
  }
  // What is done may lead to another dialog.
  const Dialog dialog = std::exchange(viewer.dialogs.open, Dialog::none);
  try {
    purpose.writes ? write_file(viewer, dialog, path, exists) : use_file(viewer, dialog, path);
  } catch (const std::exception& error) {
    viewer.dialogs.open = dialog;
    choice.problem = error.what();
  }
}

void draw_listing(Viewer& viewer, const Purpose& purpose, float height) {
  FileChoice& choice = viewer.dialogs.choice;
  std::optional<FileChoice::Entry> activated;
  ImGui::PushStyleColor(ImGuiCol_ChildBg, colour::panel);
  ImGui::BeginChild(choice.folder.c_str(), {0, height}, ImGuiChildFlags_AlwaysUseWindowPadding);
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(choice.entries.size()));
  while (clipper.Step()) {
    for (int i = clipper.DisplayStart; i < clipper.DisplayEnd; ++i) {
      const FileChoice::Entry& entry = choice.entries[i];
      if (list_item(
              entry.name, entry.name == choice.name, px(24),
              ImGuiSelectableFlags_AllowDoubleClick | ImGuiSelectableFlags_NoAutoClosePopups)) {
        if (!entry.is_folder || !purpose.writes) choice.name = entry.name;
        if (ImGui::IsMouseDoubleClicked(ImGuiMouseButton_Left)) activated = entry;
      }
      draw_icon(entry.is_folder ? Icon::folder : Icon::file,
                {last_item().min.x + px(12), last_item().centre().y},
                entry.is_folder ? colour::accent : colour::muted);
    }
  }
  ImGui::EndChild();
  ImGui::PopStyleColor();
  if (!activated) return;
  if (activated->is_folder && purpose.writes) {
    enter(choice, choice.folder / activated->name, purpose.extension);
  } else {
    accept(viewer, purpose, false);
  }
}

void draw_options(Viewer& viewer) {
  if (saves_volume(viewer.dialogs.open)) {
    for (const Parameter& parameter : parameters_of<DTypeFlag>())
      edit_parameter(parameter, viewer.dialogs.choice.options);
    std::string extensions;
    for (const OutputFormat* format : output_formats())
      extensions += fmt::format(" {}", words_of(format->extensions).front());
    wrapped("The name's ending chooses the format:" + extensions);
  }
  if (exports(viewer.dialogs.open)) draw_export_options(viewer);
  if (!reads_volume(viewer.dialogs.open)) return;
  if (ImGui::TextLink("Options for raw files, axes and voxel size")) ImGui::OpenPopup("options");
  mark("Options");
  ImGui::SetNextWindowPos(last_item().min, ImGuiCond_Always, {0, 1});
  ImGui::SetNextWindowSize(px(380, 0));
  if (!ImGui::BeginPopup("options")) return;
  for (const Parameter& parameter : parameters_of<ReadFlags>())
    edit_parameter(parameter, viewer.dialogs.choice.options);
  ImGui::EndPopup();
}

}  // namespace

void draw_file_choice(Viewer& viewer) {
  const Purpose purpose = purpose_of(viewer.dialogs.open);
  if (viewer.dialogs.open == Dialog::locate)
    wrapped("It was at " + viewer.dialogs.search.missing.string());
  FileChoice& choice = viewer.dialogs.choice;
  if (icon_button("Parent folder", Icon::up, "Go to the folder above"))
    enter(choice, choice.folder.parent_path(), purpose.extension);
  ImGui::SameLine();
  ImGui::SetNextItemWidth(-FLT_MIN);
  std::string folder = choice.folder;
  edit_text("Folder", folder, {});
  if (folder != choice.folder) enter(choice, folder, purpose.extension);
  draw_listing(viewer, purpose,
               std::min(px(300), (exports(viewer.dialogs.open) ? 0.15F : 0.35F) *
                                     ImGui::GetIO().DisplaySize.y));

  label("Name");
  if (std::exchange(choice.focus_name, false)) ImGui::SetKeyboardFocusHere();
  bool accepted =
      ImGui::InputText("##name", &choice.name,
                       ImGuiInputTextFlags_EnterReturnsTrue | ImGuiInputTextFlags_AutoSelectAll);
  mark("Name");
  if (ImGui::IsItemEdited()) choice.problem.clear();
  draw_options(viewer);
  if (!choice.problem.empty()) wrapped(choice.problem, colour::warning);

  std::error_code unknown;
  const bool names_folder = fs::is_directory(typed_path(choice), unknown);
  const bool takes_folder = names_folder && takes_folders(purpose);
  if (viewer.dialogs.open != Dialog::locate) {
    ImGui::Dummy({0, ImGui::GetFrameHeight()});
  } else if (button("Go on without it", "It stays in the work, and shows nothing")) {
    viewer.dialogs.open = Dialog::none;
    viewer.dialogs.search.given_up.push_back(viewer.dialogs.search.missing);
    search_on(viewer);
  }
  align_right(px(248));
  if (button("Cancel", {}, px(120, 0))) viewer.dialogs.open = Dialog::none;
  ImGui::SameLine();
  const bool replaces =
      !choice.problem.empty() && choice.confirmed.stem() == typed_path(choice).stem();
  const char* verb = replaces ? "Replace" : purpose.verb;
  if (takes_folder) verb = "Open folder";
  const bool pressed = button(verb, takes_folder ? "As one volume: DICOM, slices or OME-Zarr" : "",
                              px(120, 0), true);
  if ((accepted || pressed) && viewer.dialogs.open != Dialog::none)
    accept(viewer, purpose, pressed);
}

std::string title_of_file_choice(const Viewer& viewer) {
  if (viewer.dialogs.open != Dialog::locate) return purpose_of(viewer.dialogs.open).title;
  return fmt::format("Where is {} now?", viewer.dialogs.search.missing.filename().string());
}

std::string result_name(const Viewer& viewer) {
  const Document& document = viewer.session.document();
  std::string name = stem_of(document.path);
  const Recipe& recipe = viewer.session.snapshot().recipe;
  name += "-" + (recipe.empty() ? "copy" : recipe.back().operation);
  if (const ValueKind kind = result_kind(viewer); kind != ValueKind::volume)
    return name + usual_extension(kind);
  // The input's own format if we write it, and otherwise one that keeps all of the geometry.
  for (const OutputFormat* format : output_formats()) {
    const std::string_view extension = matching_extension(document.path, format->extensions);
    if (!extension.empty()) return name + std::string(extension);
  }
  if (document.header.geometry.acquisition != Acquisition{}) return name + ".ome.tif";
  return name + (document.header.format.find("tiff") != std::string::npos ? ".tif" : ".nrrd");
}

void prepare_file_choice(Viewer& viewer) {
  const Dialog dialog = viewer.dialogs.open;
  const Session& session = viewer.session;
  FileChoice& choice = viewer.dialogs.choice;
  const fs::path beside =
      dialog == Dialog::locate ? viewer.dialogs.search.file : title_path(session);
  std::error_code unknown;
  if (choice.folder.empty() || dialog == Dialog::locate) {
    const bool is_of_use =
        !beside.empty() && beside.parent_path() != demo_folder() && !is_url(beside);
    choice.folder = is_of_use ? fs::absolute(beside).parent_path() : fs::current_path(unknown);
  }
  choice.name.clear();
  choice.confirmed.clear();
  choice.options.clear();
  choice.entries.clear();
  choice.focus_name = true;
  enter(choice, choice.folder, purpose_of(dialog).extension);
  if (!session.has_volume()) return;
  const std::string stem = stem_of(session.document().path);
  if (dialog == Dialog::save) {
    choice.name = result_name(viewer);
    if (const auto dtype = suggested_type(session))
      choice.options["dtype"] = std::string(name_of(*dtype));
  }
  if (dialog == Dialog::save_series) choice.name = stem + "-series.tif";
  if (dialog == Dialog::save_value)
    choice.name = stem + usual_extension(static_cast<ValueKind>(choice.value->index()));
  if (dialog == Dialog::save_recipe) choice.name = "recipe.toml";
  if (dialog == Dialog::save_work) choice.name = stem_of(beside) + std::string(work_extension);
  if (dialog == Dialog::save_marks) choice.name = stem + "-measurements.csv";
  if (exports(dialog)) choice.name = stem + usual_export(dialog);
}

}  // namespace voxmill::internal::gui
