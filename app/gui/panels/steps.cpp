#include <algorithm>

#include "gui/panels/panels.hpp"
#include "live/session/marks.hpp"

namespace voxmill::internal::gui {
namespace {

using State = StepStatus::State;

constexpr std::size_t always_shown = 4;

std::string duration_text(double seconds) {
  if (seconds < 0.01) return fmt::format("{:.1f} ms", 1000 * seconds);
  return seconds < 1 ? fmt::format("{:.0f} ms", 1000 * seconds) : fmt::format("{:.1f} s", seconds);
}

// A long list is cut down to its start, what is set, and what the step is asking for.
bool is_prominent(const OperationType& type, std::size_t index, const Step& step,
                  const StepStatus* status) {
  const Parameter& parameter = type.parameters[index];
  if (index < always_shown || type.parameters.size() <= always_shown + 2 ||
      parameter.terms.is_required || step.arguments.contains(parameter.name)) {
    return true;
  }
  return parameter.terms.is_prominent || (status != nullptr && status->parameter == parameter.name);
}

void draw_parameters(Viewer& viewer, const OperationType& type, Step& step,
                     const StepStatus* status) {
  ImGuiStorage& storage = *ImGui::GetStateStorage();
  const ImGuiID key = ImGui::GetID("all");
  const bool all = storage.GetBool(key);
  const bool is_first =
      step.id == viewer.session.layer().steps.front().id && step.input.text.empty();
  if (type.reads_input(step.arguments) && !is_first)
    edit_port_or_parameter(viewer, step, input_parameter());
  int lesser = 0;
  for (std::size_t i = 0; i < type.parameters.size(); ++i) {
    const Parameter& parameter = type.parameters[i];
    if (parameter.kind == ParameterKind::assignments) draw_sliders(step);
    // These have places of their own.
    if (parameter.kind == ParameterKind::assignments || parameter.spelt_out != nullptr ||
        parameter.name == "record-every" || (parameter.terms.is_step_count && step.endless))
      continue;
    const bool prominent = is_prominent(type, i, step, status);
    lesser += prominent ? 0 : 1;
    if (prominent || all) edit_port_or_parameter(viewer, step, type.parameters[i]);
  }
  const bool sweeps = can_sweep(step) && status != nullptr && status->state != State::failed;
  if (sweeps) {
    if (ImGui::TextLink("Sweep…")) show_dialog(viewer, Dialog::sweep);
    mark("Sweep");
    tooltip("Try several values of one number, and choose among their pictures");
  }
  if (lesser == 0) return;
  if (sweeps) ImGui::SameLine(0, px(16));
  if (ImGui::TextLink(all ? "Fewer settings###all"
                          : fmt::format("{} more settings###all", lesser).c_str()))
    storage.SetBool(key, !all);
  mark("More settings");
}

// What went wrong is shown even on a closed card.
void draw_notes(const OperationType& type, const StepStatus& status, bool all) {
  if (!status.error.empty()) wrapped(in_window_terms(status.error, type), colour::warning);
  for (const Message& note : status.notes) {
    const bool warns = note.level != Message::Level::notice;
    if (all || warns)
      wrapped(in_window_terms(note.text, type), warns ? colour::warning : colour::muted);
  }
}

// "sigma 2 · boundary wrap", as a closed card has it.
std::string settings_of(const Work& work, const OperationType& type, const Step& step) {
  std::string words;
  const auto add = [&](const Parameter& parameter, std::string text) {
    if (text.empty() || text.find('\n') != std::string::npos) return;
    if (const WorkLayer* layer = work.linked_by(text)) text = layer->name;
    if (names_file(parameter, text)) text = std::filesystem::path(text).filename();
    words +=
        (words.empty() ? "" : "  ·  ") + parameter.name +
        (parameter.kind == ParameterKind::flag && text == "true" ? ""
                                                                 : " " + fitted(text, px(200)));
  };
  if (is_painting(step)) return words;
  add(input_parameter(), step.input.text);
  for (const Parameter& parameter : type.parameters) {
    if (step.arguments.contains(parameter.name))
      add(parameter, step.arguments.at(parameter.name).text);
  }
  return words;
}

void draw_body(Viewer& viewer, const OperationType& type, Step& step) {
  const StepStatus* status = viewer.session.snapshot().status_of(step.id);
  const bool open = viewer.session.selected_step == step.id;
  if (open)
    is_painting(step) ? edit_label_brush(viewer, step)
                      : draw_parameters(viewer, type, step, status);
  if (const std::string settings = open ? "" : settings_of(viewer.session.history.work, type, step);
      !settings.empty()) {
    wrapped(settings);
    mark("Settings " + settings);
  }
  if (status == nullptr) return;
  const bool shows_more = open && status->state != State::failed;
  if (shows_more && type.step_count() != nullptr &&
      (status->iteration_limit != 1 || type.carries_on || status->state == State::paused)) {
    ImGui::Separator();
    draw_transport(viewer, type, step, *status);
  }
  draw_notes(type, *status, open);
  if (status->results && (open || type.gives != ValueKind::volume))
    draw_results(viewer, type, status->results);
  if (shows_more && status->kernel) {
    ImGui::Separator();
    draw_kernel_report(viewer, *status->kernel);
  }
}

std::string summary_of(const StepStatus* status) {
  if (status == nullptr) return "off";
  if (status->compiling) return "compiling";
  if (status->state == State::done) return duration_text(status->seconds);
  return std::array{"waiting", "running", "paused", "", "stopped"}.at(
      static_cast<int>(status->state));
}

enum class Change { none, up, down, remove };

Change draw_title(Viewer& viewer, const OperationType& type, std::size_t index) {
  Step& step = viewer.session.layer().steps[index];
  const StepStatus* status = viewer.session.snapshot().status_of(step.id);
  const bool selected = viewer.session.selected_step == step.id;
  const float side = ImGui::GetFrameHeight();
  const auto named = [&](const char* what) { return fmt::format("{} {}", what, index); };

  checkbox(named("##Enable").c_str(), step.enabled, "Switch this step on or off");
  ImGui::SameLine(0, px(8));
  const ImVec2 corner(ImGui::GetCursorScreenPos().x, last_item().min.y);
  const float room = std::max(ImGui::GetContentRegionAvail().x - 3 * side, 1.0F);
  ImGui::SetCursorScreenPos(corner);
  if (ImGui::InvisibleButton("title", {room, side}))
    viewer.session.selected_step = selected ? 0 : step.id;
  mark(named("Step"));
  tooltip(type.summary);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  const ImVec2 baseline = corner + ImVec2(0, ImGui::GetStyle().FramePadding.y);
  ImGui::PushFont(bold_font(), 0);
  const std::string title = fitted(title_of(type.name), room);
  const float title_width = ImGui::CalcTextSize(title.c_str()).x + px(8);
  list.AddText(baseline, step.enabled ? colour::text : colour::muted, title.c_str());
  ImGui::PopFont();
  const std::string summary =
      (step.label.empty() ? "" : "@" + step.label + "  ") + summary_of(status);
  if (title_width + ImGui::CalcTextSize(summary.c_str()).x < room) {
    const bool failed = status != nullptr && status->state == State::failed;
    list.AddText(baseline + ImVec2(title_width, 0), failed ? colour::warning : colour::muted,
                 summary.c_str());
  }

  Change change = Change::none;
  const auto offer = [&](const char* name, Icon icon, Change what, const char* help, bool enabled) {
    ImGui::SameLine(0, 0);
    if (icon_button(named(name).c_str(), icon, help, enabled)) change = what;
  };
  offer("Up", Icon::up, Change::up, "Do this step earlier", index > 0);
  offer("Down", Icon::down, Change::down, "Do this step later",
        index + 1 < viewer.session.layer().steps.size());
  offer("Remove", Icon::close, Change::remove, "Remove this step", true);
  return change;
}

Change draw_card(Viewer& viewer, std::size_t index) {
  Step& step = viewer.session.layer().steps[index];
  const OperationType& type = operation_named(step.operation);
  ImGui::PushID(step.id);
  ImGui::PushStyleColor(ImGuiCol_ChildBg, colour::card);
  ImGui::PushStyleVar(ImGuiStyleVar_ChildRounding, px(6));
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, px(9, 6));
  const bool visible = ImGui::BeginChild(
      "card", {}, ImGuiChildFlags_AutoResizeY | ImGuiChildFlags_AlwaysUseWindowPadding,
      ImGuiWindowFlags_NoScrollbar | ImGuiWindowFlags_NoScrollWithMouse);
  ImGui::PopStyleVar(2);
  ImGui::PopStyleColor();
  Change change = Change::none;
  if (visible) {
    change = draw_title(viewer, type, index);
    draw_body(viewer, type, step);
    // A card takes the height of its contents a frame late.
    ImGuiStorage& storage = *ImGui::GetStateStorage();
    if (std::exchange(*storage.GetFloatRef(0), ImGui::GetCursorPosY()) != ImGui::GetCursorPosY())
      viewer.screen.window.redraw_until_settled();
  }
  ImGui::EndChild();
  ImGui::PopID();
  return change;
}

void draw_footer(Viewer& viewer) {
  Session& session = viewer.session;
  ImGui::BeginDisabled(session.document().is_blank());
  if (checkbox("Preview on the box", session.presentation.preview,
               "Run the steps only on the box that the Box tool draws, whose faces then count as "
               "edges. Saving always uses the whole volume.") &&
      session.previewed_mark() == nullptr) {
    const Camera& camera = viewer.camera();
    const Extent extent = camera.frame.shape.extent();
    const Vec3 half = Vec3(extent) * Vec3(0.5, 0.2, 0.2);
    const Vec3 centre = camera.voxel_at(camera.crosshair);
    const Box around = box_around(centre - half, centre + half, extent).value_or(Box{{}, extent});
    add_mark(session, Mark::Kind::box,
             corners_of(box_about(centre, Index{1} << 25, around, camera.frame.voxel_size()),
                        camera.frame));
  }
  ImGui::EndDisabled();
  ImGui::BeginDisabled(viewer.session.snapshot().recipe.empty() ||
                       viewer.session.snapshot().any_step_failed());
  const ImVec2 size((ImGui::GetContentRegionAvail().x - ImGui::GetStyle().ItemSpacing.x) / 2, 0);
  if (button("Save result", "Write the whole volume after these steps (Ctrl+S)", size))
    show_dialog(viewer, Dialog::save);
  ImGui::EndDisabled();
  ImGui::SameLine();
  ImGui::BeginDisabled(!has_recipe(viewer));
  if (button("Save recipe", "Keep the steps for 'voxmill run' (Ctrl+Shift+S)", size))
    show_dialog(viewer, Dialog::save_recipe);
  ImGui::EndDisabled();
}

}  // namespace

