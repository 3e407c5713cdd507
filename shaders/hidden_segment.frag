#version 330 core
// A line with round ends, or a dot, which the picture hides where that is nearer.

// Their z is depth / (1 + depth * convergence), which is linear across the screen.
uniform vec3 ends[2];
uniform float radius;
uniform vec4 tint;
uniform float convergence;
uniform float slack;
uniform sampler2D depths;
// The picture's corner in the window, and its pixels for each of the window's.
uniform vec3 picture;
uniform vec2 picture_size;
in vec2 place;
out vec4 colour;

void main() {
  vec3 along = ends[1] - ends[0];
  float part = dot(place - ends[0].xy, along.xy) / max(dot(along.xy, along.xy), 1e-6);
  vec3 nearest = ends[0] + clamp(part, 0.0, 1.0) * along;
  float cover = clamp(radius + 0.5 - distance(place, nearest.xy), 0.0, 1.0);
  vec2 texel = (place - picture.xy) * picture.z;
  if (all(greaterThanEqual(texel, vec2(0.0))) && all(lessThan(texel, picture_size))) {
    float depth = nearest.z / (1.0 - nearest.z * convergence);
    if (depth > texelFetch(depths, ivec2(texel), 0).r + slack) discard;
  }
  colour = vec4(tint.rgb, tint.a * cover);
}
