#pragma once

#include <future>

#include "backend/devices.hpp"
#include "live/session/work_file.hpp"
#include "live/worker.hpp"

namespace voxmill::internal::live {

struct SessionOptions {
  DeviceChoice device;  // one that is known to open
  WorkerOptions worker;
};

// Keeps a worker for each layer of the work, and the painter, in step with the work and its
// presentation. Whoever shows it edits those two, between `take_news` and `send`.
class Session {
 public:
  // `changed` is called from other threads, when there is news.
  Session(SessionOptions options, std::function<void()> changed);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // These take effect once their files are open, and change nothing if none opens.
  void open(SavedWork saved, const std::filesystem::path& saved_as = {});
  void add(std::vector<WorkLayer> layers);
  void open_demo(const std::filesystem::path& folder);
  // It replaces the steps of the first layer that is being opened, or else the active one's.
  void open_recipe(const std::filesystem::path& path);
  // Adds it to that same layer.
  Step& add_step(Step step);
  void read_again();
  void save(const std::filesystem::path& path);
  SavedWork as_saved() const { return {history.work, presentation}; }
  // Empty unless the work was saved or opened as a whole.
  const std::filesystem::path& file() const { return file_; }
  // It grows whenever other work is opened.
  Index works_opened() const { return works_opened_; }

  void take_news();
  std::vector<Message> take_messages() { return std::exchange(messages_, {}); }
  // After layers were removed, or an edit undone.
  void choose_layers();
  // The order needs only its pictures and its cursor.
  void send(Order order, bool measures_boxes);
  // Whether the last news has all the scenes that were asked for, and all their pictures too.
  bool has_scenes() const;
  bool settled() const;
  bool has_drafts(const Gallery& pictures) const { return pictures.order == order_serial_; }
  // For use with no window. Throws the first error, and passes on the other messages.
  void settle(Monitor& monitor);
  // With the error of any layer's step.
  void throw_if_failed() const;

  // Whether there is a volume, and so an active layer.
  bool has_volume() const { return is_volume(presentation.active_layer); }
  bool is_volume(int layer) const { return snapshot(layer).input.has_value(); }
  WorkLayer& layer() { return *history.work.find_layer(presentation.active_layer); }
  const WorkLayer& layer() const { return *history.work.find_layer(presentation.active_layer); }
  Worker& worker() const { return *runs_.at(presentation.active_layer).worker; }
  // An empty one if there is no such layer.
  const Snapshot& snapshot(int layer) const;
  const Snapshot& snapshot() const { return snapshot(presentation.active_layer); }
  const Document& document() const { return *snapshot().document; }
  // The workers that are opening or saving something.
  std::vector<std::pair<Worker*, const Snapshot*>> tasks() const;
  // Of the files that are open as other layers than the active one.
  std::vector<FileHeader> other_files() const;
  Index time_points() const;
  // The box that is selected, or else the last; null if there is none.
  const Mark* previewed_mark() const;

  // What would be lost, in words; empty if nothing would.
  std::string unsaved() const;
  void note_recipe_saved() { runs_.at(presentation.active_layer).saved = snapshot().recipe; }
  void note_steered() { runs_.at(presentation.active_layer).saved.clear(); }
  void note_marks_saved() { saved_marks_ = history.work.marks; }

  const SessionOptions& options() const { return options_; }
  const Device& device() const { return *painting_device_; }
  const Painter& painter() const { return painter_; }
  const Gallery& gallery() const { return *gallery_; }

  History history;
  Presentation presentation;
  bool paced = false;
  int selected_step = 0;
  // While a box is being dragged, the steps keep to where it was.
  bool holds_preview = false;

 private:
  struct LayerRun {
    std::unique_ptr<Worker> worker;
    std::shared_ptr<const Snapshot> snapshot;
    // What it was last asked to open, and how often it has been asked.
    std::optional<std::pair<std::filesystem::path, Arguments>> asked;
    Index openings = 0;
    bool is_opening = false;
    Recipe saved;  // as a recipe, or as its result
    std::optional<Box> preview;
    // The rule whose `show` was last looked at, and what that said.
    std::string styled_rule;
    std::vector<std::string> rule_style;
    bool keeps_saved_style = false;
    bool has_shown_fixed = false;
  };
  struct Opening {
    SavedWork saved;
    bool replaces = false;
    std::filesystem::path file;
  };

  LayerRun& run_of(const WorkLayer& layer);
  void ask_to_open(const WorkLayer& layer, bool may_be_labels);
  void begin_opening(Opening opening);
  WorkLayer* first_to_come();
  void take_news_of(WorkLayer& layer);
  void adopt(Opening opening);
  void dress(WorkLayer& layer);
  void retire_unused();
  Geometry grid_of(const WorkLayer& layer) const;
  void follow_frame();
  Request request_for(const WorkLayer& layer, const Gaze& gaze);
  Gaze gaze(const Order& order) const;

  // styles.cpp
  void update_styles();
  void style_as_rule_says(WorkLayer& layer, bool afresh);

  SessionOptions options_;
  std::function<void()> changed_;
  std::unique_ptr<Device> painting_device_;
  Painter painter_;
  std::shared_ptr<const Gallery> gallery_ = painter_.gallery();
  std::map<int, LayerRun> runs_;
  std::vector<std::future<void>> retiring_;
  std::deque<Opening> openings_;
  // Of a recipe that was opened before any volume.
  Steps waiting_steps_;
  // It is put back whenever the frame changes, until the steps have given theirs.
  std::optional<Camera> saved_camera_;
  std::shared_ptr<const Document> framed_;
  std::vector<Message> messages_;
  std::vector<Mark> saved_marks_;
  std::filesystem::path file_;
  bool is_recovered_ = false;  // it was opened whole, but no file of the user's holds it
  Index works_opened_ = 0;
  Index order_serial_ = 0;
};

}  // namespace voxmill::internal::live
