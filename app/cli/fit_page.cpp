#include "cli/fit_page.hpp"

#include <algorithm>
#include <cmath>

#include "io/png.hpp"
#include "io/xml.hpp"

namespace voxmill::internal::cli {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.45 sans-serif; margin: 2em auto; max-width: 76em; padding: 0 1em; }
.cuts { display: grid; gap: 1em; grid-template-columns: repeat(auto-fit, minmax(16em, 1fr)); }
figure { margin: 0; }
img { display: block; image-rendering: pixelated; margin-top: 4px; width: 100%; }
.warning { color: #a33800; }
)";

struct Range {
  double low = 0;
  double high = 1;
};

// A thousandth of the voxels is clipped at each end.
Range range_of(const Exhibit& exhibit) {
  std::vector<float> values;
  for (const auto& cut : {exhibit.plane, exhibit.side})
    values.insert(values.end(), cut->floats().begin(), cut->floats().end());
  std::ranges::sort(values);
  const std::size_t clipped = exhibit.name == "PSF" ? 0 : values.size() / 1000;
  const Range range{values[clipped], values[values.size() - 1 - clipped]};
  const double largest = std::max(-range.low, range.high);
  return exhibit.name == "Residual" ? Range{-largest, largest} : range;
}

// `stretch` is how much taller than wide a pixel is.
std::string image_of(const Volume& cut, Range range, double gamma, double stretch) {
  const Extent extent = cut.shape().extent();
  Picture picture{extent.x, extent.rows(), {}};
  for (const float value : cut.floats()) {
    const double share =
        range.high > range.low ? (value - range.low) / (range.high - range.low) : 0;
    const auto grey = std::lround(255 * std::pow(std::clamp(share, 0.0, 1.0), gamma));
    picture.rgb.insert(picture.rgb.end(), 3, static_cast<std::uint8_t>(grey));
  }
  return fmt::format(
      R"(<img alt="" style="aspect-ratio: {:.4f}" src="{}"/>)",
      static_cast<double>(picture.width) / static_cast<double>(picture.height) / stretch,
      data_url_of(picture));
}

std::string figure_of(const Exhibit& exhibit, const Geometry& grid) {
  const Range range = range_of(exhibit);
  const double gamma = exhibit.name == "PSF" ? 0.3 : 1;
  const PerAxis<double> voxel = grid.voxel_size();
  return fmt::format(
      "<figure><figcaption><b>{}</b>, {:.3g} to {:.3g}{}</figcaption>{}{}</figure>\n", exhibit.name,
      range.low, range.high, gamma == 1 ? "" : fmt::format(", gamma {}", gamma),
      image_of(*exhibit.plane, range, gamma, voxel.y / voxel.x),
      grid.shape.z > 1 ? image_of(*exhibit.side, range, gamma, voxel.z / voxel.x) : "");
}

std::string plot_of(const std::vector<double>& misfits) {
  const auto height = [](double misfit) { return std::log(std::max(misfit, 1e-12)); };
  const auto [least, most] = std::ranges::minmax(misfits);
  std::string points;
  for (std::size_t i = 0; i < misfits.size(); ++i) {
    points += fmt::format(
        "{:.1f},{:.1f} ",
        500.0 * static_cast<double>(i) / std::max(static_cast<double>(misfits.size()) - 1, 1.0),
        2 + 116 * (height(most) - height(misfits[i])) /
                std::max(height(most) - height(least), 1e-9));
  }
  return fmt::format(
      R"(<p>The misfit went from {:.4g} to {:.4g} in {} iterations, here on a logarithmic scale.</p>
<svg width="500" height="120" style="background: #f2f2f2"><polyline points="{}" fill="none" stroke="#1763b0" stroke-width="2"/></svg>
)",
      misfits.front(), misfits.back(), misfits.size(), points);
}

}  // namespace

void FitPage::watch(const Iterate& step) {
  if (step.runner.steps_done() == 1) misfits_.clear();
  misfits_.push_back(step.runner.misfit().value_or(0));
  if (!step.runner.finished() || ++stacks_ > most_stacks) return;
  const Geometry& grid = *step.item.geometry;
  const Index channel = step.item.first_channel;
  sections_ += fmt::format(
      "<h2>Channel {}{}, time point {}</h2>\n<p><code>", channel,
      grid.channel_names.empty() ? "" : " (" + xml_escaped(grid.channel_names.at(channel)) + ")",
      step.item.time_point);
  for (const auto& [name, value] : step.runner.chosen())
    sections_ += fmt::format("--{} {} ", name, to_string(value));
  sections_ += "</code></p>\n<div class=\"cuts\">\n";
  for (const Exhibit& exhibit : step.runner.exhibits()) sections_ += figure_of(exhibit, grid);
  sections_ += "</div>\n" + plot_of(misfits_);
}

std::string FitPage::html(std::string_view title,
                          const std::vector<Messages::Message>& messages) const {
  std::string said;
  for (const auto& [text, is_warning] : messages) {
    said += fmt::format("<li{}{}</li>\n", is_warning ? R"( class="warning"><b>Warning:</b> )" : ">",
                        xml_escaped(text));
  }
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"/><meta name="voxmill-page-version" content="1"/>
<title>{0}</title><style>{1}</style></head><body>
<h1>{0}</h1>
<ul>{2}</ul>
<p>Each picture is one plane, above a cut along z. The residual is what the result leaves unexplained.
It should look like even noise: structure in it means a wrong PSF, or too few iterations.</p>
{3}{4}</body></html>
)",
      xml_escaped(title), style, said, sections_,
      stacks_ > most_stacks
          ? fmt::format("<p>These are the first {} of {} stacks.</p>\n", most_stacks, stacks_)
          : "");
}

}  // namespace voxmill::internal::cli
