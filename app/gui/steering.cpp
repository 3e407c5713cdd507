#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"
#include "ops/operations.hpp"

// The viewer's actions that start steps and steer them.

namespace voxmill::internal::gui {
namespace {

std::optional<expression::Rule> parsed_rule(const std::string& text) {
  try {
    return expression::parse_rule(text);
  } catch (const expression::Mistake&) {
    return std::nullopt;
  }
}

std::string usual_size(const Device& device) {
  return device.info().kind == DeviceKind::cpu ? "64" : "128";
}

}  // namespace

void Viewer::open_rule(const std::string& rule, bool alone,
                       const std::optional<std::string>& size) {
  const std::string text = operation_named("evolve").parameter("rule")->spelt_out(rule, "", "");
  Step step{{"evolve", {{"rule", text}}}};
  step.endless = options_.runs_rules_endlessly;
  if (const auto parsed = parsed_rule(text)) step.steps_per_frame = parsed->steps_per_frame;
  toasts.clear();
  paced = false;
  if (!alone) {
    selected_step = history.add(step).id;
    return;
  }
  step.arguments["size"] = size.value_or(usual_size(*device));
  worker.open_blank({step});
}

void Viewer::add_step(const OperationType& type) {
  Step step{{type.name, starting_arguments(type)}};
  step.endless = type.plots == Plot::own;
  for (const Parameter& parameter : type.parameters) {
    if (parameter.terms.is_grid && document()->is_blank() && history.steps.empty())
      step.arguments[parameter.name] = usual_size(*device);
  }
  selected_step = history.add(step).id;
  if (appearance.compare == Compare::before) appearance.compare = Compare::after;
}

void Viewer::style_as_rule_says(bool afresh) {
  const auto step = std::ranges::find(snapshot->recipe, "evolve", &RecipeStep::operation);
  const auto& readings = gallery->readings[Shown::result];
  if (step == snapshot->recipe.end() || !step->arguments.contains("rule") || !readings) return;
  const std::string& text = step->arguments.at("rule").text;
  if (std::exchange(styled_rule_, text) == text && !afresh) return;
  const auto rule = parsed_rule(text);
  if (!rule) return;
  std::vector<std::string> style = rule->styles;
  style.push_back(rule->shown);
  if (std::exchange(style_, style) == style && !afresh) return;

  const std::vector<std::string> names = shown_channel_names(readings->geometry);
  Looks& looks = looks_of(Shown::result);
  const auto shown = std::ranges::find(names, rule->shown) - names.begin();
  if (shown == std::ssize(names) || looks.size() != names.size()) return;
  for (ChannelLook& look : looks) look.visible = &look == &looks[shown];
  looks[shown].map = ColourMap::gray;
  looks[shown].tint.reset();
  appearance.channel = brush.field = static_cast<int>(shown);
  appearance.linear = true;
  const std::vector<std::string> maps = choice_names(ColourMap{});
  const std::vector<std::string> presets = choice_names(Preset{});
  for (const std::string& word : rule->styles) {
    const auto map = std::ranges::find(maps, word);
    if (map != maps.end()) {
      looks[shown].map = static_cast<ColourMap>(map - maps.begin());
    } else if (word == "shaded") {
      appearance.rendering = Rendering::shaded;
    } else if (const auto preset = std::ranges::find(presets, word); preset != presets.end()) {
      looks[shown].preset = static_cast<Preset>(preset - presets.begin());
      appearance.rendering = Rendering::shaded;
    } else {
      say(Message::Level::warning,
          fmt::format("'{}' after show is neither a colour map, a preset nor shaded.{}", word,
                      suggestion(word, maps)));
    }
  }
}

void Viewer::toggle_running() {
  for (const StepStatus& status : snapshot->steps) {
    if (status.state == StepStatus::State::running && status.iteration_limit != 1) {
      worker.control(status.id, Control::pause);
      return;
    }
  }
  for (const StepStatus& status : snapshot->steps) {
    if (status.state == StepStatus::State::paused) worker.control(status.id, Control::run);
  }
}

void Viewer::run_step(int step) {
  const StepStatus* status = status_of(step);
  if (status != nullptr && status->state == StepStatus::State::done)
    history.find(step)->endless = true;
  worker.control(step, Control::run);
}

void Viewer::toggle_pinned() {
  worker.pin(!has_pinned());
  appearance.compare = has_pinned() ? Compare::after : Compare::side_by_side;
}

const StepStatus* Viewer::brushed_step() const {
  const auto has_fields = [](const StepStatus& status) { return !status.fields.empty(); };
  const StepStatus* selected = status_of(selected_step);
  if (selected != nullptr && has_fields(*selected)) return selected;
  const auto first = std::ranges::find_if(snapshot->steps, has_fields);
  return first == snapshot->steps.end() ? nullptr : &*first;
}

void Viewer::paint_to(Vec3 position) {
  const StepStatus* step = brushed_step();
  if (step == nullptr) return;
  const StateField& field = step->fields[brush.field % step->fields.size()];
  const Vec3 from = std::exchange(brush.last, position).value_or(position);
  worker.paint(step->id, {camera.frame, from, position, field, brush.radius, brush.value});
  saved_.clear();
}

void Viewer::warn_if_steered(std::string_view what) {
  if (!snapshot->steered) return;
  say(Message::Level::warning,
      fmt::format(
          "this run was steered, and the {} has only its last settings, so it will not give "
          "what is shown. Save the result to keep that",
          what));
}

}  // namespace voxmill::internal::gui
