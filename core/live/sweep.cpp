#include "live/sweep.hpp"

#include <algorithm>

#include "render/presets.hpp"

namespace voxmill::internal::live {

SweepPicture picture_of(Device& device, Stack& stack, const Sweep& sweep, std::size_t variant) {
  try {
    const Uploaded result = stack.computed_with(sweep.variants.at(variant));
    const auto layer = LayerMaker(device).make(result.geometry, result.channels());
    const Looks looks =
        sweep.looks.size() == layer->channels.size() ? sweep.looks : default_looks(layer->geometry);
    const View& view = sweep.view;
    const Canvas canvas(device, view);
    Renderer renderer(device);
    renderer.paint(
        {sweep.frame, {{layer, resolved(looks, histograms_of(device, *layer), layer->geometry)}}},
        view, canvas, 0, view.height);
    const auto shown = std::ranges::find(looks, true, &ChannelLook::visible) - looks.begin();
    const Summary& values = layer->channels[shown % std::ssize(looks)].summary;
    return {{view.width, view.height, download_colours(device, canvas)},
            fmt::format("values from {:.4g} to {:.4g}", values.min, values.max)};
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

}  // namespace voxmill::internal::live
