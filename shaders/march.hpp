#pragma once

#include "shaders/lighting.hpp"
#include "shaders/surfaces.hpp"

namespace voxmill::internal::shaders {

// Draws all that has a place in depth, front to back in one march, so that each thing hides what
// lies behind it: clouds, surfaces, labels, slices, cut faces and rods. Light is added up as the
// square of a pixel's value, which is about what a screen gives.
struct March {
  using Form = StageChannel::Form;

  Rays rays;
  Channels3D channels;
  Rods rods;
  Lights lights;
  int slice_count;
  Float3 slice_point;
  Float3 slice_normals[3];
  int rays_per_pixel;
  // A cloud's light is worked out anew each time that this much of a pixel has been covered.
  float lighting_interval;

  // What one ray has gathered.
  struct Gathered {
    Float3 light;
    float clear = 1;
    float k = INFINITY;  // where it was half covered

    VOXMILL_SHARED void cover(float part, float at) {
      clear -= part;
      if (clear < 0.5F) k = smaller(k, at);
    }
  };

  // How far a ray has got in one channel.
  struct Progress {
    float from;   // where it next enters a brick that may show
    float until;  // and where it leaves that
    float sampled_at;
    float sample;  // a place in the transfer table, or a label
  };

  // Colour that has been gathered from clouds, and is yet to be lit.
  struct Unlit {
    Float3 colour;
    float weight = 0;
    float k = 0;
    int channel = 0;
  };

  VOXMILL_SHARED void meet_slices(const Ray& ray, Hit& hit) const {
    float nearest = INFINITY;
    float facing = 1;
    for (int i = 0; i < slice_count; ++i) {
      const float speed = inner(ray.step, slice_normals[i]);
      const float k = inner(slice_point - ray.start, slice_normals[i]) / speed;
      if (!(k >= ray.enter && k < smaller(nearest, ray.leave))) continue;
      nearest = k;
      facing = fabsf(speed) / norm(ray.step);
    }
    // A little shading tells the planes apart.
    if (nearest < hit.k)
      hit = {nearest, channels.flat_colour(ray.at(nearest), false) * mix(0.75F, 1, facing), {}, {}};
  }

  VOXMILL_SHARED void meet_surface(int c, const Ray& ray, Hit& hit) const {
    const StageChannel& channel = channels[c];
    Ray own = channel.own_part(ray);
    own.leave = smaller(own.leave, hit.k);
    const float k = own.is_empty() ? INFINITY : first_crossing(channel, own);
    if (k >= hit.k) return;
    const Float3 normal = k > own.enter ? normalised(channel.slope_at(own.at(k))) : Float3();
    const Float3 colour =
        colour_of(channel.transfer.at(channel.transfer.place_of(channel.level)).colour);
    hit = {k, channels.colour_at(c, ray.at(k), colour), norm(normal) > 0 ? normal : face_of(ray),
           channel.material};
  }

  static VOXMILL_SHARED Float3 face_of(const Ray& ray) {
    return normalised(inner(ray.face, ray.face) > 0 ? ray.face : ray.step);
  }

  // Where the user's cut goes through matter, it shows the values as a slice does.
  VOXMILL_SHARED void add_cut_face(const Ray& ray, Gathered& gathered) const {
    const Float3 position = ray.at(ray.enter + 1e-3F);
    float density = 0;
    VOXMILL_ROLLED
    for (int c = 0; c < channels.count; ++c) {
      const Float3 voxel = channels[c].from_stage.point(position);
      if (channels[c].is_solid() && channels[c].voxels.contain(voxel))
        density += channels[c].density_at(voxel);
    }
    const float part = saturated(40 * density);
    if (part == 0) return;
    const Float3 colour = channels.flat_colour(position, true);
    gathered.light = colour * colour * part;
    gathered.cover(part, ray.enter);
  }

