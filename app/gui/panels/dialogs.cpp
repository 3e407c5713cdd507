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
    case Dialog::colouring:
      return {"Choose a volume to colour by", "Choose"};
    case Dialog::save_series:
      return {"Save the recorded states as a time series", "Save", true};
    case Dialog::save_value:
      return {"Save it as it is shown", "Save", true};
    case Dialog::gallery:
      return {"New simulation"};
    case Dialog::sweep:
      return {"Sweep a parameter"};
    case Dialog::help:
      return {"Mouse and keys"};
    case Dialog::quit:
      return {"Quit without saving?"};
    default:
      return {"Open a volume"};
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
  const Recipe& recipe = viewer.snapshot->recipe;
  return recipe.empty() ? ValueKind::volume : operation_named(recipe.back().operation).gives;
}

void act_on(Viewer& viewer, const fs::path& path, bool replace) {
  FileChoice& choice = viewer.choice;
  if (viewer.dialog == Dialog::open || viewer.dialog == Dialog::open_recipe) {
    viewer.open(path, choice.options);
  } else if (viewer.dialog == Dialog::parameter) {
    if (Step* step = viewer.history.find(choice.step))
      (choice.parameter == input_parameter().name ? step->input
                                                  : step->arguments[choice.parameter]) =
          path.string();
  } else if (saves_volume(viewer.dialog)) {
    const SaveRequest request{
        path, configured<DTypeFlag>(choice.options).dtype, {.overwrite = replace}};
    const ValueKind kind = viewer.dialog == Dialog::save ? result_kind(viewer) : ValueKind::volume;
    check_value_name(path, kind);
    is_volume_file(path, kind) ? check_output(path, request.options)
                               : check_writable(path, request.options);
    viewer.dialog == Dialog::save ? viewer.worker.save(request)
                                  : viewer.worker.save_recording(viewer.selected_step, request);
  } else if (viewer.dialog == Dialog::save_value) {
    check_value_name(path, static_cast<ValueKind>(choice.value->index()));
    viewer.worker.save_value(choice.value, {path, {}, {.overwrite = replace}});
  } else if (viewer.dialog == Dialog::save_recipe) {
    viewer.save_recipe(path);
  } else if (viewer.dialog == Dialog::colouring) {
    viewer.worker.open_colouring(path);
  } else {
    check_writable(path, {.overwrite = true});
    export_figure(viewer, path);
  }
}

bool takes_folders(const Purpose& purpose) { return !purpose.writes && purpose.extension.empty(); }

// A folder is entered, unless it is a volume by its name or the button opens it as one.
void accept(Viewer& viewer, const Purpose& purpose, bool by_button) {
  const bool whole_folder = by_button && takes_folders(purpose);
  FileChoice& choice = viewer.choice;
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
  if (exports(viewer.dialog) && !path.has_extension()) path += usual_export(viewer.dialog);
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
  try {
    act_on(viewer, path, exists);
    viewer.dialog = Dialog::none;
  } catch (const std::exception& error) {
    choice.problem = error.what();
  }
}

void draw_listing(Viewer& viewer, const Purpose& purpose, float height) {
  FileChoice& choice = viewer.choice;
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
  if (saves_volume(viewer.dialog)) {
    for (const Parameter& parameter : parameters_of<DTypeFlag>())
      edit_parameter(parameter, viewer.choice.options);
    std::string extensions;
    for (const OutputFormat* format : output_formats())
      extensions += fmt::format(" {}", words_of(format->extensions).front());
    wrapped("The name's ending chooses the format:" + extensions);
  }
  if (exports(viewer.dialog)) draw_export_options(viewer);
  if (viewer.dialog != Dialog::open) return;
  if (ImGui::TextLink("Options for raw files, axes and voxel size")) ImGui::OpenPopup("options");
  mark("Options");
  ImGui::SetNextWindowPos(last_item().min, ImGuiCond_Always, {0, 1});
  ImGui::SetNextWindowSize(px(380, 0));
  if (!ImGui::BeginPopup("options")) return;
  for (const Parameter& parameter : parameters_of<ReadFlags>())
    edit_parameter(parameter, viewer.choice.options);
  ImGui::EndPopup();
}

void draw_file_choice(Viewer& viewer, const Purpose& purpose) {
  FileChoice& choice = viewer.choice;
  if (icon_button("Parent folder", Icon::up, "Go to the folder above"))
    enter(choice, choice.folder.parent_path(), purpose.extension);
  ImGui::SameLine();
  ImGui::SetNextItemWidth(-FLT_MIN);
  std::string folder = choice.folder;
  edit_text("Folder", folder, {});
  if (folder != choice.folder) enter(choice, folder, purpose.extension);
  draw_listing(
      viewer, purpose,
      std::min(px(300), (exports(viewer.dialog) ? 0.15F : 0.35F) * ImGui::GetIO().DisplaySize.y));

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
  ImGui::Dummy({0, ImGui::GetFrameHeight()});
  align_right(px(248));
  if (button("Cancel", {}, px(120, 0))) viewer.dialog = Dialog::none;
  ImGui::SameLine();
  const bool replaces =
      !choice.problem.empty() && choice.confirmed.stem() == typed_path(choice).stem();
  const char* verb = replaces ? "Replace" : purpose.verb;
  if (takes_folder) verb = "Open folder";
  const bool pressed = button(verb, takes_folder ? "As one volume: DICOM, slices or OME-Zarr" : "",
                              px(120, 0), true);
  if ((accepted || pressed) && viewer.dialog != Dialog::none) accept(viewer, purpose, pressed);
}

