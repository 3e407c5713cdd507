#pragma once

#include "figure/flags.hpp"
#include "figure/subject.hpp"
#include "ops/declare/selection.hpp"

// A scene from the flags of `render`.

namespace voxmill::internal::figure {

// The first three are also the normals of those planes.
enum class Arrangement { xy, xz, yz, ortho, in_3d };
inline std::vector<std::string> choice_names(Arrangement) {
  return {"xy", "xz", "yz", "ortho", "3d"};
}

enum class Sampling { nearest, linear };
inline std::vector<std::string> choice_names(Sampling) { return {"nearest", "linear"}; }

enum class Framing { object, box };
inline std::vector<std::string> choice_names(Framing) { return {"object", "box"}; }

enum class Orientation { stored, patient };
inline std::vector<std::string> choice_names(Orientation) { return {"stored", "patient"}; }

struct CameraFlags {
  std::optional<Arrangement> view;
  std::optional<Projection> projection;
  std::optional<Counts> position;
  std::optional<Index> thickness;
  Index time = 0;
  std::optional<Sampling> interpolation;
  std::optional<Orientation> orientation;
  double azimuth = 30;
  double elevation = 20;
  bool perspective = false;
  std::optional<Framing> fit;
  double zoom = 1;
  std::optional<std::string> cut;
  bool slices = false;
  bool no_shadows = false;
  std::optional<Glyphs> vectors;
  Index vectors_across = 14;

  void parameters(auto& visit) {
    visit("view", view, "One plane, the three together, or the volume from any side",
          otherwise("xy, or 3d where another flag needs it"));
    visit("projection", projection, "What becomes of the voxels along the line of sight",
          otherwise("slice, or max in 3d"));
    visit("position", position, "The voxel that the planes pass through",
          at_least(0).otherwise("the centre"));
    visit("thickness", thickness, "Project only the slices within half of this from the position",
          at_least(1).unit("voxels").otherwise("all"));
    visit("time", time, "The time point, counted from 0", at_least(0));
    visit("interpolation", interpolation, "What lies between voxels",
          otherwise("nearest, or linear in 3d"));
    visit("orientation", orientation, "Patient puts the head up and the left on the right",
          otherwise("patient, where the file says how it lies"));
    visit("azimuth", azimuth, "How far the 3d view has gone round", Terms{}.unit("degrees"));
    visit("elevation", elevation, "How far the 3d view has risen", Terms{}.unit("degrees"));
    visit("perspective", perspective, "Draw what is nearer larger");
    visit("fit", fit, "What fills the 3d view",
          otherwise("the object if it is lit and keeps still, and else the box"));
    visit("zoom", zoom, "Enlarge this much, about the position if one is given",
          at_least(0.1).at_most(1000));
    visit("cut", cut, "Cut away what lies this way from the position: a direction z,y,x, or front",
          otherwise("nothing"));
    visit("slices", slices, "Put the three slices into the 3d view");
    visit("no-shadows", no_shadows, "Leave out shadows and ambient occlusion");
    visit("vectors", vectors,
          "Show three channels as a vector field; on a slice, streamlines are streaks",
          otherwise("none"));
    visit("vectors-across", vectors_across, "How dense the arrows or streamlines are",
          at_least(2).at_most(48));
  }
};

struct LookFlags {
  std::optional<Index> channel;
  std::optional<Picks> channels;
  PerChannel<double> low;
  PerChannel<double> high;
  PerChannel<double> gamma;
  PerChannel<ColourMap> colormap;
  std::optional<std::string> color;
  PerChannel<Preset> preset;
  std::optional<std::string> opacity_curve;
  std::optional<std::string> color_curve;
  PerChannel<Contour> level;
  VolumeArgument color_by;
  std::optional<double> color_by_low;
  std::optional<double> color_by_high;
  ColourMap color_by_map = ColourMap::viridis;
  VolumeArgument overlay;
  std::optional<double> label_opacity;
  bool label_outlines = false;

  void parameters(auto& visit) {
    visit("channel", channel, "One channel, counted from 0",
          at_least(0).otherwise("a coloured composite"));
    visit("channels", channels, "Several, in their colours: indices, names or ranges",
          otherwise("the first four"));
    visit("low", low, "The value at the bottom of the colour map", otherwise("automatic"));
    visit("high", high, "The value at the top of the colour map", otherwise("automatic"));
    visit("gamma", gamma, "Below 1 brightens faint values", above(0).otherwise("1"));
    visit("colormap", colormap, "The colours", otherwise("gray, or a colour for each channel"));
    visit("color", color, "In place of those, a colour such as #FF8000, or one per channel");
    visit("preset", preset, "Colours and opacities in 3d; from bone on they are for CT",
          otherwise("automatic"));
    visit("opacity-curve", opacity_curve, "Values with their opacities, such as 100:0,400:0.8",
          otherwise("the preset's"));
    visit("color-curve", color_curve,
          "Values with their colours in 3d, such as 100:#802010,400:#FFFFFF",
          otherwise("the preset's"));
    visit("level", level, "Of the surface", otherwise("between the background and the objects"));
    visit("color-by", color_by, "A volume whose values colour what is shown in 3d");
    visit("color-by-low", color_by_low, "Its value at the bottom of its colour map",
          otherwise("automatic"));
    visit("color-by-high", color_by_high, "And at the top", otherwise("automatic"));
    visit("color-by-map", color_by_map, "Its colours");
    visit("overlay", overlay, "Labels or a mask to show with the volume, each object in a colour");
    visit("label-opacity", label_opacity, "Of labels",
          at_least(0).at_most(1).otherwise("1, or 0.4 over a slice"));
    visit("label-outlines", label_outlines, "Outline labels on a slice, and do not fill them");
  }

  // In the order of Moment's.
  std::vector<VolumeArgument> others() const;
};

// Fills in the view and the projection that the other flags call for. Throws UsageError if they
// clash.
CameraFlags completed(CameraFlags camera, const LookFlags& looks, const FigureFlags& figure);

// Throws UsageError, with "--flag counts from 0", unless the value is below the count.
void require_below(std::string_view flag, Index value, Index count, const Shape& shape);

// In this order, and with completed flags.
void set_looks(Subject& subject, Device& device, const Moment& moment, const LookFlags& flags,
               bool in_3d, Monitor& monitor);
void set_panes(Subject& subject, Device& device, const Moment& moment, const CameraFlags& camera,
               const FigureFlags& figure);

}  // namespace voxmill::internal::figure
