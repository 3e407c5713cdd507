#pragma once

#include "live/session/camera.hpp"

// How the work is looked at. It is saved with it, but not undone.

namespace voxmill::internal::live {

enum class Compare { after, before, wipe, side_by_side, difference, checkerboard, two_colours };
inline std::vector<std::string> choice_names(Compare) {
  return {"after", "before", "wipe", "side-by-side", "difference", "checkerboard", "two-colours"};
}

enum class Rendering { max, shaded, surface, off };
inline std::vector<std::string> choice_names(Rendering) {
  return {"max", "shaded", "surface", "off"};
}

struct Appearance {
  int channel = 0;  // whose look is being edited
  int brush_field = 0;
  Compare compare = Compare::after;
  double wipe = 0.5;
  bool linear = false;
  bool show_crosshair = true;
  Glyphs glyphs = Glyphs::arrows;
  double glyphs_across = 14;
  Projection slab = Projection::slice;
  double slab_voxels = 9;  // the thickness, in the finest voxel's side
  Rendering rendering = Rendering::max;
  Clipping clipping;
  bool slices_in_3d = false;
  bool shadows = true;
  bool level_in_sigmas = false;
};

// Of one picture, in pixels.
struct PaneSize {
  Index width = 512;
  Index height = 512;
};

struct Presentation {
  Camera camera;
  Appearance appearance;
  Index time_point = 0;
  // The layer whose steps and looks are edited, and the one that it is compared with in place of
  // its own input.
  int active_layer = 0;
  int compared_layer = 0;
  int selected_mark = 0;
  bool preview = false;  // of the active layer's steps, on a box
  std::optional<int> maximised;
  std::array<PaneSize, pane_count> sizes;

  bool shows(int pane) const {
    return maximised.value_or(pane) == pane &&
           (pane != pane_3d || appearance.rendering != Rendering::off);
  }
  // With one ray for a pixel.
  View view_of(int pane, bool has_vectors) const;
};

}  // namespace voxmill::internal::live
