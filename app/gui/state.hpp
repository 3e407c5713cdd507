#pragma once

#include "gui/widgets.hpp"
#include "live/session/work_file.hpp"

// What the window remembers besides the work. None of it is saved or undone.

namespace voxmill::internal::gui {

enum class Tab { display, measure, info };

struct Layout {
  float left = 320;  // the sidebars, in design pixels
  float right = 290;
  std::optional<float> editor;  // its height; by default, that of its text
  bool sidebars = true;
  ImVec2 split{0.5F, 0.5F};
  int active_pane = 0;
  Tab tab = Tab::display;
  int selected_points =
      0;  // a layer of points, whose settings stand in place of the active layer's
};

enum class Tool { crosshair, line, angle, box, tilt, brush };

// A tool, from when the button goes down until it comes up.
struct Drag {
  Vec3 start;
  int mark = 0;           // that it shapes, once there is one
  std::size_t place = 1;  // of that mark
  bool keeps_depth = false;
  std::optional<Vec3> last{};  // where the brush was
};

struct Brush {
  double radius = 4;  // in voxels
  double value = 1;
  bool is_ball = false;  // for labels; otherwise it keeps to the slice
};

// The text of a rule or formula, as far as it has been typed.
struct Draft {
  int step = 0;
  std::string applied;
  std::string typed;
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

// What a kernel last was under each of its tabs and shapes.
using KernelTexts = std::map<std::string, std::string>;

struct Tools {
  Tool tool = Tool::crosshair;
  std::optional<Drag> drag;
  Brush brush;
  Draft draft;
  SweepChoice sweep;
  std::map<ImGuiID, Listing> listings;
  std::map<ImGuiID, KernelTexts> kernels;
  std::string search;  // among the operations
  bool playing = false;
};

enum class Dialog {
  none,
  open,
  add_layer,
  swap_file,
  open_recipe,
  parameter,
  locate,
  save,
  save_work,
  save_recipe,
  save_series,
  save_value,
  save_marks,
  export_picture,
  export_movie,
  // These choose no file.
  gallery,
  sweep,
  help,
  discard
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

// Saved work that waits to be told where its files are.
struct Search {
  SavedWork saved;
  std::filesystem::path file;
  std::filesystem::path missing{};
  std::vector<std::filesystem::path> given_up{};
};

struct Dialogs {
  Dialog open = Dialog::none;
  FileChoice choice;
  Arguments export_flags{{"scale-bar", "true"}};
  Search search;
  // What would be lost, and what is done once that is saved or given up.
  std::string at_stake;
  std::function<void()> then;
};

struct Toast {
  Message message;
  double expires;
};

struct Toasts : std::vector<Toast> {
  bool gpu_has_stopped = false;
};

}  // namespace voxmill::internal::gui
