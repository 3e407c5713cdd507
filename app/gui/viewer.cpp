#include "gui/viewer.hpp"

#include <imgui_internal.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "batch/flags/read_flags.hpp"
#include "batch/recipe_file.hpp"
#include "batch/shell.hpp"
#include "gui/panels/panels.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::gui {
namespace {

namespace fs = std::filesystem;

constexpr auto recent_heading = "voxmill recent files, version 1";
constexpr int magnitude_channel = 3;
constexpr double seconds_per_time_point = 0.125;

// Voxmill's own folder within one of the XDG base directories.
fs::path user_folder(const char* variable, const char* in_home) {
  const char* base = std::getenv(variable);
  if (base != nullptr && *base == '/') return fs::path(base) / "voxmill";
  const char* home = std::getenv("HOME");
  return fs::absolute(home != nullptr && *home != '\0' ? home : ".") / in_home / "voxmill";
}

fs::path demo_folder() { return user_folder("XDG_CACHE_HOME", ".cache") / "demo"; }
fs::path recent_list() { return user_folder("XDG_STATE_HOME", ".local/state") / "recent"; }

std::vector<fs::path> read_recent_files() {
  std::ifstream file(recent_list());
  std::vector<fs::path> paths;
  std::string line;
  if (!std::getline(file, line) || line != recent_heading) return paths;
  while (std::getline(file, line)) paths.emplace_back(line);
  return paths;
}

std::unique_ptr<Device> open_for_viewing(DeviceChoice choice, std::string& why_cpu) {
  struct Listener final : Monitor {
    std::string heard;
    void notice(std::string_view message) override { heard = message; }
  } listener;
  // A slider must not stall while kernels are compiled for a new size.
  const DeviceOptions options{.allocator = Allocator::pool};
  // Only the GPU that draws the window can share textures with it.
  if (const auto ordinal = choice.kind ? std::nullopt : gpu_of_display()) {
    try {
      return open_device({DeviceKind::cuda, *ordinal}, listener, options);
    } catch (const Error& error) {
      listener.heard = error.what();
    }
  }
  auto device = open_device(choice, listener, options);
  if (device->info().kind == DeviceKind::cpu) why_cpu = listener.heard;
  return device;
}

std::unique_ptr<Device> second_queue(const Device& first) {
  Monitor silent;
  return open_device({first.info().kind, first.info().ordinal}, silent,
                     {.allocator = Allocator::pool});
}

bool same_channels(const Geometry& a, const Geometry& b) {
  return a.shape.c == b.shape.c && a.vector_field == b.vector_field && a.labels == b.labels;
}

}  // namespace

void History::commit() {
  if (steps == committed_) return;
  undone_to_.push_back(std::exchange(committed_, steps));
  redone_to_.clear();
}

void History::travel(std::vector<Steps>& from, std::vector<Steps>& to) {
  commit();
  if (from.empty()) return;
  to.push_back(steps);
  steps = committed_ = from.back();
  from.pop_back();
}

Step* History::find(int id) {
  const auto found = std::ranges::find(steps, id, &Step::id);
  return found == steps.end() ? nullptr : &*found;
}

std::string History::link_to(Step& step) {
  for (int count = 1; step.label.empty(); ++count) {
    const std::string label =
        count == 1 ? step.operation : fmt::format("{}-{}", step.operation, count);
    if (std::ranges::count(steps, label, &Step::label) == 0) step.label = label;
  }
  return "@" + step.label;
}

Viewer::Viewer(Window& shown_in, const ViewerOptions& options)
    : window(shown_in),
      device(open_for_viewing(options.device, why_cpu)),
      painting_device(second_queue(*device)),
      painter(*painting_device, [this] { window.wake(); }),
      worker(*device, painter, options.worker, [this] { window.wake(); }),
      presenter(device->info(), options.interop),
      snapshot(worker.snapshot()),
      gallery(painter.gallery()),
      options_(options) {
  if (options.remember_files) recent_files = read_recent_files();
}

void Viewer::draw() {
  window.begin_frame();
  take_news();
  if (window.take_close_request()) ask_to_quit();
  advance_time();

  order = {.frame = camera.frame, .to_host = !presenter.uses_interop()};
  ImGuiErrorRecoveryState begun;
  ImGui::ErrorRecoveryStoreState(&begun);
  try {
    for (const std::string& path : window.take_dropped_files()) open(path);
    draw_workspace(*this);
  } catch (const std::exception& error) {
    ImGui::ErrorRecoveryTryToRecoverState(&begun);
    dialog = Dialog::none;
    say(Message::Level::error, error.what());
  }
  send_wishes();
  window.render();
}