std::string in_window_terms(std::string message, const OperationType& type) {
  std::vector<std::string> names(type.parameters.size());
  std::ranges::transform(type.parameters, names.begin(), &Parameter::name);
  std::ranges::sort(names, std::greater{}, &std::string::size);
  for (const std::string& name : names) {
    for (auto at = message.find("--" + name); at != std::string::npos;
         at = message.find("--" + name))
      message.replace(at, name.size() + 2, title_of(name));
  }
  const auto reword = [&](std::string_view from, std::string_view to) {
    if (const auto at = message.find(from); at != std::string::npos)
      message.replace(at, from.size(), to);
  };
  reword(" FILE", " (a file)");
  reword("with --spacing", "in the Info tab");
  reword(" Z,Y,X,", " as z,y,x,");
  message[0] = static_cast<char>(std::toupper(message[0]));
  return message;
}

void draw_steps(Viewer& viewer) {
  Steps& steps = viewer.session.layer().steps;
  ImGui::AlignTextToFramePadding();
  bold("Steps");
  draw_add_menu(viewer);
  if (steps.empty()) {
    ImGui::Dummy(px(0, 4));
    wrapped(
        "Add a step to deconvolve, convolve or filter this volume. The result follows every "
        "change, and the file is left as it is.");
    return;
  }
  for (const StepStatus& status : viewer.session.snapshot().steps) {
    if (!status.error.empty() && std::ranges::count(steps, status.id, &Step::id) == 0 &&
        viewer.session.snapshot().idle)
      wrapped("A step of a layer that these use has stopped: " + status.error, colour::warning);
  }
  // A scroll bar makes the cards narrower and so shorter. It stays until they are much shorter, or
  // it would come and go for ever.
  const bool scrolls = ImGui::GetStateStorage()->GetBool(ImGui::GetID("scrolls"));
  ImGui::BeginChild("cards", {0, -2 * ImGui::GetFrameHeightWithSpacing()}, 0,
                    scrolls ? ImGuiWindowFlags_AlwaysVerticalScrollbar : 0);
  Change change = Change::none;
  std::size_t changed = 0;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (const Change wanted = draw_card(viewer, i); wanted != Change::none) {
      change = wanted;
      changed = i;
    }
  }
  const bool will_scroll =
      ImGui::GetCursorPosY() > ImGui::GetWindowHeight() - (scrolls ? px(40) : 0);
  ImGui::EndChild();
  ImGui::GetStateStorage()->SetBool(ImGui::GetID("scrolls"), will_scroll);
  if (change == Change::up) std::swap(steps[changed], steps[changed - 1]);
  if (change == Change::down) std::swap(steps[changed], steps[changed + 1]);
  if (change == Change::remove) steps.erase(steps.begin() + static_cast<Index>(changed));
  draw_footer(viewer);
}

}  // namespace voxmill::internal::gui
