#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <filesystem>

#include "live/lazy_view.hpp"
#include "live/painter.hpp"
#include "live/saving.hpp"
#include "live/sweep.hpp"

namespace voxmill::internal::live {

// What should be computed. Only the newest request counts.
struct Request {
  Steps steps;
  Index time_point = 0;
  // The steps run on this box alone, whose faces are then the volume's edges.
  std::optional<Box> preview;
  Placing placing;
  // The input is shown beside a result that has been turned, and so along that one's axes.
  bool is_compared = false;
  bool paced = false;  // iterations are slowed so that each one is seen
  int inspected = 0;   // the step whose kernel is reported
  // The reading flags of files that the steps name.
  std::map<std::string, Arguments> reading;
  // Only for a lazy volume.
  Gaze gaze;

  friend bool operator==(const Request&, const Request&) = default;
};

// How much of a time point is on the device, and what the steps run on.
enum class Coverage {
  whole,
  box,       // the one that was asked for, or for a volume in bricks one around the focus
  streamed,  // what is looked at
};

struct Snapshot {
  std::shared_ptr<const Document> document;
  Index openings = 0;  // that have ended, whether or not they failed
  std::string task;    // what is being opened or saved; empty if nothing is
  double task_fraction = 0;
  bool saving = false;
  bool reading = false;
  std::vector<StepStatus> steps;
  Recipe recipe;         // as Stack::recipe
  bool steered = false;  // so that recipe would not give the result
  // As they are placed in the latest scene. Of a streamed result, it is the whole.
  std::optional<Geometry> input;
  std::optional<Geometry> result;
  std::optional<Geometry> pinned;
  bool pinned_is_fixed = false;     // it is what a step aligns with, and no earlier result
  std::vector<SweepPicture> sweep;  // as far as it has got
  bool is_in_bricks = false;
  Coverage coverage = Coverage::whole;
  bool is_interim = true;  // as Scene has it
  Index scene = 0;
  Index commands_taken = 0;
  bool idle = true;
  std::chrono::steady_clock::time_point taken;

  const StepStatus* status_of(int step) const;
  bool any_step_failed() const;
};

// What a task leaves for the window.
struct News {
  std::optional<Message> message;
  std::optional<Steps> steps;   // to replace the window's
  std::optional<Recipe> saved;  // whose result is now in a file
};

struct WorkerOptions {
  std::optional<float> replace_nan;
  std::optional<Bytes> memory;  // to plan with, if that is less than the device has free
};

// Does all reading, computing and writing for one layer, on a thread of its own. Commands return at
// once; what comes of them appears in snapshots and news, and as scenes for the painter.
class Worker final : private Monitor {
 public:
  // `changed` is called from the worker's thread, though not when a request is only begun. The
  // painter must outlive the worker.
  Worker(std::shared_ptr<Device> device, Painter& painter, int layer, WorkerOptions options,
         std::function<void()> changed);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override;

  // It shows no more scenes. Unlike the destructor, this does not wait.
  void stop();

  // Nothing is shown before the first.
  void request(const Request& request);
  void control(int step, Control control);
  // From its start if it has gone further. With no iteration it runs to its end.
  void run_to(int step, std::optional<Index> iteration);
  void paint(int step, const Stroke& stroke);
  void go_back_to(int step, Index iteration);
  // Keeps the present result to compare later ones with, or lets go of it.
  void pin(bool keep);

  // Tasks, which run in turn and can be cancelled. One that fails leaves things as they were.
  // With no path it is a blank document.
  void open(const std::filesystem::path& path, const Arguments& reading,
            bool may_be_labels = false);
  // Writes the demo's specimen and PSF into `folder`, and opens them with a deconvolution.
  void open_demo(const std::filesystem::path& folder);
  // With no volume open, one that reads none opens on a blank document.
  void open_recipe(const std::filesystem::path& path);
  // Writes what Snapshot::recipe gives on the whole volume, from the states that were steered.
  void save(const SaveRequest& request);
  void save_recording(int step, const SaveRequest& request);
  void save_value(std::shared_ptr<const Value> value, const SaveRequest& request);
  // `write` is given the files that must not be replaced.
  using Write = std::function<void(Device&, const std::shared_ptr<Spared>&, Monitor&)>;
  void save_with(const std::filesystem::path& path, Write write);
  void sweep(const Sweep& sweep);
  void cancel_task() { task_cancelled_ = true; }

  std::shared_ptr<const Snapshot> snapshot() const;
  std::vector<News> take_news();
  // Whether every command so far has been carried out in full by the time of this snapshot.
  bool settled(const Snapshot& snapshot) const;

 private:
  using Clock = std::chrono::steady_clock;
  struct Command {
    std::string task;  // empty for one that takes no time
    std::function<void()> run;
    bool saves = false;
  };
  // What is on the device.
  struct Input {
    Index time_point = 0;
    Placing placing;
    bool is_in_bricks = false;
    std::optional<Box> box;

    friend bool operator==(const Input&, const Input&) = default;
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
  void compute();
  void show_scene();
  void publish(bool wakes = true);
  void report(News news);
  bool within_grace() const;
  bool waits_for_frame() const;
  void show_result();
  void show_points();

  // worker_input.cpp
  bool fits_device(const Geometry& geometry) const;
  Input wanted_input() const;
  void update_input();
  void load_input(const Input& wanted);
  bool has_reading() const { return (view_ && !view_->idle()) || !ahead_.empty(); }
  void read_on();

  // worker_files.cpp
  void enqueue_opening(std::string task, std::function<void()> open);
  void adopt_document(Document document);
  void write_result(const Recipe& recipe, SaveRequest request);
  Lockstep::Context saving_context();
  Bytes free_memory() const;

  std::shared_ptr<Device> shared_device_;
  Device& device_ = *shared_device_;
  Painter& painter_;
  int layer_;
  WorkerOptions options_;
  std::function<void()> changed_;

  // Shared with other threads.
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<Request> newest_;
  bool has_request_ = false;
  std::deque<Command> commands_;
  Index commands_given_ = 0;
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<Snapshot>();
  std::vector<News> news_;
  bool in_task_ = false;
  // What it is reading loses nothing by being cancelled, so any news does that.
  std::atomic<bool> is_refining_ = false;
  std::atomic<bool> task_cancelled_ = false;
  std::atomic<bool> stopping_ = false;

  // The worker's own.
  Snapshot state_;
  Request active_;
  bool has_been_asked_ = false;
  Files files_;
  Settings settings_{.replace_nan = options_.replace_nan};
  LayerMaker layers_{shared_device_};
  Stack stack_;
  std::optional<Input> input_;
  std::optional<StreamedSteps> streamed_;
  std::optional<LazyView> view_;
  std::vector<Patch> ahead_;  // to read of the next time point
  Scene scene_;
  bool input_stale_ = false;
  bool steps_changed_ = false;
  bool scene_stale_ = false;
  bool request_shown_ = true;
  bool painter_has_input_ = false;
  bool is_pinned_ = false;
  std::shared_ptr<const Results> shown_results_;
  Clock::time_point accepted_;
  Clock::time_point last_scene_;
  Clock::time_point frame_begun_;
  Clock::time_point files_checked_;

  std::thread thread_;
};

}  // namespace voxmill::internal::live
