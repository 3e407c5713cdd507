#pragma once

#include <filesystem>

#include "backend/devices.hpp"
#include "gui/camera.hpp"
#include "gui/display/hidden_lines.hpp"
#include "gui/display/presenter.hpp"
#include "gui/display/window.hpp"
#include "live/worker.hpp"

namespace voxmill::internal::gui {

enum class Tool { crosshair, line, box, tilt, brush };
enum class Compare { after, before, wipe, side_by_side, difference, overlay };
enum class Rendering { max, shaded, surface, off };
enum class Tab { display, measure, info };
enum class Dialog {
  none,
  open,
  open_recipe,
  parameter,
  save,
  save_recipe,
  save_series,
  save_value,
  export_picture,
  export_movie,
  colouring,
  gallery,
  sweep,
  help,
  quit
};

// How the volume is shown.
struct Appearance {
  PerShown<Looks> looks;
  // What each of those was made for.
  PerShown<std::optional<Geometry>> looks_suit;
  int channel = 0;  // whose look is being edited
  Compare compare = Compare::after;
  float wipe = 0.5F;
  bool linear = false;
  bool show_crosshair = true;
  bool as_vectors = false;
  Glyphs glyphs = Glyphs::arrows;
  double glyphs_across = 14;
  Projection slab = Projection::slice;
  double slab_voxels = 9;  // the thickness, in the finest voxel's side
  Rendering rendering = Rendering::max;
  Clipping clipping;
  bool slices_in_3d = false;
  bool shadows = true;
  bool level_in_sigmas = false;
};

struct Layout {
  float left = 320;  // the sidebars, in design pixels
  float right = 290;
  std::optional<float> editor;  // its height; by default, that of its text
  bool sidebars = true;
  ImVec2 split{0.5F, 0.5F};
  std::optional<int> maximised;
  int active_pane = 0;
  Tab tab = Tab::display;
  Rect panes;
};

// The steps, with what they were before and after.
class History {
 public:
  Steps steps;

  // Makes the edits so far one thing to undo.
  void commit();
  bool can_undo() const { return !undone_to_.empty(); }
  bool can_redo() const { return !redone_to_.empty(); }
  void undo() { travel(undone_to_, redone_to_); }
  void redo() { travel(redone_to_, undone_to_); }

  Step& add(Step step) {
    step.id = ++last_id_;
    return steps.emplace_back(std::move(step));
  }
  Step* find(int id);
  // What other steps call it by. It is given an id if it has none.
  std::string link_to(Step& step);

 private:
  void travel(std::vector<Steps>& from, std::vector<Steps>& to);

  Steps committed_;
  std::vector<Steps> undone_to_;
  std::vector<Steps> redone_to_;
  int last_id_ = 0;
};

struct FileChoice {
  struct Entry {
    std::string name;
    bool is_folder;
  };

  std::filesystem::path folder;
  std::vector<Entry> entries;
  std::string name;
  std::string problem;
  std::filesystem::path confirmed;  // the file that the user has been asked about replacing
  bool focus_name = false;
  Arguments options;  // for reading or writing
  int step = 0;       // with the parameter that the file is for
  std::string parameter;
  std::shared_ptr<const Value> value;  // the table or transform to save
};

// The text of a rule or formula, as far as it has been typed.
struct Draft {
  int step = 0;
  std::string applied;
  std::string typed;
};

struct Brush {
  int field = 0;
  double radius = 4;
  double value = 1;
  // Where it last was, while it is down.
  std::optional<Vec3> last;
};

struct SweepChoice {
  int parameter = 0;
  std::string from;
  std::string to;
  std::string iterations;
  // Of the pictures that were asked for.
  std::vector<double> values;
};

// The order in which a step's table is listed.
struct Listing {
  std::shared_ptr<const Results> of;
  std::vector<std::size_t> rows;
  std::optional<std::size_t> chosen;
};

struct Toast {
  Message message;
  double expires;
};

struct ViewerOptions {
  DeviceChoice device;
  bool interop = true;
  bool remember_files = true;
  bool runs_rules_endlessly = true;
  WorkerOptions worker;
};

// The viewer's state, and the actions that more than one panel offers. Each frame the panels edit
// the state, from which one request goes to the worker and one order to the painter.
class Viewer {
 public:
  Viewer(Window& shown_in, const ViewerOptions& options);

