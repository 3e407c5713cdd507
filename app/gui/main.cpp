#include <cstdlib>

#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "cli/view_command.hpp"
#include "gui/automation.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::gui {
namespace {

void take_screenshot(Viewer& viewer, const std::string& path, const Call& call) {
  draw_until_settled(viewer, call.terminal);
  for (const Toast& toast : viewer.toasts) call.terminal.warning(toast.message.text);
  call.terminal.notice(viewer.presenter.uses_interop()
                           ? "drawn through CUDA-OpenGL interop"
                           : "drawn through the host: " + viewer.presenter.why_no_interop());
  write_png(path, Window::read_pixels({{}, ImGui::GetIO().DisplaySize}),
            call.flags<OverwriteFlag>().options());
}

void run_until_quit(Viewer& viewer, const Monitor& terminal) {
  std::optional<FrameReport> report;
  if (const char* path = std::getenv("VOXMILL_TEST_REPORT")) report.emplace(path);
  while (!viewer.quit) {
    terminal.throw_if_cancelled();
    if (!viewer.window.wait()) continue;
    viewer.draw();
    viewer.window.present();
    if (report) report->write(viewer);
  }
  // A long step may take a while to notice.
  viewer.window.hide();
}

void view(const Call& call) {
  if (const auto reason = why_no_viewer()) refuse_to_view(*reason);
  const auto flags = call.flags<ViewFlags>();
  const Arguments read_flags = arguments_for(parameters_of<ReadFlags>(), call.arguments);
  call.flags<ReadFlags>().options();
  if (flags.rule && flags.recipe) throw UsageError("give either --rule or --recipe");
  if (flags.size && (!flags.rule || !call.operands.empty()))
    throw UsageError("--size is for a --rule that runs without FILE");
  if (flags.screenshot) check_writable(*flags.screenshot, call.flags<OverwriteFlag>().options());

  Window window;
  Viewer viewer(window, {.device = call.device,
                         .interop = !flags.no_interop,
                         .remember_files = !flags.screenshot && !flags.benchmark,
                         .runs_rules_endlessly = !flags.screenshot,
                         .worker = {.replace_nan = call.flags<ReplaceNanFlag>().replace_nan}});
  if (!call.operands.empty()) viewer.open(call.operands[0], read_flags);
  if (flags.rule) viewer.open_rule(*flags.rule, call.operands.empty(), flags.size);
  if (flags.recipe) viewer.worker.open_recipe(*flags.recipe);
  if (flags.benchmark || flags.screenshot) ImGui::GetIO().ConfigFlags |= ImGuiConfigFlags_NoMouse;
  if (flags.benchmark) {
    run_benchmark(viewer, call.terminal);
  } else if (flags.screenshot) {
    take_screenshot(viewer, *flags.screenshot, call);
  } else {
    run_until_quit(viewer, call.terminal);
  }
}

}  // namespace
}  // namespace voxmill::internal::gui

int main(int argc, char** argv) {
  using namespace voxmill::internal;
  using namespace cli;
  // Streams that share a work queue make the window wait for the steps.
  ask_for_work_queues("8");
  return run_command_line({view_command(gui::view)}, argc, argv);
}
