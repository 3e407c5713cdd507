#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <filesystem>

#include "figure/flags.hpp"
#include "figure/subject.hpp"
#include "io/io.hpp"
#include "live/painter.hpp"
#include "live/saving.hpp"
#include "live/sweep.hpp"

namespace voxmill::internal::live {

// An open volume.
struct Document {
  std::filesystem::path path;
  FileHeader header;
  Volume volume;
  Point reduction{1, 1, 1};  // how many voxels of each axis are shown as one
  std::optional<Index> series{};

  // It stands in for a file where the steps make their own volume.
  bool is_blank() const { return path.empty(); }
  bool reduced() const { return reduction != Point{1, 1, 1}; }
};

// What should be computed. Only the newest request counts.
struct Request {
  Steps steps;
  Index time_point = 0;
  // The steps run on this box alone, whose faces are then the volume's edges.
  std::optional<Box> preview;
  bool difference = false;
  bool as_vectors = false;  // for any three channels
  bool paced = false;       // iterations are slowed so that each one is seen
  int inspected = 0;        // the step whose kernel is reported

  friend bool operator==(const Request& a, const Request& b);
};

// A picture or a movie of what is on show.
struct Export {
  std::filesystem::path path;
  Geometry frame;
  Shown source;
  Shown baseline;
  Subject subject;
  FigureFlags flags;
};

struct Snapshot {
  std::shared_ptr<const Document> document;
  std::string task;  // what is being opened or saved; empty if nothing is
  double task_fraction = 0;
  bool saving = false;
  std::vector<StepStatus> steps;
  Recipe recipe;                   // as Stack::recipe
  std::optional<Geometry> result;  // of the latest scene
  bool steered = false;            // so that recipe would not give it
  std::optional<Geometry> pinned;
  bool pinned_is_fixed = false;     // it is what a step aligns with, and no earlier result
  std::vector<SweepPicture> sweep;  // as far as it has got
  bool previewed = false;           // that result covers only a box
  Index scene = 0;
  Index commands_taken = 0;
  bool idle = true;
  std::chrono::steady_clock::time_point taken;
};

// What a task leaves for the window.
struct Outcome {
  std::optional<Message> message;
  std::optional<Steps> steps;   // to replace the window's
  std::optional<Recipe> saved;  // whose result is now in a file
};

struct WorkerOptions {
  std::optional<float> replace_nan;
  std::optional<Bytes> memory;  // to plan with, if that is less than the device has free
};

// Does all reading, computing and writing on a thread of its own. Commands return at once; what
// comes of them appears in snapshots and outcomes, and as scenes for the painter.
class Worker final : private Monitor {
 public:
  // `changed` is called from the worker's thread, though not when a request is only begun. The
  // painter must outlive the worker.
  Worker(Device& device, Painter& painter, WorkerOptions options, std::function<void()> changed);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override;

  void request(const Request& request);
  void control(int step, Control control);
  void paint(int step, const Stroke& stroke);
  void go_back_to(int step, Index iteration);
  // Keeps the present result to compare later ones with, or lets go of it.
  void pin(bool keep);

  // Tasks, which run in turn and can be cancelled. One that fails leaves things as they were.
  void open(const std::filesystem::path& path, const ReadOptions& options);
  // Writes the demo's specimen and PSF into `folder`, and opens them with a deconvolution.
  void open_demo(const std::filesystem::path& folder);
  // With no volume open, one that reads none opens on a blank document.
  void open_recipe(const std::filesystem::path& path);
  void open_blank(const Steps& steps);
  // Writes what Snapshot::recipe gives on the whole volume, from the states that were steered.
  void save(const SaveRequest& request);
  void save_recording(int step, const SaveRequest& request);
  void save_value(std::shared_ptr<const Value> value, const SaveRequest& request);
  void export_figure(const Export& wanted);
  // A volume whose values colour the 3D view.
  void open_colouring(const std::filesystem::path& path);
  void sweep(const Sweep& sweep);
  void cancel_task() { task_cancelled_ = true; }

  std::shared_ptr<const Snapshot> snapshot() const;
  std::vector<Outcome> take_outcomes();
  // Whether every command so far has been carried out in full by the time of this snapshot.
  bool settled(const Snapshot& snapshot) const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Command {
    std::string task;  // empty for one that takes no time
    std::function<void()> run;
    bool saves = false;
  };

  void progress(std::string_view stage, double fraction) override;
  void notice(std::string_view message) override;
  void warning(std::string_view message) override;
  bool cancelled() const override;

  void enqueue(std::string task, std::function<void()> run, bool saves = false);
  void run();
  bool take_commands();
  void carry_out(const Command& command);
  void apply(Request request);
  void load_input();
  void compute();
  void show_scene();
  void publish(bool wakes = true);
  void report(Outcome outcome);
  bool within_grace() const;
  bool waits_for_frame() const;
  void show_result();

  void load_document(const std::filesystem::path& path, ReadOptions options);
  void adopt_document(std::shared_ptr<Document> document);
  void write_result(const Recipe& recipe, SaveRequest request);
  Lockstep::Context saving_context();
  Bytes free_memory() const;

  Device& device_;
  Painter& painter_;
  WorkerOptions options_;
  std::function<void()> changed_;

  // Shared with other threads.
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  Request newest_;
  bool has_request_ = false;
  std::deque<Command> commands_;
  Index commands_given_ = 0;
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<Snapshot>();
  std::vector<Outcome> outcomes_;
  bool in_task_ = false;
  std::atomic<bool> task_cancelled_ = false;
  std::atomic<bool> stopping_ = false;

  // The worker's own.
  Snapshot state_;
  Request active_;
  Files files_;
  LayerMaker layers_{device_};
  Stack stack_;
  Scene scene_;
  std::optional<Index> shown_time_point_;
  bool input_stale_ = false;
  bool input_lost_ = false;  // to an error; the next change tries again
  bool scene_stale_ = false;
  bool request_shown_ = true;
  bool painter_has_input_ = false;
  Clock::time_point accepted_;
  Clock::time_point last_scene_;
  Clock::time_point frame_begun_;
  Uploaded pinned_;
  VolumeArgument colouring_;

  std::thread thread_;
};

}  // namespace voxmill::internal::live
