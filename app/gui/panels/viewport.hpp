#pragma once

#include "gui/viewer.hpp"

namespace voxmill::internal::gui {

// A view in its place on the screen.
struct Viewport {
  int pane;
  Rect rect;
  View view;

  // The frame's length in one unit of the screen's coordinates.
  double scale() const { return view.pixel * ImGui::GetIO().DisplayFramebufferScale.x; }
  ImVec2 to_screen(Vec3 position) const {
    const Vec3 offset = view.projected(position) * (1 / scale());
    return rect.centre() + ImVec2(static_cast<float>(offset.x), static_cast<float>(offset.y));
  }
  Vec3 along_screen(ImVec2 by) const {
    return (view.basis.right * by.x + view.basis.down * by.y) * scale();
  }
  bool is_in_slice(Vec3 position, Vec3 voxel_size) const {
    return std::abs(view.depth_of(position)) <= length(view.basis.forward * voxel_size) / 2;
  }
  // What the pixel under the mouse shows.
  Vec3 under(ImVec2 mouse) const {
    return view.centre + along_screen(mouse + ImVec2(0.5F, 0.5F) - rect.centre());
  }
};

// Text that can be read on any picture. `pivot` says which part of it is at `position`.
void draw_caption(ImVec2 position, ImVec2 pivot, const std::string& words,
                  ImU32 tint = colour::text);
// The crosshair, the marks, the scale bar and the sides of a patient.
// `slot` is that of the picture which hides them in 3D.
void draw_overlays(Viewer& viewer, const Viewport& viewport, int slot);
// Those of the cutting plane, in the 3D pane.
void drag_handles(Viewer& viewer, const Viewport& viewport);
// They are stacked upwards from this corner.
void draw_colour_bars(Viewer& viewer, SourceId source, ImVec2 bottom_right, const Rect& pane);
// For each frame of a drag with the Line, Angle or Box tool.
void drag_mark(Viewer& viewer, Drag& drag, Mark::Kind kind, const Viewport& viewport);

}  // namespace voxmill::internal::gui
