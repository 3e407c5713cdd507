#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"
#include "gui/panels/viewport.hpp"
#include "ops/operations.hpp"

namespace voxmill::internal::gui {
namespace {

constexpr int columns = 4;
constexpr int pictures = 2 * columns;

// A slider of the step's text, or else a parameter of its operation that holds one number.
struct Swept : expression::Slider {
  const Parameter* parameter = nullptr;

  void set(Step& step, double number) const {
    if (parameter != nullptr) {
      step.arguments[name] = fmt::format("{}", number);
    } else {
      set_slider(step, name, number);
    }
  }
};

std::vector<Swept> numbers_of(const Step& step) {
  std::vector<Swept> all;
  for (const expression::Slider& slider : sliders_of(step)) all.push_back({slider});
  for (const Parameter& parameter : operation_named(step.operation).parameters) {
    const auto found = step.arguments.find(parameter.name);
    const auto value =
        parse_real(found == step.arguments.end() ? parameter.default_text : found->second.text);
    const Terms& terms = parameter.terms;
    if (!value || terms.is_grid || parameter.name == "record-every") continue;
    const auto [low, high] =
        std::ranges::minmax({*value / 4, *value == 0 ? pictures - 1 : 2 * *value});
    all.push_back({{parameter.name, *value, std::max(low, terms.min.value_or(low)),
                    std::min(high, terms.max.value_or(high))},
                   &parameter});
  }
  return all;
}

float side_of_picture() {
  return std::floor((ImGui::GetContentRegionAvail().x - (columns - 1) * px(6)) / columns);
}

void start(Viewer& viewer, const Step& step, const Swept& swept, double from, double to) {
  SweepChoice& choice = viewer.tools.sweep;
  const int pane = viewer.session.presentation.maximised.value_or(0);
  Sweep sweep{.frame = viewer.camera().frame,
              .view = square_view(viewer, pane, side_of_picture()),
              .looks = looks_of(viewer.session, {viewer.session.layer().id, Shown::result})};
  const ParameterKind kind =
      swept.parameter != nullptr ? swept.parameter->kind : ParameterKind::real;
  choice.values.clear();
  for (int i = 0; i < pictures; ++i) {
    const double exact = std::lerp(from, to, i / (pictures - 1.0));
    const bool is_whole = kind == ParameterKind::integer || kind == ParameterKind::counts;
    const double value = is_whole ? std::round(exact) : parse_real(number(exact)).value_or(exact);
    if (!choice.values.empty() && choice.values.back() == value) continue;
    Step& variant = sweep.variants.emplace_back(step);
    if (!choice.iterations.empty())
      variant.arguments[operation_named(step.operation).step_count()->name] = choice.iterations;
    swept.set(variant, choice.values.emplace_back(value));
  }
  viewer.session.worker().cancel_task();
  viewer.session.worker().sweep(sweep);
}

void draw_pictures(Viewer& viewer, Step& step, const Swept& swept) {
  const float side = side_of_picture();
  const std::vector<SweepPicture>& made = viewer.session.snapshot().sweep;
  ImDrawList& list = *ImGui::GetWindowDrawList();
  for (std::size_t i = 0; i < pictures; ++i) {
    if (i % columns > 0) ImGui::SameLine(0, px(6));
    const std::string name = fmt::format("Sweep {}", i);
    const bool clicked = ImGui::InvisibleButton(name.c_str(), {side, side});
    const Rect box = last_item();
    list.AddRectFilled(box.min, box.max, colour::backdrop);
    if (i >= viewer.tools.sweep.values.size()) continue;
    const double value = viewer.tools.sweep.values[i];
    if (i < made.size()) {
      mark(name);
      tooltip(made[i].note);
      if (made[i].thumbnail.pixels.empty()) {
        list.AddText(nullptr, 0, box.min + px(8, 8), colour::warning, made[i].note.c_str(), nullptr,
                     side - px(16));
      } else {
        list.AddImage(
            viewer.screen.presenter.thumbnail(sweep_slots + static_cast<int>(i), made[i].thumbnail),
            box.min, box.max);
      }
    }
    if (ImGui::IsItemHovered()) list.AddRect(box.min, box.max, colour::accent, 0, 0, px(2));
    draw_caption({box.min.x + px(6), box.max.y - px(4)}, {0, 1}, number(value));
    if (!clicked) continue;
    swept.set(step, value);
    viewer.dialogs.open = Dialog::none;
  }
}

}  // namespace

bool can_sweep(const Step& step) { return !numbers_of(step).empty(); }

void draw_sweep(Viewer& viewer) {
  SweepChoice& choice = viewer.tools.sweep;
  Step& step = *viewer.session.layer().find_step(viewer.session.selected_step);
  const std::vector<Swept> numbers = numbers_of(step);
  std::vector<std::string> names(numbers.size());
  std::ranges::transform(numbers, names.begin(), &Swept::name);
  const auto field = [](const char* title, float width) {
    ImGui::SameLine();
    text(title, colour::muted);
    ImGui::SameLine();
    ImGui::SetNextItemWidth(px(width));
  };

  ImGui::SetNextItemWidth(px(150));
  if (combo("Swept", choice.parameter, names) || choice.from.empty()) {
    choice = {choice.parameter, number(numbers.at(choice.parameter).low),
              number(numbers.at(choice.parameter).high)};
    const StepStatus* status = viewer.session.snapshot().status_of(step.id);
    if (status != nullptr && operation_named(step.operation).carries_on)
      choice.iterations = std::to_string(std::clamp<Index>(status->iterations, 1, 5000));
  }
  field("from", 80);
  edit_text("Sweep from", choice.from, {});
  field("to", 80);
  edit_text("Sweep to", choice.to, {});
  if (operation_named(step.operation).carries_on) {
    field("steps", 80);
    edit_text("Sweep steps", choice.iterations, {});
    tooltip("Each picture is of so many steps from the start");
  }
  const auto from = parse_real(choice.from);
  const auto to = parse_real(choice.to);
  align_right(px(96));
  ImGui::BeginDisabled(!from || !to || !std::isfinite(*to - *from));
  if (button("Start##sweep", {}, px(96, 0), true) && from && to)
    start(viewer, step, numbers[choice.parameter], *from, *to);
  ImGui::EndDisabled();
  draw_pictures(viewer, step, numbers[choice.parameter]);
  wrapped("Click a picture to take its value. Automatic contrast is set for each by itself.");
}

}  // namespace voxmill::internal::gui
