#version 330 core
// A rectangle around a segment. Places are in pixels from the top left of the window.

uniform vec2 window;
uniform vec3 ends[2];
uniform float radius;
out vec2 place;

void main() {
  vec2 low = min(ends[0].xy, ends[1].xy) - radius - 1.0;
  vec2 high = max(ends[0].xy, ends[1].xy) + radius + 1.0;
  place = clamp(mix(low, high, vec2(gl_VertexID & 1, gl_VertexID >> 1)), vec2(0.0), window);
  gl_Position = vec4((2.0 * place / window - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
