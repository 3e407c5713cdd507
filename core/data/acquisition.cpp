#include "data/acquisition.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace voxmill::internal::data {
namespace {

constexpr std::array<std::string_view, 6> modality_names{
    "widefield", "confocal", "spinning-disk", "two-photon", "light-sheet", "brightfield"};

}  // namespace

std::string_view name_of(Modality modality) {
  return modality_names.at(static_cast<std::size_t>(modality));
}

std::optional<Modality> parse_modality(std::string_view name) {
  const auto* found = std::ranges::find(modality_names, name);
  if (found == modality_names.end()) return std::nullopt;
  return static_cast<Modality>(found - modality_names.begin());
}

bool Acquisition::has(Quantity quantity) const {
  return std::ranges::any_of(channels,
                             [&](const Channel& one) { return (one.*quantity).has_value(); });
}

bool Acquisition::has_colours() const {
  return std::ranges::any_of(channels, [](const Channel& one) { return one.colour.has_value(); });
}

bool Acquisition::has_optics() const {
  return na || immersion_index || modality ||
         std::ranges::any_of(quantities, [&](const auto& entry) { return has(entry.second); });
}

void Acquisition::add_modality(std::optional<Modality> of_channel) {
  if (of_channel && modality.value_or(Modality::brightfield) == Modality::brightfield)
    modality = of_channel;
}

std::string optics_text(const Acquisition& taken) {
  std::vector<std::string> parts;
  if (taken.modality) parts.emplace_back(name_of(*taken.modality));
  if (taken.na) parts.push_back(fmt::format("NA {:.6g}", *taken.na));
  if (taken.immersion_index)
    parts.push_back(fmt::format("immersion index {:.7g}", *taken.immersion_index));
  for (const auto& [key, quantity] : Acquisition::quantities) {
    if (!taken.has(quantity)) continue;
    std::vector<std::string> values;
    for (const auto& channel : taken.channels) {
      const std::optional<double> value = channel.*quantity;
      values.push_back(value ? fmt::format("{:.6g}", *value) : "?");
    }
    const auto words = split(key, '_');
    parts.push_back(fmt::format("{} {} {}", words[0], fmt::join(values, ","),
                                words[1] == "airy" ? "Airy units" : words[1]));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string colour_text(std::uint32_t colour) { return fmt::format("#{:06X}", colour); }

std::optional<std::uint32_t> parse_colour(std::string_view text) {
  if (text.starts_with('#')) text.remove_prefix(1);
  std::uint32_t colour = 0;
  if ((text.size() != 6 && text.size() != 8) ||
      std::from_chars(text.begin(), text.end(), colour, 16).ptr != text.end())
    return std::nullopt;
  return colour & 0xFFFFFF;
}

}  // namespace voxmill::internal::data
