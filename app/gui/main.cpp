#include <algorithm>
#include <cstdlib>

#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "cli/view_command.hpp"
#include "gui/actions.hpp"
#include "gui/automation.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::gui {
namespace {

void take_screenshot(Viewer& viewer, const std::string& path, const Call& call) {
  draw_until_settled(viewer, call.terminal);
  for (const Toast& toast : viewer.toasts) call.terminal.warning(toast.message.text);
  call.terminal.notice(viewer.screen.presenter.uses_interop()
                           ? "drawn through CUDA-OpenGL interop"
                           : "drawn through the host: " + viewer.screen.presenter.why_no_interop());
  write_png(path, Window::read_pixels({{}, ImGui::GetIO().DisplaySize}),
            call.flags<OverwriteFlag>().options());
}

void run_until_quit(Viewer& viewer, const Monitor& terminal) {
  std::optional<FrameReport> report;
  if (const char* path = std::getenv("VOXMILL_TEST_REPORT")) report.emplace(path);
  while (!viewer.has_quit()) {
    terminal.throw_if_cancelled();
    if (!viewer.screen.window.wait()) continue;
    viewer.draw();
    viewer.screen.window.present();
    if (report) report->write(viewer);
  }
  // A long step may take a while to notice.
  viewer.screen.window.hide();
}

void view(const Call& call) {
  if (const auto reason = why_no_viewer()) refuse_to_view(*reason);
  const auto flags = call.flags<ViewFlags>();
  const Arguments read_flags = arguments_for(parameters_of<ReadFlags>(), call.arguments);
  call.flags<ReadFlags>().options();
  if (flags.rule && flags.recipe) throw UsageError("give either --rule or --recipe");
  if ((flags.rule || flags.recipe) && std::ranges::any_of(call.operands, is_work_file))
    throw UsageError("saved work has its own steps. Leave out --rule and --recipe");
  if (flags.size && (!flags.rule || !call.operands.empty()))
    throw UsageError("--size is for a --rule that runs without FILE");
  if (flags.screenshot) check_writable(*flags.screenshot, call.flags<OverwriteFlag>().options());

  Window window;
  Viewer viewer(window, {.device = call.device,
                         .interop = !flags.no_interop,
                         .has_user = !flags.screenshot && !flags.benchmark,
                         .runs_rules_endlessly = !flags.screenshot,
                         .worker = {.replace_nan = call.flags<ReplaceNanFlag>().replace_nan}});
  const auto open = [&] {
    open_files(viewer, {call.operands.begin(), call.operands.end()}, read_flags);
    if (viewer.dialogs.open == Dialog::locate && !viewer.options().has_user)
      throw Error("the work needs '{}', which is not there",
                  viewer.dialogs.search.missing.string());
    if (flags.rule) open_rule(viewer, *flags.rule, call.operands.empty(), flags.size);
    if (flags.recipe) viewer.session.open_recipe(*flags.recipe);
  };
  if (!flags.benchmark) open();
  if (flags.benchmark || flags.screenshot) ImGui::GetIO().ConfigFlags |= ImGuiConfigFlags_NoMouse;
  if (flags.benchmark) {
    run_benchmark(viewer, call.terminal, open);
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
