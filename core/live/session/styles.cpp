#include <algorithm>

#include "base/text.hpp"
#include "expression/rule.hpp"
#include "live/session/comparison.hpp"

// The looks that the user has not chosen.

namespace voxmill::internal::live {

void Session::update_styles() {
  constexpr int magnitude_channel = 3;
  for (WorkLayer& one : history.work.layers) {
    bool afresh = false;
    for (const Shown shown : all_sources) {
      const Readings* readings = gallery_->readings_of({one.id, shown});
      Style& style = one.styles[shown];
      if (readings == nullptr || style.suits(readings->geometry) ||
          (readings->is_interim && !style.looks.empty()))
        continue;
      const Geometry& geometry = readings->geometry;
      // It may still be of the file as it was before it was taken for vectors.
      if (one.as_vectors && geometry.shape.c == 3 && !geometry.vector_field) continue;
      style = {default_looks(geometry, shown == Shown::difference), geometry.vector_field,
               geometry.labels};
      if (geometry.vector_field && one.id == presentation.active_layer)
        presentation.appearance.channel = magnitude_channel;
      afresh = afresh || shown == Shown::result;
    }
    style_as_rule_says(one, afresh);
  }
}

void Session::style_as_rule_says(WorkLayer& layer, bool afresh) {
  const Recipe& recipe = snapshot(layer.id).recipe;
  const auto step = std::ranges::find(recipe, "evolve", &RecipeStep::operation);
  const Readings* readings = gallery_->readings_of({layer.id, Shown::result});
  if (step == recipe.end() || !step->arguments.contains("rule") || readings == nullptr) return;
  LayerRun& run = runs_.at(layer.id);
  const std::string& text = step->arguments.at("rule").text;
  if (std::exchange(run.styled_rule, text) == text && !afresh) return;
  expression::Rule rule;
  try {
    rule = expression::parse_rule(text);
  } catch (const expression::Mistake&) {
    return;
  }
  std::vector<std::string> style = rule.styles;
  style.push_back(rule.shown);
  const bool is_same = std::exchange(run.rule_style, style) == style;
  if ((std::exchange(run.keeps_saved_style, false) || is_same) && !afresh) return;

  const std::vector<std::string> names = shown_channel_names(readings->geometry);
  Looks& looks = looks_of(*this, {layer.id, Shown::result});
  const auto shown = std::ranges::find(names, rule.shown) - names.begin();
  if (shown == std::ssize(names) || looks.size() != names.size()) return;
  for (ChannelLook& look : looks) look.visible = &look == &looks[shown];
  looks[shown].map = ColourMap::gray;
  looks[shown].tint.reset();
  Appearance& appearance = presentation.appearance;
  appearance.channel = appearance.brush_field = static_cast<int>(shown);
  appearance.linear = true;
  const std::vector<std::string> maps = choice_names(ColourMap{});
  const std::vector<std::string> presets = choice_names(Preset{});
  for (const std::string& word : rule.styles) {
    const auto map = std::ranges::find(maps, word);
    if (map != maps.end()) {
      looks[shown].map = static_cast<ColourMap>(map - maps.begin());
    } else if (word == "shaded") {
      appearance.rendering = Rendering::shaded;
    } else if (const auto preset = std::ranges::find(presets, word); preset != presets.end()) {
      looks[shown].preset = static_cast<Preset>(preset - presets.begin());
      appearance.rendering = Rendering::shaded;
    } else {
      messages_.push_back(
          {Message::Level::warning,
           fmt::format("'{}' after show is neither a colour map, a preset nor shaded.{}", word,
                       suggestion(word, maps))});
    }
  }
}

}  // namespace voxmill::internal::live
