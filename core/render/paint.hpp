#pragma once

#include <vector>

#include "render/contents.hpp"

namespace voxmill::internal::render {

// A picture on a device, with its depth as Band has it.
struct Canvas {
  Canvas(Device& device, const View& view)
      : colours(device.allocate<Rgba>({1, view.height, view.width})),
        depths(device.allocate(colours.extent())) {}

  PitchedBuffer<Rgba> colours;
  Buffer depths;
};

std::vector<Rgba> download_colours(Device& device, const Canvas& canvas);
std::vector<float> download_depths(Device& device, const Canvas& canvas);

// For each pixel of a finished picture.
inline int usual_rays(const Device& device) { return is_gpu(device) ? 16 : 4; }

// Draws pictures. It keeps what does not depend on the camera from one to the next, but no layer.
class Renderer {
 public:
  explicit Renderer(Device& device);
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;
  ~Renderer();

  // Does what all rows of the picture share. `paint` would else do it.
  void prepare(const Contents& contents, const View& view);
  // Queues rows [first_row, first_row + rows).
  void paint(const Contents& contents, const View& view, const Canvas& canvas, Index first_row,
             Index rows);
  // Points around all that stands out from the background, or else the corners of the scene.
  std::vector<Vec3> outline_of_object(const Contents& contents, View view);

 private:
  class Stage;

  Stage& stage_for(const Contents& contents, const View& view);

  Device& device_;
  std::unique_ptr<Stage> stage_;
};

}  // namespace voxmill::internal::render
