#include <implot.h>

#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

using State = StepStatus::State;

void draw_curve(const StepStatus& status, const Curves::Curve& curve, Plot plot) {
  const std::vector<double>& values = curve.values;
  const std::vector<double>& iterations = status.curves.iterations;
  const auto now = std::ranges::upper_bound(iterations, static_cast<double>(status.iterations));
  text(curve.name, colour::muted);
  if (now != iterations.begin()) {
    const std::string latest = number(values[now - iterations.begin() - 1]);
    align_right(ImGui::CalcTextSize(latest.c_str()).x);
    text(latest);
  }
  const std::string name = plot == Plot::own ? "Plot " + curve.name : "Convergence";
  if (!begin_plot(name.c_str(), px(plot == Plot::own ? 88 : 104), false)) return;

  ImPlot::SetupAxisLimits(ImAxis_X1, 0, std::max(10.0, 1.06 * iterations.back()),
                          ImPlotCond_Always);
  const auto [least, most] = std::ranges::minmax(values);
  if (plot == Plot::own) {
    ImPlot::SetupAxis(ImAxis_Y1, nullptr, ImPlotAxisFlags_AutoFit);
  } else if (plot == Plot::misfit && least > 0 && most > 30 * least) {
    // Within one decade, a logarithmic axis would have no labels.
    ImPlot::SetupAxisScale(ImAxis_Y1, ImPlotScale_Log10);
    ImPlot::SetupAxisLimits(ImAxis_Y1, least / 1.5, most * 1.5, ImPlotCond_Always);
  } else {
    ImPlot::SetupAxisLimits(ImAxis_Y1, 0, most > 0 ? 1.1 * most : 1, ImPlotCond_Always);
  }
  ImPlot::SetNextLineStyle(ImColor(colour::accent));
  if (values.size() < 12) ImPlot::SetNextMarkerStyle(ImPlotMarker_Circle, px(2));
  ImPlot::PlotLine("", iterations.data(), values.data(), static_cast<int>(values.size()));
  if (now != iterations.end()) {
    const auto here = static_cast<double>(status.iterations);
    ImPlot::SetNextLineStyle(ImColor(colour::warning));
    ImPlot::PlotInfLines("##here", &here, 1);
  }
  end_plot();
}

void draw_buttons(Viewer& viewer, const OperationType& type, const Step& step,
                  const StepStatus& status) {
  const auto pressed = [&](const char* name, Icon icon, const char* help, bool enabled) {
    const bool was = icon_button(name, icon, help, enabled);
    ImGui::SameLine(0, px(2));
    return was;
  };
  const bool is_paused = status.state == State::paused;
  if (status.state == State::running) {
    if (pressed("Pause", Icon::pause, "Pause. Saving keeps this iterate (Space)", true))
      viewer.session.worker().control(step.id, Control::pause);
  } else if (pressed("Run", Icon::play, "Run (Space)",
                     is_paused || (type.carries_on && status.state == State::done))) {
    run_step(viewer, step.id);
  }
  if (pressed("Single step", Icon::step, "Take one iteration (.)",
              is_paused || status.state == State::running))
    viewer.session.worker().control(step.id, Control::single_step);
  if (pressed("Reset", Icon::reset, "Go back to the start, and pause there", true))
    viewer.session.worker().control(step.id, Control::reset);

  const bool open_ended = step.endless || status.iterations > status.iteration_limit ||
                          (!type.carries_on && !step.arguments.contains(type.step_count()->name));
  const std::string count =
      open_ended ? fmt::format("Iteration {}", status.iterations)
                 : fmt::format("{} of {}", status.iterations, status.iteration_limit);
  const float part = status.state == State::done
                         ? 1
                         : static_cast<float>(status.iterations) /
                               static_cast<float>(std::max<Index>(status.iteration_limit, 1));
  ImGui::ProgressBar(step.endless ? 0 : part, {-FLT_MIN, 0}, "");
  ImGui::GetWindowDrawList()->AddText(
      last_item().centre() - ImGui::CalcTextSize(count.c_str()) * 0.5F, colour::text,
      count.c_str());
}

void draw_pace(Step& step) {
  checkbox("Without end", step.endless, "Run until you pause it");
  constexpr double unlimited = 1001;
  auto steps = step.steps_per_frame == 0 ? unlimited : static_cast<double>(step.steps_per_frame);
  label("Steps a frame", "Between two pictures, of which there are at most 60 a second");
  if (slider("Steps a frame", steps, 1, unlimited,
             steps == unlimited ? "as many as fit##%.0f" : "%.0f", ImGuiSliderFlags_Logarithmic))
    step.steps_per_frame = steps == unlimited ? 0 : std::llround(steps);
}

void draw_recording(Viewer& viewer, const OperationType& type, Step& step,
                    const StepStatus& status) {
  edit_parameter(*type.parameter("record-every"), step.arguments);
  const std::vector<Index>& recorded = status.recorded;
  if (recorded.empty()) return;
  const auto last = static_cast<double>(recorded.size() - 1);
  auto place = std::min(
      static_cast<double>(std::ranges::lower_bound(recorded, status.iterations) - recorded.begin()),
      last);
  label("Go back", "Pause on a recorded state. Going on from there drops the later ones");
  ImGui::SetNextItemWidth(-ImGui::GetFrameHeight() - px(2));
  const std::string format = fmt::format("{} states##%.0f", recorded.size());
  if (slider("Go back", place, 0, std::max(last, 0.1), format.c_str(), ImGuiSliderFlags_NoInput) ||
      ImGui::IsItemActivated())
    viewer.session.worker().go_back_to(step.id, recorded.at(std::llround(place)));
  ImGui::SameLine(0, px(2));
  if (icon_button("Save series", Icon::file, "Save the recorded states as a time series"))
    show_dialog(viewer, Dialog::save_series);
}

}  // namespace

void draw_transport(Viewer& viewer, const OperationType& type, Step& step,
                    const StepStatus& status) {
  draw_buttons(viewer, type, step, status);
  if (type.carries_on) {
    draw_pace(step);
    draw_recording(viewer, type, step, status);
  } else {
    checkbox("Show every iterate", viewer.session.paced,
             "Take at most 15 iterations a second, to watch each one");
  }
  if (viewer.tools.tool == Tool::brush && brushed_step(viewer) == &status)
    edit_field_brush(viewer, status);
  for (const Curves::Curve& curve : status.curves.all) draw_curve(status, curve, type.plots);
  if (!status.steered) return;
  wrapped("Steered: these settings alone would not give this state. Save the result to keep it.");
  if (ImGui::TextLink("Run them from the start"))
    viewer.session.worker().control(step.id, Control::replay);
  mark("Replay");
}

}  // namespace voxmill::internal::gui