bool Viewer::settled() const {
  return worker.settled(*snapshot) && gallery->scene == snapshot->scene && has_drafts(*gallery) &&
         (gallery->complete || order_serial_ == 0);
}

void Viewer::take_news() {
  // Before the snapshot, which then has the document that they are about.
  std::vector<Outcome> outcomes = worker.take_outcomes();
  const auto before = std::exchange(snapshot, worker.snapshot());
  if (snapshot->document != before->document) adopt_document();
  for (Outcome& outcome : outcomes) {
    if (outcome.message) say(outcome.message->level, std::move(outcome.message->text));
    if (outcome.steps) adopt_steps(*outcome.steps);
    if (outcome.saved) saved_ = *outcome.saved;
  }
  if (snapshot->idle != before->idle) window.redraw_in(0.02);
  gallery = painter.gallery();
  presenter.update(*gallery);
  if (std::exchange(painter_error_, gallery->error) != gallery->error && !gallery->error.empty())
    say(Message::Level::error, "cannot draw: " + gallery->error);
  if (any_step_failed()) look_for_lasting_failure();
  if (document() == nullptr) return;

  update_looks();
  for (const auto& [slot, painting] : gallery->paintings) {
    if (painting->object && camera.seeks_object && gallery->scene >= first_scene_)
      camera.frame_object(*painting->object);
  }
  // An alignment is first seen over its fixed volume.
  if (snapshot->pinned_is_fixed && !std::exchange(has_shown_fixed_, true))
    appearance.compare = Compare::overlay;
  if (snapshot->idle && !snapshot->pinned_is_fixed && !any_step_failed() &&
      std::exchange(has_shown_fixed_, false) && appearance.compare == Compare::overlay)
    appearance.compare = Compare::after;
  const bool follows_result =
      snapshot->result && !snapshot->previewed && shown_source() != Shown::input;
  if (document()->is_blank()) {
    const auto& grid = snapshot->result;
    if (grid && grid->shape.extent() != camera.frame.shape.extent()) camera = Camera(*grid);
    if (!grid) return;
  }
  camera.move_to(follows_result ? *snapshot->result : document()->volume.geometry());
}

void Viewer::adopt_document() {
  const Geometry& geometry = document()->volume.geometry();
  read_flags_ = opening_flags_;
  if (const auto series = document()->series) read_flags_["series"] = std::to_string(*series);
  camera = Camera(geometry);
  appearance = {.linear = is_anatomical(geometry)};
  first_scene_ = snapshot->scene;
  time_point = 0;
  playing = preview = false;
  styled_rule_.clear();
  style_.clear();
  // Steps that made their own volume would hide the file.
  if (std::exchange(was_blank_, document()->is_blank()) && !was_blank_) history.steps.clear();
  layout.maximised = geometry.shape.z == 1 && !was_blank_ ? std::optional(0) : std::nullopt;
  // A flat stack gives its large face more room.
  const Vec3 size = size_of_frame(geometry);
  const auto share = [&](double side) {
    return static_cast<float>(std::clamp(side / (side + size.z), 0.5, 0.64));
  };
  layout.split =
      is_anatomical(geometry) ? ImVec2(0.5F, 0.5F) : ImVec2(share(size.x), share(size.y));

  window.set_title(was_blank_ ? "Voxmill" : document()->path.filename().string() + " – Voxmill");
  window.redraw_until_settled();
  choice.folder.clear();
  if (!showing_demo() && !was_blank_) remember(document()->path);
}

void Viewer::adopt_steps(const Steps& steps) {
  history.steps.clear();
  for (const Step& step : steps) selected_step = history.add(step).id;
  saved_ = {steps.begin(), steps.end()};
}

void Viewer::update_looks() {
  bool afresh = false;
  // The gallery may still be of the file before.
  if (gallery->scene < first_scene_) return;
  for (const Shown source : all_sources) {
    const auto& readings = gallery->readings[source];
    std::optional<Geometry>& suited = appearance.looks_suit[source];
    if (!readings || (suited && same_channels(*suited, readings->geometry))) continue;
    suited = readings->geometry;
    appearance.looks[source] = default_looks(*suited, source == Shown::difference);
    if (source == Shown::colouring)
      appearance.looks[source] = {{.visible = false, .map = ColourMap::viridis}};
    if (suited->vector_field) appearance.channel = magnitude_channel;
    afresh = afresh || source == Shown::result;
  }
  style_as_rule_says(afresh);
}

