#pragma once

#include "shaders/material.hpp"
#include "shaders/palette.hpp"
#include "shaders/sampling.hpp"

// A 3D picture is made in the stage: the frame, scaled so that what is shown is 300 units across.

namespace voxmill::internal::shaders {

struct StageChannel {
  enum class Form {
    flat,  // it shows only on slices and cut faces
    cloud,
    surface,
    labels,
    unseen,  // it only colours another
  };

  Voxels voxels;
  Placement from_stage;
  Form form;
  Palette palette;
  Transfer transfer;
  Material material;
  float level;    // of a surface, which encloses what is higher
  float sign;     // -1 if it encloses what is lower
  float opacity;  // of labels
  int coloured_by;

  VOXMILL_SHARED bool may_show(ValueRange range) const {
    if (!(range.low <= range.high)) return false;
    if (form == Form::labels) return range.low != 0 || range.high != 0;
    if (form == Form::surface) return sign > 0 ? range.high >= level : range.low <= level;
    return transfer.mean_density(transfer.place_of(range.low) - 1,
                                 transfer.place_of(range.high) + 1) > 0;
  }
  VOXMILL_SHARED bool is_solid() const { return form != Form::flat && form != Form::unseen; }
  VOXMILL_SHARED float density_at(Float3 voxel) const {
    constexpr float opaque = 1e3F;
    if (form == Form::labels) return fabsf(voxels.nearest(voxel)) > 0 ? opaque : 0;
    const float value = voxels.linear(voxel);
    if (form == Form::surface) return sign * (value - level) >= 0 ? opaque : 0;
    return is_finite(value) ? transfer.at(transfer.place_of(value)).density : 0;
  }
  // Downhill in the stage, and for each voxel as a part of the palette's range.
  VOXMILL_SHARED Float3 slope_at(Float3 voxel) const {
    Float3 sum;
    const int scales = material.hides_steps ? 3 : 1;
    VOXMILL_ROLLED
    for (int i = 0; i < scales; ++i)
      sum = sum + voxels.gradient(voxel, 0.7F + 0.6F * static_cast<float>(i));
    sum = sum * (-sign * palette.scale / static_cast<float>(scales));
    return normalised(from_stage.gradient_back(sum)) * norm(sum);
  }
  // The part of a ray of the stage that lies in it, in its voxels.
  VOXMILL_SHARED Ray own_part(const Ray& ray) const {
    Ray own = ray.mapped(from_stage);
    // A margin keeps the faces that it shares with the stage from counting twice.
    own.keep_within(Float3::all(-0.51F), voxels.sides - Float3::all(0.49F));
    return own;
  }
};

struct Channels3D {
  static constexpr int most = 8;

  StageChannel all[most];
  int count;

  VOXMILL_SHARED const StageChannel& operator[](int c) const { return all[c]; }

  // `own` is the colour that the channel has where no other colours it.
  VOXMILL_SHARED Float3 colour_at(int c, Float3 position, Float3 own) const {
    if (all[c].coloured_by < 0) return own;
    const StageChannel& other = all[all[c].coloured_by];
    const Float3 voxel = other.from_stage.point(position);
    const float value = other.voxels.contain(voxel) ? other.voxels.linear(voxel) : NAN;
    return value <= INFINITY ? other.palette.colour(value) : Float3::all(0.6F);
  }

  // As a slice shows it. A cut face belongs to what it cuts, and takes the same colouring.
  VOXMILL_SHARED Float3 flat_colour(Float3 position, bool is_cut) const {
    Float3 colour;
    VOXMILL_ROLLED
    for (int c = 0; c < count; ++c) {
      const StageChannel& channel = all[c];
      const Float3 voxel = channel.from_stage.point(position);
      if (channel.form == StageChannel::Form::unseen || !channel.voxels.contain(voxel)) continue;
      if (channel.form != StageChannel::Form::labels) {
        const Float3 own = channel.palette.colour(channel.voxels.linear(voxel));
        colour = colour + (is_cut ? colour_at(c, position, own) : own);
      } else if (const float label = channel.voxels.nearest(voxel); fabsf(label) > 0) {
        colour = colour * (1 - channel.opacity) + colour_of_label(label) * channel.opacity;
      }
    }
    return colour;
  }
};

// Cubic cells over the stage.
struct Lattice {
  Float3 corner;
  float side = 1;
  Extent cells;

  // With the middle of cell i at i.
  VOXMILL_SHARED Float3 place_of(Float3 position) const {
    return (position - corner) * (1 / side) - Float3::all(0.5F);
  }
  VOXMILL_SHARED Float3 position_of(Float3 place) const {
    return corner + (place + Float3::all(0.5F)) * side;
  }
  VOXMILL_SHARED Point cell_near(Float3 place) const {
    Point cell = whole_part(place + Float3::all(0.5F));
    VOXMILL_UNROLLED
    for (int axis = 0; axis < 3; ++axis)
      cell[axis] = clamped<Index>(cell[axis], 0, cells[axis] - 1);
    return cell;
  }
  VOXMILL_SHARED Index number_of(Point cell) const {
    return (cell.z * cells.y + cell.y) * cells.x + cell.x;
  }
};

// The nearest opaque thing along a ray.
struct Hit {
  float k = INFINITY;
  Float3 colour;
  Float3 normal;  // zero for what is shown unlit
  Material material;
};

}  // namespace voxmill::internal::shaders