void draw_quit(Viewer& viewer) {
  wrapped(viewer.snapshot->task.empty()
              ? "The steps have changed since their result or their recipe was last saved."
              : viewer.snapshot->task + " is not finished.",
          colour::text);
  ImGui::Dummy(px(0, 4));
  const ImVec2 size((ImGui::GetContentRegionAvail().x - 2 * ImGui::GetStyle().ItemSpacing.x) / 3,
                    0);
  if (button("Quit anyway", {}, size)) viewer.quit = true;
  ImGui::SameLine();
  if (button("Cancel", {}, size)) viewer.dialog = Dialog::none;
  ImGui::SameLine();
  const bool is_steered = viewer.snapshot->steered;
  if (button(is_steered ? "Save the result…" : "Save the recipe…", {}, size, true))
    viewer.show(is_steered ? Dialog::save : Dialog::save_recipe);
}

}  // namespace

std::string result_name(const Viewer& viewer) {
  const Document& document = *viewer.document();
  std::string name = stem_of(document.path);
  const Recipe& recipe = viewer.snapshot->recipe;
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
  viewer.sweep = {};
  if (std::ranges::count(std::array{Dialog::help, Dialog::quit, Dialog::gallery, Dialog::sweep},
                         viewer.dialog) > 0)
    return;
  FileChoice& choice = viewer.choice;
  const Document* document = viewer.document();
  std::error_code unknown;
  if (choice.folder.empty()) {
    const bool beside = document != nullptr && !viewer.showing_demo() && !document->is_blank() &&
                        !is_url(document->path);
    choice.folder = beside ? fs::absolute(document->path).parent_path() : fs::current_path(unknown);
  }
  choice.name.clear();
  choice.confirmed.clear();
  choice.options.clear();
  choice.entries.clear();
  choice.focus_name = true;
  enter(choice, choice.folder, purpose_of(viewer.dialog).extension);
  if (document == nullptr) return;
  if (viewer.dialog == Dialog::save) {
    choice.name = result_name(viewer);
    if (viewer.snapshot->recipe.empty())
      choice.options["dtype"] = std::string(name_of(document->volume.dtype()));
  }
  if (viewer.dialog == Dialog::save_series) choice.name = stem_of(document->path) + "-series.tif";
  if (viewer.dialog == Dialog::save_value)
    choice.name =
        stem_of(document->path) + usual_extension(static_cast<ValueKind>(choice.value->index()));
  if (viewer.dialog == Dialog::save_recipe) choice.name = "recipe.toml";
  if (exports(viewer.dialog)) choice.name = stem_of(document->path) + usual_export(viewer.dialog);
}

void draw_dialog(Viewer& viewer) {
  if (viewer.dialog == Dialog::none) return;
  const Dialog shown = viewer.dialog;
  const Purpose purpose = purpose_of(shown);
  const ImVec2 screen = ImGui::GetIO().DisplaySize;
  if (!ImGui::IsPopupOpen("dialog")) ImGui::OpenPopup("dialog");
  ImGui::SetNextWindowPos(screen * 0.5F, ImGuiCond_Always, {0.5F, 0.5F});
  ImGui::SetNextWindowSize({std::min(px(shown == Dialog::quit ? 460 : 660), screen.x - px(20)), 0});
  ImGui::SetNextWindowSizeConstraints({}, screen - px(20, 20));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, px(18, 14));
  const bool open = ImGui::BeginPopupModal(
      "dialog", nullptr,
      ImGuiWindowFlags_NoTitleBar | ImGuiWindowFlags_NoResize | ImGuiWindowFlags_NoMove);
  ImGui::PopStyleVar();
  if (!open) return;
  bold(purpose.title, 20);
  align_right(ImGui::GetFrameHeight());
  const bool closed = icon_button("Close", Icon::close, "Close (Esc)");
  if (shown == Dialog::help) {
    draw_help();
  } else if (shown == Dialog::quit) {
    draw_quit(viewer);
  } else if (shown == Dialog::gallery) {
    draw_gallery(viewer);
  } else if (shown == Dialog::sweep) {
    draw_sweep(viewer);
  } else {
    draw_file_choice(viewer, purpose);
  }
  if (closed || ImGui::IsKeyPressed(ImGuiKey_Escape, false)) viewer.dialog = Dialog::none;
  if (viewer.dialog == Dialog::none) {
    if (shown == Dialog::sweep && !viewer.snapshot->saving) viewer.worker.cancel_task();
    ImGui::CloseCurrentPopup();
    viewer.window.redraw_until_settled();
  }
  ImGui::EndPopup();
}

}  // namespace voxmill::internal::gui
