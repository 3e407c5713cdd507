#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/size.hpp"

namespace voxmill::internal::data {

enum class Modality : std::uint8_t {
  widefield,
  confocal,
  spinning_disk,
  two_photon,
  light_sheet,
  brightfield
};

std::string_view name_of(Modality modality);
std::optional<Modality> parse_modality(std::string_view name);

// How a microscope took a volume, as far as its file says.
struct Acquisition {
  struct Channel {
    std::optional<double> emission_nm{};
    std::optional<double> excitation_nm{};
    // The pinhole's diameter. Micrometres become Airy units only through a magnification that
    // files do not state.
    std::optional<double> pinhole_airy{};
    std::optional<double> pinhole_um{};
    // 0xRRGGBB
    std::optional<std::uint32_t> colour{};

    friend bool operator==(const Channel&, const Channel&) = default;
  };
  using Quantity = std::optional<double> Channel::*;
  static constexpr std::array<std::pair<const char*, Quantity>, 4> quantities{
      {{"emission_nm", &Channel::emission_nm},
       {"excitation_nm", &Channel::excitation_nm},
       {"pinhole_airy", &Channel::pinhole_airy},
       {"pinhole_um", &Channel::pinhole_um}}};

  std::optional<double> na{};
  std::optional<double> immersion_index{};
  std::optional<Modality> modality{};
  // Empty, or one for each channel.
  std::vector<Channel> channels{};

  Channel channel(Index c) const { return c < std::ssize(channels) ? channels[c] : Channel{}; }
  // Whether any channel has it.
  bool has(Quantity quantity) const;
  bool has_colours() const;
  bool has_optics() const;
  // Takes note of one channel's. Transmitted light beside fluorescence does not count.
  void add_modality(std::optional<Modality> of_channel);

  friend bool operator==(const Acquisition&, const Acquisition&) = default;
};

// "confocal, NA 1.4, immersion index 1.518, emission 461,520 nm"
std::string optics_text(const Acquisition& taken);

// "#00FF80"
std::string colour_text(std::uint32_t colour);
// With or without the '#'. Of eight digits, the first two are an opacity.
std::optional<std::uint32_t> parse_colour(std::string_view text);

}  // namespace voxmill::internal::data