Looks& Viewer::looks_of(Shown source) {
  // What is compared has the same colours wherever it can.
  const auto& result = snapshot->result;
  if (source == Shown::pinned && result && has_pinned() &&
      same_channels(*result, *snapshot->pinned))
    source = Shown::result;
  const bool shared =
      source == Shown::result && result && !document()->is_blank() &&
      same_channels(*result, as_vectors(document()->volume.geometry(), appearance.as_vectors));
  return appearance.looks[shared ? Shown::input : source];
}

void Viewer::advance_time() {
  if (!playing || document() == nullptr) return;
  const double now = ImGui::GetTime();
  if (now >= next_time_point_ && worker.settled(*snapshot) && gallery->scene == snapshot->scene) {
    time_point = (time_point + 1) % document()->volume.shape().t;
    next_time_point_ = now + seconds_per_time_point;
  }
  if (now < next_time_point_) window.redraw_in(next_time_point_ - now);
}

void Viewer::send_wishes() {
  const bool dragging = ImGui::IsAnyItemActive();
  if (!dragging) history.commit();
  if (document() == nullptr) return;
  const Geometry& geometry = document()->volume.geometry();
  // Steps on a reduced copy would not be the steps that are saved, so they get a box of the whole.
  if (document()->reduced() && !history.steps.empty()) {
    preview = true;
    if (!camera.box) {
      const Vec3 centre = camera.voxel_at(camera.crosshair);
      const Vec3 half = Vec3(geometry.shape.extent()) / document()->reduction * 0.25;
      camera.box = box_around(centre - half, centre + half, geometry.shape.extent());
    }
  }
  preview &= camera.box.has_value();
  if (!preview || !drag_start) preview_box_ = preview ? camera.box_in(geometry) : std::nullopt;
  worker.request({.steps = history.steps,
                  .time_point = time_point,
                  .preview = preview_box_,
                  .difference = appearance.compare == Compare::difference,
                  .as_vectors = appearance.as_vectors,
                  .paced = paced,
                  .inspected = selected_step});
  if (snapshot->idle && !worker.settled(*snapshot)) window.redraw_in(0.05);
  order.line = camera.line;
  order.box = layout.tab == Tab::measure && !drag_start ? camera.box_ends() : std::nullopt;
  order_serial_ = painter.order(order);
}

void Viewer::remember(const fs::path& path) {
  if (!options_.remember_files || path.string().find('\n') != std::string::npos) return;
  recent_files = read_recent_files();
  std::erase(recent_files, from_anywhere(path));
  recent_files.insert(recent_files.begin(), from_anywhere(path));
  recent_files.resize(std::min<std::size_t>(recent_files.size(), 10));
  std::string list = std::string(recent_heading) + '\n';
  for (const fs::path& file : recent_files) list += file.string() + '\n';
  try {
    fs::create_directories(recent_list().parent_path());
    write_text(recent_list(), list, {.overwrite = true});
  } catch (const std::exception&) {
    // A home folder that cannot be written to is no reason to bother the user at each file.
    options_.remember_files = false;
  }
}

void Viewer::open(const fs::path& path, const Arguments& read_flags) {
  if (path.extension() == ".rule") {
    open_rule(path, document() == nullptr || document()->is_blank());
    return;
  }
  if (path.extension() == ".toml") {
    worker.open_recipe(path);
    return;
  }
  const ReadOptions options = configured<ReadFlags>(read_flags).options();
  opening_flags_ = read_flags;
  toasts.clear();
  paced = false;
  worker.open(path.has_filename() ? path : path.parent_path(), options);
}

void Viewer::set_voxel_size(const std::string& spacing) {
  Arguments flags = read_flags_;
  flags["spacing"] = spacing;
  try {
    open(document()->path, flags);
  } catch (const Error&) {
    say(Message::Level::error,
        fmt::format("'{}' is not a voxel size. Give one length or z,y,x, such as 0.3,0.1,0.1um",
                    spacing));
  }
}

void Viewer::step_series(Index count) {
  Arguments flags = read_flags_;
  flags["series"] =
      std::to_string(modulo(document()->series.value_or(0) + count, document()->header.series));
  open(document()->path, flags);
}

void Viewer::open_demo() {
  opening_flags_.clear();
  paced = true;
  worker.open_demo(demo_folder());
}

bool Viewer::showing_demo() const { return document()->path.parent_path() == demo_folder(); }

void Viewer::show(Dialog which) {
  dialog = which;
  prepare_file_choice(*this);
  window.redraw_until_settled();
}

void Viewer::save_recipe(const fs::path& path) {
  if (snapshot->recipe.empty()) throw Error("no step is switched on, so there is no recipe");
  write_recipe(path, snapshot->recipe, {.overwrite = true});
  if (!snapshot->steered) saved_ = snapshot->recipe;
  say(Message::Level::notice, "Saved " + path.string());
  warn_if_steered("recipe");
}

