#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "live/painter.hpp"

namespace voxmill::internal::gui {

// The CUDA device that draws the current OpenGL context, if one does.
std::optional<int> gpu_of_display();

// Copies pictures from a GPU's memory into OpenGL textures, without the host. All of it throws
// Error on failure.
class Interop {
 public:
  struct Copy {
    unsigned texture;
    // Of the painting's colours or its depths, which both take four bytes a pixel.
    const void* rows;
    Bytes pitch;
    std::shared_ptr<const live::Painting> painting;
  };

  virtual ~Interop() = default;

  // Throws, saying why, if this device and the current OpenGL context cannot share.
  static std::unique_ptr<Interop> connect(const DeviceInfo& device);

  // Queues them; OpenGL sees the result in what it draws next.
  virtual void copy(std::vector<Copy> copies) = 0;
  // Must come before a texture is resized or deleted.
  virtual void forget(unsigned texture) = 0;
};

}  // namespace voxmill::internal::gui
