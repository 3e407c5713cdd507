#include <algorithm>
#include <chrono>
#include <cmath>

#include "batch/flags/write_flags.hpp"
#include "batch/recipe_file.hpp"
#include "cli/commands.hpp"
#include "cli/view_command.hpp"
#include "data/statistics.hpp"
#include "exec/executor.hpp"
#include "io/commit/commit.hpp"
#include "io/output_file.hpp"
#include "io/png.hpp"
#include "live/specimen.hpp"

namespace voxmill::internal::cli {
namespace {

namespace fs = std::filesystem;

constexpr auto own_folder = "voxmill-demo";

struct DemoFlags {
  bool no_view = false;

  void parameters(auto& visit) { visit("no-view", no_view, "Do not open the viewer afterwards"); }
};

double relative_error(const Volume& volume, const Volume& truth) {
  const std::span<const float> values = volume.floats();
  const std::span<const float> wanted = truth.floats();
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    error += std::pow(double{values[i]} - wanted[i], 2);
    norm += std::pow(double{wanted[i]}, 2);
  }
  return std::sqrt(error / norm);
}

// The middle XY slice above the middle XZ slice, for each volume, each scaled to its own peak.
Picture side_by_side(const Volume& before, const Volume& after) {
  constexpr Index zoom = 2;
  constexpr Index gap = 4;
  const Extent extent = before.extent();
  Picture picture{zoom * (2 * extent.x + gap), zoom * (extent.y + gap + extent.z), {}};
  picture.rgb.assign(static_cast<std::size_t>(3 * picture.width * picture.height), 255);
  Index left = 0;
  for (const Volume* volume : {&before, &after}) {
    const double white =
        0.8 *
        statistics_of(volume->view().crop({{extent.z / 2, 0, 0}, {1, extent.y, extent.x}})).max;
    for (Index row = 0; row < picture.height; ++row) {
      const Index y = row / zoom;
      if (y >= extent.y && y < extent.y + gap) continue;
      for (Index column = 0; column < zoom * extent.x; ++column) {
        const Point p = y < extent.y ? Point{extent.z / 2, y, column / zoom}
                                     : Point{y - extent.y - gap, extent.y / 2, column / zoom};
        const double level =
            std::pow(std::clamp(value_at(volume->view(), p) / white, 0.0, 1.0), 0.7);
        std::fill_n(&picture.rgb[3 * (row * picture.width + left + column)], 3,
                    static_cast<std::uint8_t>(std::lround(255 * level)));
      }
    }
    left += zoom * (extent.x + gap);
  }
  return picture;
}

void make_files(const Call& call, const fs::path& folder, const WriteOptions& writing) {
  Terminal& terminal = call.terminal;
  const auto device = open_device(call.device, terminal);
  Specimen specimen = make_specimen(*device, terminal);
  const auto psf = std::make_shared<const Volume>(std::move(specimen.psf));
  terminal.print(fmt::format("Device:       {} ({})", device->info().id(), device->info().name));
  terminal.print(fmt::format("Specimen:     {} voxels, blurred, with photon noise",
                             to_string(specimen.truth.shape())));

  const auto blurred = std::make_shared<const Volume>(std::move(specimen.blurred));
  Index iterations = 0;
  const auto start = std::chrono::steady_clock::now();
  const VolumeArgument restored =
      apply(*device, "deconvolve", {{"psf", psf}}, blurred,
            {.after_step = [&](const Iterate& step) { iterations = step.runner.steps_done(); }},
            terminal);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  terminal.print(fmt::format("Time:         {:.2f} s for {} iterations", time.count(), iterations));
  terminal.print(fmt::format("Error before: {:.3f} (relative L2 distance from the truth)",
                             relative_error(*blurred, specimen.truth)));
  terminal.print(fmt::format("Error after:  {:.3f}", relative_error(*restored, specimen.truth)));

  write_volume(folder / "truth.tif", specimen.truth, writing, terminal);
  write_volume(folder / "psf.tif", *psf, writing, terminal);
  write_volume(folder / "blurred.tif", *blurred, writing, terminal);
  write_volume(folder / "deconvolved.tif", *restored, writing, terminal);
  write_recipe(folder / "recipe.toml", {{"deconvolve", {{"psf", (folder / "psf.tif").string()}}}},
               writing);
  write_png(folder / "before_after.png", side_by_side(*blurred, *restored), writing);
  terminal.print(fmt::format(
      "Files:        {}/{{truth,psf,blurred,deconvolved}}.tif, recipe.toml and before_after.png",
      folder.string()));
}

void run_demo(const Call& call) {
  const fs::path folder = call.operands.empty() ? own_folder : call.operands[0];
  WriteOptions writing = call.flags<OverwriteFlag>().options();
  writing.overwrite |= call.operands.empty();
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure)
    throw Error("cannot create the folder '{}': {}. Name another", folder.string(),
                failure.message());
  for (const char* name : {"truth.tif", "psf.tif", "blurred.tif", "deconvolved.tif", "recipe.toml",
                           "before_after.png"})
    check_writable(folder / name, writing);
  committing(writing, [&](const WriteOptions& options) { make_files(call, folder, options); });

  if (call.flags<DemoFlags>().no_view) return;
  if (const auto reason = why_no_viewer()) {
    call.terminal.notice("not opening the viewer, because " + *reason);
    return;
  }
  const auto device = call.arguments.find("device");
  exec_viewer({"view", fs::absolute(folder / "blurred.tif"), "--recipe",
               fs::absolute(folder / "recipe.toml"), "--device",
               device == call.arguments.end() ? "auto" : device->second.text});
}

}  // namespace

Command demo_command() {
  return {
      .name = "demo",
      .summary = "Make a blurred, noisy specimen, deconvolve it and show the result",
      .group = "Commands",
      .example = "my-demo --no-view",
      .operands = {{"FOLDER",
                    fmt::format("Where to write (default: {}, whose files are replaced each time)",
                                own_folder),
                    Operand::Count::optional}},
      .parameters = flags_of<DemoFlags, OverwriteFlag>(),
      .run = run_demo};
}

}  // namespace voxmill::internal::cli