  static VOXMILL_SHARED void look_ahead(const StageChannel& channel, const Ray& ray, float k,
                                        Progress& progress) {
    const Ray own = channel.own_part(ray);
    progress.from = progress.until = INFINITY;
    for (CellWalk walk(own, brick_side, larger(k, own.enter)); walk.enter < own.leave;
         walk.advance()) {
      if (!channel.may_show(channel.voxels.range_in(walk.cell))) continue;
      progress.from = walk.enter;
      progress.until = smaller(walk.leave(), own.leave);
      return;
    }
  }

  // Gives the optical depth from k to `end`, and adds to `found` the colour where light is first
  // stopped, times that depth. Lighting that very place leaves no rings.
  VOXMILL_SHARED float cross_cloud(int c, const Ray& ray, float k, float end, Progress& progress,
                                   Unlit& found) const {
    const StageChannel& channel = channels[c];
    const Transfer& transfer = channel.transfer;
    const auto place_at = [&](float at) {
      return transfer.place_of(channel.voxels.linear(channel.from_stage.point(ray.at(at))));
    };
    const float before = progress.sampled_at == k ? progress.sample : place_at(k);
    const float after = progress.sample = place_at(end);
    const float length = (end - k) * norm(ray.step);
    const float depth =
        smaller(before, after) > -1e6F ? transfer.mean_density(before, after) * length : 0;
    if (!(depth > 1e-5F)) return 0;
    float part = 0.5F;
    VOXMILL_ROLLED
    for (int i = 2; i < 7 && depth > 0.05F; ++i) {
      const float so_far = transfer.mean_density(before, mix(before, after, part)) * length * part;
      part += (so_far < smaller(depth / 2, 0.7F) ? 1.0F : -1.0F) /
              static_cast<float>(1U << static_cast<unsigned>(i));
    }
    const float at = mix(k, end, part);
    const Float3 colour =
        channels.colour_at(c, ray.at(at), colour_of(transfer.at(mix(before, after, part)).colour));
    found.colour = found.colour + colour * colour * depth;
    if (depth > found.weight) found = {found.colour, depth, at, c};
    return depth;
  }

  // Says whether the ray enters an object between k and `end`.
  VOXMILL_SHARED bool enter_object(int c, const Ray& ray, float k, float end, Progress& progress,
                                   Hit& hit) const {
    const StageChannel& channel = channels[c];
    const Ray own = ray.mapped(channel.from_stage);
    const float before = progress.sampled_at == k ? progress.sample : 0;
    const float label = progress.sample = object_at(channel.voxels, own.at(end));
    if (label == 0 || label == before) return false;
    VOXMILL_ROLLED
    for (int i = 0; i < 5; ++i) {
      const float middle = (k + end) / 2;
      (object_at(channel.voxels, own.at(middle)) == label ? end : k) = middle;
    }
    const Float3 slope =
        k > ray.enter ? slope_of_object(channel.voxels, own.at(end), label) : Float3();
    const Float3 normal = normalised(channel.from_stage.gradient_back(slope));
    hit = {end, channels.colour_at(c, ray.at(end), colour_of_label(label)),
           norm(normal) > 0 ? normal : face_of(ray), channel.material};
    return true;
  }

  VOXMILL_SHARED void add_light(const Ray& ray, Unlit& unlit, Gathered& gathered) const {
    const StageChannel& channel = channels[unlit.channel];
    const Float3 position = ray.at(unlit.k);
    Float3 normal;
    if (unlit.k < ray.enter + 0.5F) {
      normal = face_of(ray);
    } else if (channel.material.relief > 0) {
      const Float3 slope = channel.slope_at(channel.from_stage.point(position));
      // Where the data is flat its gradient is noise, and there is no surface to light.
      normal = normalised(slope) * saturated(60 * norm(slope));
    }
    gathered.light = gathered.light + lights.shine_on(unlit.colour, unlit.weight, position, normal,
                                                      normalised(ray.step) * -1, channel.material);
    unlit = {};
  }

  VOXMILL_SHARED void add_hit(const Ray& ray, const Hit& hit, float opacity,
                              Gathered& gathered) const {
    const float part = gathered.clear * opacity;
    const Float3 colour = hit.colour * hit.colour * part;
    gathered.light =
        gathered.light + (norm(hit.normal) == 0
                              ? colour
                              : lights.shine_on(colour, part, ray.at(hit.k), hit.normal,
                                                normalised(ray.step) * -1, hit.material));
    gathered.cover(part, hit.k);
  }

