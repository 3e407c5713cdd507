#include "gui/display/hidden_lines.hpp"

#include <glad/glad.h>

#include <map>
#include <string_view>

#include "base/error.hpp"

namespace voxmill::internal::gui {
namespace {

struct QueuedLine : HiddenLines::Line {
  unsigned program;
};

void attach_shader(unsigned program, GLenum kind, std::string_view name) {
  const std::map<std::string_view, std::string_view> sources{
#include "glsl.inc"
  };
  const char* text = sources.at(name).data();
  const auto size = static_cast<int>(sources.at(name).size());
  const unsigned shader = glCreateShader(kind);
  glShaderSource(shader, 1, &text, &size);
  glCompileShader(shader);
  glAttachShader(program, shader);
  glDeleteShader(shader);
}

void draw_queued_line(const ImDrawList*, const ImDrawCmd* command) {
  const auto& line = *static_cast<const QueuedLine*>(command->UserCallbackData);
  const HiddenLines::Cover& cover = line.cover;
  const ImGuiIO& io = ImGui::GetIO();
  const auto pixels = [&](float length) {
    return static_cast<int>(length * io.DisplayFramebufferScale.x);
  };
  const ImVec4 clip = command->ClipRect;
  if (clip.z <= clip.x || clip.w <= clip.y) return;
  glScissor(pixels(clip.x), pixels(io.DisplaySize.y - clip.w), pixels(clip.z - clip.x),
            pixels(clip.w - clip.y));
  int before = 0;
  glGetIntegerv(GL_CURRENT_PROGRAM, &before);
  glUseProgram(line.program);
  const auto at = [&](const char* name) { return glGetUniformLocation(line.program, name); };
  const ImVec4 tint = ImGui::ColorConvertU32ToFloat4(line.tint);
  glUniform2f(at("window"), io.DisplaySize.x, io.DisplaySize.y);
  glUniform3fv(at("ends"), 2, line.ends[0].data());
  glUniform1f(at("radius"), line.radius);
  glUniform4f(at("tint"), tint.x, tint.y, tint.z, tint.w);
  glUniform1f(at("convergence"), cover.convergence);
  glUniform1f(at("slack"), cover.slack);
  glUniform3f(at("picture"), cover.corner.x, cover.corner.y, cover.texels_per_pixel);
  glUniform2f(at("picture_size"), cover.size.x, cover.size.y);
  glBindTexture(GL_TEXTURE_2D, cover.depths);
  glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
  glUseProgram(before);
}

}  // namespace

HiddenLines::HiddenLines() : program_(glCreateProgram()) {
  attach_shader(program_, GL_VERTEX_SHADER, "segment");
  attach_shader(program_, GL_FRAGMENT_SHADER, "hidden_segment");
  glLinkProgram(program_);
  int is_linked = 0;
  glGetProgramiv(program_, GL_LINK_STATUS, &is_linked);
  if (is_linked != 0) return;
  std::array<char, 512> log{};
  glGetProgramInfoLog(program_, log.size(), nullptr, log.data());
  throw Error("this OpenGL cannot compile the window's GLSL 3.30: {}", log.data());
}

HiddenLines::~HiddenLines() { glDeleteProgram(program_); }

void HiddenLines::draw(const Line& line) const {
  QueuedLine queued{line, program_};
  ImGui::GetWindowDrawList()->AddCallback(draw_queued_line, &queued, sizeof queued);
}

}  // namespace voxmill::internal::gui
