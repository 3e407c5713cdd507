#pragma once

#include <algorithm>

#include "gui/viewer.hpp"

namespace voxmill::internal::gui {

// Values, laid out from left to right across a box.
struct Axis {
  Rect box;
  Limits range;

  float x_of(double value) const {
    const double part = (value - range.low) / (range.high - range.low);
    return std::lerp(box.min.x, box.max.x, static_cast<float>(std::clamp(part, 0.0, 1.0)));
  }
  double value_at(float x) const {
    return std::lerp(range.low, range.high, std::clamp((x - box.min.x) / box.size().x, 0.0F, 1.0F));
  }
};

// Counts are on a logarithmic scale, since the background would otherwise be all there is to see.
inline void draw_bars(const Axis& axis, const Histogram& histogram, ImU32 tint) {
  ImDrawList& list = *ImGui::GetWindowDrawList();
  list.AddRectFilled(axis.box.min, axis.box.max, colour::backdrop, px(3));
  const float tallest = std::log1p(std::max(std::ranges::max(histogram.counts), 1.0F));
  const auto edge = [&](std::size_t bin) {
    const double part = static_cast<double>(bin) / static_cast<double>(histogram.counts.size());
    return std::round(axis.x_of(std::lerp(histogram.range.low, histogram.range.high, part)));
  };
  for (std::size_t bin = 0; bin < histogram.counts.size(); ++bin) {
    const float height = 0.92F * axis.box.size().y * std::log1p(histogram.counts[bin]) / tallest;
    list.AddRectFilled({edge(bin), axis.box.max.y - height}, {edge(bin + 1), axis.box.max.y}, tint);
  }
}

inline ImU32 packed(Rgba pixel) { return IM_COL32(pixel.r, pixel.g, pixel.b, 255); }

}  // namespace voxmill::internal::gui
