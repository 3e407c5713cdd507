#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>
#include <thread>

#include "batch/flags/read_flags.hpp"
#include "gui/actions.hpp"
#include "gui/automation.hpp"
#include "gui/terabyte.hpp"
#include "live/specimen.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::gui {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr Extent cube(512, 512, 512);
constexpr float pane_side = 1024;

double since(Clock::time_point start) { return Milliseconds(Clock::now() - start).count(); }

double percentile(std::vector<double> values, double percent) {
  std::ranges::sort(values);
  return values.at(std::llround(percent / 100 * static_cast<double>(values.size() - 1)));
}

Volume tiled(const Volume& tile) {
  Geometry geometry = tile.geometry();
  geometry.shape = Shape::of(cube);
  Volume whole(geometry, DType::uint16);
  const Extent step = tile.extent();
  for (Index z = 0; z < cube.z; z += step.z) {
    for (Index y = 0; y < cube.y; y += step.y) {
      for (Index x = 0; x < cube.x; x += step.x)
        copy_converting(tile.view(), whole.view().crop({{z, y, x}, step}));
    }
  }
  return whole;
}

// Drives the viewer's own state, and draws through the same code as any other frame.
class Benchmark {
 public:
  Benchmark(Viewer& viewer, Terminal& terminal) : viewer_(viewer), terminal_(terminal) {
    fs::create_directory(folder_);
  }
  Benchmark(const Benchmark&) = delete;
  Benchmark& operator=(const Benchmark&) = delete;
  ~Benchmark() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  void run(const std::function<void()>& open) {
    Window::set_waiting_for_screen(false);
    const Specimen specimen = make_specimen(*device_, terminal_);
    write_volume(folder_ / "psf.tif", specimen.psf, {}, terminal_);
    time_terabyte(specimen.blurred);
    const Index opened = viewer_.session.works_opened();
    open();
    settle();
    if (viewer_.session.works_opened() == opened) {
      write_volume(folder_ / "specimen.tif", tiled(specimen.blurred), {}, terminal_);
      viewer_.session.open({{{{.path = folder_ / "specimen.tif"}}, {}}, {}});
      settle();
    }
    const ImVec2 window = ImGui::GetIO().DisplaySize;
    report("Volume", to_string(viewer_.session.document().geometry().shape));
    report("Device", device_->info().name);
    report("Window",
           fmt::format("{} x {}, {}, {}", window.x, window.y, Window::renderer(),
                       viewer_.screen.presenter.uses_interop() ? "interop" : "through the host"));
    time_kernel_changes("gaussian", 1.5, 3.5);
    time_kernel_changes("ball", 4, 8);
    time_rule_edits();
    time_deconvolution();
    time_rendering(Rendering::max, "3D maximum");
    time_rendering(Rendering::shaded, "3D shaded");
    time_rendering(Rendering::shaded, "3D smoke", Preset::smoke);
    time_rendering(Rendering::surface, "3D surface");
  }

 private:
  void report(std::string_view name, const std::string& value) {
    terminal_.print(fmt::format("{:<24}{}", name, value));
  }

  void settle() {
    draw_until_settled(viewer_, terminal_);
    viewer_.screen.window.present();
  }

  void frame() {
    terminal_.throw_if_cancelled();
    viewer_.draw();
    viewer_.screen.window.present();
    Window::finish();
  }

  // From an edit to the end of the first frame that shows all of its effect.
  double time_to_show() {
    const auto start = Clock::now();
    frame();
    while (!viewer_.session.settled()) {
      if (viewer_.screen.window.wait()) frame();
    }
    return since(start);
  }

  Step& only_step(RecipeStep step) {
    viewer_.session.layer().steps.clear();
    return viewer_.session.add_step({std::move(step)});
  }

