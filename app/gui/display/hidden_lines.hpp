#pragma once

#include <imgui.h>

#include <array>

namespace voxmill::internal::gui {

// Draws lines among Dear ImGui's, and leaves out what the depth of a picture hides.
class HiddenLines {
 public:
  // A picture's depths, and where it lies in the window. With no size it hides nothing.
  struct Cover {
    unsigned depths = 0;
    ImVec2 corner;
    float texels_per_pixel = 1;
    ImVec2 size;
    float convergence = 0;
    float slack = 0;
  };

  struct Line {
    // As View::projected gives z, after the window's x and y.
    std::array<std::array<float, 3>, 2> ends;
    float radius;
    ImU32 tint;
    Cover cover;
  };

  // Needs the window's OpenGL context.
  HiddenLines();
  HiddenLines(const HiddenLines&) = delete;
  HiddenLines& operator=(const HiddenLines&) = delete;
  ~HiddenLines();

  // Into the current window's list.
  void draw(const Line& line) const;

 private:
  unsigned program_;
};

}  // namespace voxmill::internal::gui