void Viewer::copy_command() {
  Arguments flags = read_flags_;
  if (options_.worker.replace_nan)
    flags["replace-nan"] = fmt::format("{}", *options_.worker.replace_nan);
  // The command should work from any folder.
  const auto make_absolute = [](const Parameter& parameter, Argument& argument) {
    if (names_file(parameter, argument)) argument.text = from_anywhere(argument.text);
  };
  Recipe recipe = snapshot->recipe;
  for (RecipeStep& step : recipe) {
    for (const Parameter& parameter : operation_named(step.operation).parameters) {
      const auto found = step.arguments.find(parameter.name);
      if (found != step.arguments.end())
        for_each_listed(found->second, [&](Argument& one) { make_absolute(parameter, one); });
    }
    make_absolute(input_parameter(), step.input);
  }
  const std::string command =
      shell_command(recipe, document()->is_blank() ? "IN" : from_anywhere(document()->path),
                    result_name(*this), flags);
  ImGui::SetClipboardText(command.c_str());
  say(Message::Level::notice, "Copied: " + command);
  warn_if_steered("command");
}

void Viewer::ask_to_quit() {
  if (has_unsaved_work()) {
    show(Dialog::quit);
  } else {
    quit = true;
  }
}

void Viewer::toggle_maximised(int pane) {
  layout.maximised = layout.maximised == pane ? std::nullopt : std::optional(pane);
  layout.active_pane = pane;
}

void Viewer::auto_contrast() {
  for (ChannelLook& look : looks_of(shown_source())) look.limits.reset();
}

void Viewer::look_for_lasting_failure() {
  if (gpu_has_stopped) return;
  const auto failure = device->lasting_failure();
  if (!failure) return;
  gpu_has_stopped = true;
  const std::string text = fmt::format(
      "the GPU has stopped ({}), so this window can compute and draw no more. Keep your steps "
      "with Save recipe, then start Voxmill again. If it recurs, use --device cpu",
      *failure);
  toasts = {{{Message::Level::error, text}, INFINITY}};
  window.redraw_until_settled();
}

void Viewer::say(Message::Level level, std::string text) {
  if (level == Message::Level::error) look_for_lasting_failure();
  // Its further failures would only bury that message.
  if (gpu_has_stopped && text.find("the GPU failed") != std::string::npos) return;
  std::erase_if(toasts, [&](const Toast& toast) { return toast.message.text == text; });
  if (toasts.size() == 4) toasts.erase(toasts.begin());
  const double expires = level == Message::Level::notice ? ImGui::GetTime() + 5 : INFINITY;
  toasts.push_back({{level, std::move(text)}, expires});
  window.redraw_until_settled();
}

bool Viewer::can_subtract() const {
  if (!snapshot->result) return false;
  if (snapshot->pinned) return snapshot->pinned->shape == snapshot->result->shape;
  const Shape& whole = document()->volume.shape();
  return snapshot->result->shape ==
         (preview_box_ ? Shape::of(preview_box_->extent, whole.c, whole.t) : whole);
}

Compare Viewer::comparison() const {
  if (!has_baseline()) return Compare::after;
  if (!snapshot->result) return Compare::before;
  if (appearance.compare == Compare::overlay && !snapshot->pinned_is_fixed) return Compare::after;
  if (appearance.compare == Compare::difference && !can_subtract()) return Compare::after;
  return appearance.compare;
}

Shown Viewer::shown_source() const {
  if (comparison() == Compare::before) return baseline();
  return comparison() == Compare::difference ? Shown::difference : Shown::result;
}

std::string Viewer::name_of(Shown source) const {
  const auto index = static_cast<std::size_t>(source);
  if (snapshot->pinned_is_fixed)
    return std::array{"Input", "Moved", "Moved − fixed", "Fixed"}.at(index);
  if (snapshot->pinned) return std::array{"Input", "B", "B − A", "A"}.at(index);
  return std::array{"Before", "After", "After − before", ""}.at(index);
}

const StepStatus* Viewer::status_of(int step) const {
  const auto found = std::ranges::find(snapshot->steps, step, &StepStatus::id);
  return found == snapshot->steps.end() ? nullptr : &*found;
}

bool Viewer::any_step_failed() const {
  return std::ranges::count(snapshot->steps, StepStatus::State::failed, &StepStatus::state) > 0;
}

bool Viewer::has_recipe() const {
  return !snapshot->recipe.empty() && (gpu_has_stopped || !any_step_failed());
}

bool Viewer::has_unsaved_work() const {
  return snapshot->saving || (!snapshot->recipe.empty() && snapshot->recipe != saved_);
}

}  // namespace voxmill::internal::gui