  void time_terabyte(const Volume& specimen) {
    write_terabyte(folder_ / "terabyte.ome.zarr", specimen);
    settle();
    const Session& session = viewer_.session;
    const auto start = Clock::now();
    open_file(viewer_, folder_ / "terabyte.ome.zarr");
    double slowest = 0;
    const auto draw_until = [&](const auto& condition) {
      do {
        viewer_.screen.window.wait();
        const auto begun = Clock::now();
        frame();
        slowest = std::max(slowest, since(begun));
        if (!viewer_.toasts.empty()) throw Error("{}", viewer_.toasts[0].message.text);
      } while (!condition());
    };
    const auto has_arrived = [&] {
      return session.has_scenes() && session.has_drafts(session.gallery());
    };
    draw_until([&] { return session.gallery().paintings.size() == pane_count; });
    const double first = since(start);
    draw_until(has_arrived);
    const double all = since(start);

    Camera& camera = viewer_.camera();
    camera.zoom = 16;
    std::vector<double> jumps;
    for (int i = 1; i <= 5; ++i) {
      const auto jumped = Clock::now();
      camera.go_to(size_of_frame(camera.frame) * (i / 6.0));
      draw_until(has_arrived);
      jumps.push_back(since(jumped));
    }
    const auto added = Clock::now();
    only_step({"gaussian", {}});
    draw_until(has_arrived);
    const double filtered = since(added);
    viewer_.session.layer().steps.clear();
    settle();
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    report("Terabyte OME-Zarr",
           fmt::format("first picture in {:.0f} ms, and refined in {:.0f} ms", first, all));
    report("  at full resolution",
           fmt::format("{:.0f} ms for a jump (median), and {:.0f} ms for a gaussian",
                       percentile(jumps, 50), filtered));
    report("  meanwhile", fmt::format("at most {} of memory; the slowest frame took {:.0f} ms",
                                      to_string(Bytes(usage.ru_maxrss * 1024)), slowest));
  }

  void time_kernel_changes(const std::string& shape, double from, double to) {
    Step& step = only_step({"convolve", {{"kernel", fmt::format("{}:{}", shape, from)}}});
    settle();
    std::vector<double> times;
    for (int i = 1; i <= repeats_; ++i) {
      step.arguments["kernel"] = fmt::format("{}:{}", shape, from + (to - from) * i / repeats_);
      times.push_back(time_to_show());
    }
    settle();
    report("Change of " + shape, fmt::format("{:.1f} ms to the new frame (median; worst {:.1f})",
                                             percentile(times, 50), percentile(times, 100)));
  }

  // To the end of the first frame that shows a step which plots this number.
  double time_to_plot(int id, double number) {
    const auto start = Clock::now();
    std::optional<Index> scene;
    while (!scene || viewer_.session.gallery().scene_of(viewer_.session.layer().id) < *scene) {
      viewer_.screen.window.wait();
      frame();
      const StepStatus* status = viewer_.session.snapshot().status_of(id);
      if (status != nullptr && !status->error.empty()) throw Error("{}", status->error);
      if (!scene && status != nullptr && !status->curves.all.empty() &&
          status->curves.all[0].values.back() == number)
        scene = viewer_.session.snapshot().scene;
    }
    return since(start);
  }

  void time_rule_edits() {
    Step& step = only_step({"evolve", {}});
    step.endless = true;
    // Neighbours at random, so that the kernel is in no cache.
    std::random_device random;
    const auto near = [&] { return static_cast<int>(random() % 19) - 9; };
    std::string fields;
    for (Index c = 1; c < viewer_.session.document().geometry().shape.c; ++c)
      fields += fmt::format("; field c{}", c);
    std::vector<double> edits;
    std::vector<double> slides;
    for (int i = 0; i < std::min(repeats_, 8); ++i) {
      step.arguments = {
          {"rule", fmt::format("parameter k = {}; field u{}; plot shown = k\n"
                               "u = (u + u[{},{},1] + u[1,{},{}]) / 3 + laplacian(u) / 99",
                               2 * i, fields, near(), near(), near(), near())}};
      edits.push_back(time_to_plot(step.id, 2 * i));
      step.arguments["set"] = fmt::format("k={}", 2 * i + 1);
      slides.push_back(time_to_plot(step.id, 2 * i + 1));
    }
    for (const auto& [name, times] :
         {std::pair{"Edit of a rule", edits}, {"Slider of a rule", slides}}) {
      report(name, fmt::format("{:.0f} ms to the new frame (median; worst {:.0f})",
                               percentile(times, 50), percentile(times, 100)));
    }
  }