  // Steps end at `delay` past a whole number, so that each ray of a pixel samples other depths.
  VOXMILL_SHARED void add_clouds_and_labels(const Ray& ray, float delay, Gathered& gathered) const {
    Progress progress[Channels3D::most];
    for (int c = 0; c < channels.count; ++c) {
      const bool marches = channels[c].form == Form::cloud || channels[c].form == Form::labels;
      progress[c] = {INFINITY, marches ? -INFINITY : INFINITY, -INFINITY, 0};
    }
    Unlit unlit;
    for (float k = ray.enter; k < ray.leave;) {
      const float end = smaller(floorf(k - delay + 1.05F) + delay, ray.leave);
      float next = INFINITY;
      float depth = 0;
      Unlit found;
      VOXMILL_ROLLED
      for (int c = 0; c < channels.count; ++c) {
        Progress& own = progress[c];
        if (k >= own.until) look_ahead(channels[c], ray, k, own);
        next = smaller(next, own.from);
        if (own.from >= end) continue;
        if (channels[c].form == Form::cloud) {
          depth += cross_cloud(c, ray, k, end, own, found);
        } else if (Hit hit; enter_object(c, ray, k, end, own, hit)) {
          add_hit(ray, hit, channels[c].opacity, gathered);
        }
        own.sampled_at = end;
      }
      if (depth > 0) {
        const float part = gathered.clear * (1 - expf(-depth));
        unlit = {unlit.colour + found.colour * (part / depth), unlit.weight + part, found.k,
                 found.channel};
        gathered.cover(part, found.k);
      }
      k = gathered.clear < 0.004F ? INFINITY : larger(end, floorf(next - delay) + delay);
      if (unlit.weight > (k < ray.leave ? lighting_interval * (0.5F + delay) : 0))
        add_light(ray, unlit, gathered);
    }
  }

  VOXMILL_SHARED Gathered trace(Ray ray, float delay) const {
    Gathered gathered;
    if (ray.is_empty()) return gathered;
    if (ray.is_cut) add_cut_face(ray, gathered);
    if (gathered.clear == 0) return gathered;
    Hit hit;
    meet_slices(ray, hit);
    rods.meet(ray, hit);
    VOXMILL_ROLLED
    for (int c = 0; c < channels.count; ++c) {
      if (channels[c].form == Form::surface) meet_surface(c, ray, hit);
    }
    ray.leave = smaller(ray.leave, hit.k);
    add_clouds_and_labels(ray, delay, gathered);
    if (hit.k < INFINITY) add_hit(ray, hit, 1, gathered);
    return gathered;
  }

  VOXMILL_SHARED void operator()(const Band& band, Point pixel) const {
    const auto x = static_cast<float>(pixel.x);
    const auto y = static_cast<float>(pixel.y);
    const auto count = static_cast<float>(rays_per_pixel);
    // Neighbours' delays differ as much as they can, which makes the finest grain.
    const float grain = fraction_of(0.7548777F * x + 0.5698403F * y);
    Float3 light;
    float cover = 0;
    float k = INFINITY;
    VOXMILL_ROLLED
    for (int i = 0; i < rays_per_pixel; ++i) {
      const auto number = static_cast<float>(i);
      const float across = (number + 0.5F) / count - 0.5F;
      const float down = fraction_of(0.618034F * (number - (count - 1) / 2) + 0.5F) - 0.5F;
      const Gathered one =
          trace(rays.through(x + across, y + down), fraction_of(grain + 0.4142136F * number));
      light = light + one.light;
      cover += 1 - one.clear;
      k = smaller(k, one.k);
    }
    light = light * (1 / larger(cover, 1e-6F));
    band.colours[pixel] =
        pixel_of({sqrtf(light.z), sqrtf(light.y), sqrtf(light.x)}, cover / count / 0.996F);
    band.depths[pixel] = k * rays.step_depth;
  }
};

}  // namespace voxmill::internal::shaders