  // Lays out one frame and renders it, ready to be presented.
  void draw();
  // Whether the frame just drawn shows all that was asked for.
  bool settled() const;
  // Whether these are pictures of the last order, finished or not.
  bool has_drafts(const Gallery& pictures) const { return pictures.order == order_serial_; }

  void open(const std::filesystem::path& path, const Arguments& read_flags = {});
  // Opens the file again, as --spacing would.
  void set_voxel_size(const std::string& spacing);
  void step_series(Index count);
  void open_demo();
  // Runs a rule, as --rule takes it, on the open volume or else `alone` on a grid of its own.
  void open_rule(const std::string& rule, bool alone, const std::optional<std::string>& size = {});
  void show(Dialog which);
  void add_step(const OperationType& type);
  void save_recipe(const std::filesystem::path& path);
  void copy_command();
  void ask_to_quit();
  void toggle_running();
  // One that has reached its count goes on without end.
  void run_step(int step);
  void toggle_pinned();
  void paint_to(Vec3 position);
  void toggle_maximised(int pane);
  void auto_contrast();
  void say(Message::Level level, std::string text);

  const Document* document() const { return snapshot->document.get(); }
  // The one whose look is edited, and whose values are shown first.
  Shown shown_source() const;
  // What the result is compared with: the pinned one, or else the input.
  Shown baseline() const { return snapshot->pinned ? Shown::pinned : Shown::input; }
  bool has_pinned() const { return snapshot->pinned && !snapshot->pinned_is_fixed; }
  bool has_baseline() const {
    return snapshot->pinned || document() == nullptr || !document()->is_blank();
  }
  std::string name_of(Shown source) const;
  // The selected step if it has a state to paint into, or else the first that has; null if none
  // has.
  const StepStatus* brushed_step() const;
  // As asked for, or `after` where that cannot be shown.
  Compare comparison() const;
  bool can_subtract() const;
  bool showing_demo() const;
  Looks& looks_of(Shown source);
  const StepStatus* status_of(int step) const;
  bool any_step_failed() const;
  // One worth saving: its steps work, or it is no fault of theirs that they do not.
  bool has_recipe() const;
  bool has_unsaved_work() const;
  std::string length_unit() const { return length_unit_of(camera.frame); }
  std::string length_text(double length) const { return number(length) + " " + length_unit(); }

  Window& window;
  std::string why_cpu;
  // Computing and painting have a queue each, on the same processor.
  std::unique_ptr<Device> device;
  std::unique_ptr<Device> painting_device;
  Painter painter;
  Worker worker;
  Presenter presenter;
  HiddenLines hidden_lines;

  std::shared_ptr<const Snapshot> snapshot;
  std::shared_ptr<const Gallery> gallery;
  Order order;

  Camera camera;
  Appearance appearance;
  Layout layout;
  Tool tool = Tool::crosshair;
  std::optional<Vec3> drag_start;
  History history;
  int selected_step = 0;
  Draft draft;
  Brush brush;
  SweepChoice sweep;
  std::map<ImGuiID, Listing> listings;
  bool preview = false;
  bool paced = false;
  Index time_point = 0;
  bool playing = false;

  Dialog dialog = Dialog::none;
  FileChoice choice;
  std::vector<Toast> toasts;
  std::vector<std::filesystem::path> recent_files;
  Arguments export_flags{{"scale-bar", "true"}};
  bool gpu_has_stopped = false;
  bool quit = false;

 private:
  void take_news();
  void look_for_lasting_failure();
  void adopt_document();
  void adopt_steps(const Steps& steps);
  void update_looks();
  void style_as_rule_says(bool afresh);
  void warn_if_steered(std::string_view what);
  void advance_time();
  void send_wishes();
  void remember(const std::filesystem::path& path);

  ViewerOptions options_;
  Arguments opening_flags_;
  Arguments read_flags_;
  Recipe saved_;
  std::optional<Box> preview_box_;
  Index order_serial_ = 0;
  Index first_scene_ = 0;  // of the open document
  double next_time_point_ = 0;
  std::string painter_error_;
  // The rule whose `show` was last looked at, and what that said.
  std::string styled_rule_;
  std::vector<std::string> style_;
  bool was_blank_ = false;
  bool has_shown_fixed_ = false;
};

}  // namespace voxmill::internal::gui