  void time_deconvolution() {
    const Index iterations = Index{10} * repeats_;
    const RecipeStep deconvolve{
        "deconvolve",
        {{"psf", (folder_ / "psf.tif").string()}, {"iterations", std::to_string(iterations)}}};
    viewer_.session.layer().steps.clear();
    settle();
    // Neither run is timed while kernels compile.
    device_->patience = Patience::all;
    std::vector<Clock::time_point> steps;
    const Document& document = viewer_.session.document();
    const VolumeArgument volume =
        document.volume
            ? document.volume
            : std::make_shared<Volume>(read_volume(
                  document.path, configured<ReadFlags>(document.reading).options(), terminal_));
    apply(*device_, deconvolve.operation, deconvolve.arguments, volume,
          {.after_step = [&](const Iterate&) { steps.push_back(Clock::now()); }}, terminal_);
    const double headless = Milliseconds(steps.at(iterations - 1) - steps[0]).count() /
                            static_cast<double>(iterations - 1);

    // Frames come sixty times a second, as they do while the mouse moves.
    const int id = only_step(deconvolve).id;
    std::vector<double> frames;
    std::optional<std::pair<Clock::time_point, Index>> first;
    double watched = 0;
    for (bool finished = false; !finished;) {
      const auto start = Clock::now();
      frame();
      const StepStatus* status = viewer_.session.snapshot().status_of(id);
      finished = status != nullptr && (status->iterations == iterations || !status->error.empty());
      if (status != nullptr && status->iterations > 0) {
        frames.push_back(since(start));
        if (!first) first.emplace(viewer_.session.snapshot().taken, status->iterations);
        watched = Milliseconds(viewer_.session.snapshot().taken - first->first).count() /
                  static_cast<double>(status->iterations - first->second);
      }
      std::this_thread::sleep_until(start + std::chrono::microseconds(16667));
    }
    settle();
    report("Frames, deconvolving",
           fmt::format("95% within {:.1f} ms (median {:.1f}, worst {:.1f})", percentile(frames, 95),
                       percentile(frames, 50), percentile(frames, 100)));
    // A small volume's may all be over within a frame.
    report("Iterations",
           watched > 0 ? fmt::format("{:.2f} ms watched, {:.2f} ms headless: {:.0f}% of its speed",
                                     watched, headless, 100 * headless / watched)
                       : fmt::format("{:.2f} ms headless", headless));
  }

  void time_rendering(Rendering rendering, const char* name, Preset preset = Preset::automatic) {
    for (ChannelLook& look : looks_of(viewer_.session, viewer_.comparison().first))
      look.preset = preset;
    viewer_.session.presentation.maximised = pane_3d;
    viewer_.appearance().rendering = rendering;
    settle();
    const auto view = [&]() -> const View& { return viewer_.order.pictures.begin()->second.view; };
    const auto size = [&] {
      return ImVec2(static_cast<float>(view().width), static_cast<float>(view().height));
    };
    for (int attempt = 0; attempt < 4 && size() != ImVec2(pane_side, pane_side); ++attempt) {
      viewer_.screen.window.resize_by((ImVec2(pane_side, pane_side) - size()) /
                                      ImGui::GetIO().DisplayFramebufferScale);
      settle();
    }
    // Each frame orders the next angle and shows the last, as when the view is dragged.
    std::vector<double> drafts;
    for (int i = 0; i < repeats_; ++i) {
      const auto start = Clock::now();
      viewer_.camera().azimuth += 360.0 / repeats_;
      frame();
      while (!viewer_.session.has_drafts(*viewer_.session.painter().gallery()))
        viewer_.screen.window.wait();
      drafts.push_back(since(start));
    }
    const Index drafted =
        viewer_.session.painter().gallery()->paintings.begin()->second->view.width;
    const double settling = time_to_show();
    report(name,
           fmt::format("{:.0f} frames a second at {} x {} (worst {:.1f} ms, drafts {} wide); "
                       "settles in {:.0f} ms",
                       1000 * repeats_ / std::reduce(drafts.begin(), drafts.end()), view().width,
                       view().height, percentile(drafts, 100), drafted, settling));
  }

  Viewer& viewer_;
  Terminal& terminal_;
  fs::path folder_ = fs::temp_directory_path() / fmt::format("voxmill-benchmark-{}", getpid());
  std::unique_ptr<Device> device_ = open_device(
      {viewer_.session.device().info().kind, viewer_.session.device().info().ordinal}, terminal_);
  int repeats_ = device_->info().kind == DeviceKind::cpu ? 3 : 30;
};

}  // namespace

void run_benchmark(Viewer& viewer, Terminal& terminal, const std::function<void()>& open) {
  Benchmark(viewer, terminal).run(open);
}

}  // namespace voxmill::internal::gui
