#pragma once

#include "shaders/palette.hpp"
#include "shaders/rays.hpp"

namespace voxmill::internal::shaders {

// Adds one channel, composited front to back and lit from near the eye, to the canvas.
struct Shade {
  using Texel = float;
  static constexpr int batch = 1;
  static constexpr int opacity_steps = 64;
  static constexpr float unlit = 0.8F;

  FieldOf<const Rgba> canvas;
  Rays rays;
  // Three equal lengths along the screen's right, down and forward, for the gradient.
  Float3 probes[3];
  Palette palette;
  float opacity[opacity_steps + 2];  // of one step along the ray

  template <class Sampler>
  VOXMILL_SHARED float brightness(const Sampler& sampler, Float3 at) const {
    float slope[3];
    for (int i = 0; i < 3; ++i) {
      slope[i] = palette.scale * (sampler.linear({}, moved(at, probes[i], 1)) -
                                  sampler.linear({}, moved(at, probes[i], -1)));
    }
    const float steepness = sqrtf(slope[0] * slope[0] + slope[1] * slope[1] + slope[2] * slope[2]);
    if (!is_finite(steepness) || steepness < 1e-6F) return unlit;
    const float diffuse = fabsf(0.36F * slope[0] + 0.48F * slope[1] + 0.8F * slope[2]) / steepness;
    float gloss = fabsf(0.19F * slope[0] + 0.25F * slope[1] + 0.95F * slope[2]) / steepness;
    for (int i = 0; i < 5; ++i) gloss *= gloss;
    // Where the data is flat its gradient is noise, and there is no surface to light.
    return mix(unlit, 0.22F + 0.85F * diffuse + 0.3F * gloss, smaller(20 * steepness, 1.0F));
  }

  template <class Sampler>
  VOXMILL_SHARED Rgba operator()(const Sampler& sampler, Point pixel) const {
    // Starting each ray at its own depth turns the rings of regular sampling into fine grain.
    const float noise = 0.7548777F * static_cast<float>(pixel.x) +
                        0.5698403F * static_cast<float>(pixel.y + rays.first_row);
    const Rays::Ray ray = rays.through(pixel, noise - floorf(noise));
    if (ray.first > ray.last) return canvas[pixel];
    Vector3 light{0, 0, 0};
    float clear = 1;
    // A face that the box cuts through is no surface of the data, and is left unlit.
    bool in_cut = true;
    for (int k = ray.first; k <= ray.last && clear > 0.01F; ++k) {
      const Float3 at = moved(ray.start, rays.step, static_cast<float>(k));
      const float level = palette.level(sampler.linear({}, at));
      const float place = level * opacity_steps;
      const int below = static_cast<int>(place);
      const float alpha =
          mix(opacity[below], opacity[below + 1], place - static_cast<float>(below));
      in_cut = in_cut && alpha >= 1e-4F;
      if (alpha < 1e-4F) continue;
      const Rgba colour = palette.colour(level);
      const float weight = clear * alpha * (in_cut ? unlit : brightness(sampler, at));
      light.x += weight * static_cast<float>(colour.r);
      light.y += weight * static_cast<float>(colour.g);
      light.z += weight * static_cast<float>(colour.b);
      clear *= 1 - alpha;
    }
    return with_light(canvas[pixel], light.x, light.y, light.z);
  }
};

}  // namespace voxmill::internal::shaders
