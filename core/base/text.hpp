#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/layers.hpp"

namespace voxmill::internal::base {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
// Keeps empty pieces and trims each one.
std::vector<std::string_view> split(std::string_view text, char separator);
// The pieces between runs of blanks.
std::vector<std::string_view> words_of(std::string_view text);

// Both read the whole of the trimmed text, whatever the locale, or give nothing.
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

// Drops the noise that a float or a change of unit leaves in a number's last digits.
double to_digits(double value, int significant);

// " Did you mean 'x'?" if one of `known` is a near miss for `word`, and "" otherwise.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace voxmill::internal::base
