#include "gui/display/presenter.hpp"

#include <glad/glad.h>

#include <algorithm>

namespace voxmill::internal::gui {
namespace {

// Textures grow in steps, because sharing a new one with CUDA is slow.
constexpr Index size_step = 256;

template <class T>
void upload(FieldOf<const T> pixels) {
  constexpr bool are_depths = std::is_same_v<T, float>;
  glPixelStorei(GL_UNPACK_ROW_LENGTH, static_cast<int>(pixels.row_stride));
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, static_cast<int>(pixels.extent.x),
                  static_cast<int>(pixels.extent.y), are_depths ? GL_RED : GL_RGBA,
                  are_depths ? GL_FLOAT : GL_UNSIGNED_BYTE, pixels.data);
  glPixelStorei(GL_UNPACK_ROW_LENGTH, 0);
}

}  // namespace

Presenter::Presenter(const DeviceInfo& device, bool try_interop)
    : on_cpu_(device.kind == DeviceKind::cpu) {
  try {
    if (on_cpu_) throw Error("the CPU is computing");
    if (!try_interop) throw Error("--no-interop was given");
    interop_ = Interop::connect(device);
  } catch (const Error& error) {
    why_no_interop_ = error.what();
  }
}

Presenter::~Presenter() {
  interop_.reset();
  for (const auto* textures : {&paintings_, &depths_, &thumbnails_}) {
    for (const auto& [slot, texture] : *textures) glDeleteTextures(1, &texture.name);
  }
}

void Presenter::reserve(Texture& texture, Index width, Index height, bool smooth,
                        bool holds_depths) {
  if (texture.name == 0) glGenTextures(1, &texture.name);
  glBindTexture(GL_TEXTURE_2D, texture.name);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, smooth ? GL_LINEAR : GL_NEAREST);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, smooth ? GL_LINEAR : GL_NEAREST);
  if (width == texture.width && height == texture.height) return;
  if (interop_) interop_->forget(texture.name);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
  glTexImage2D(GL_TEXTURE_2D, 0, holds_depths ? GL_R32F : GL_RGBA8, static_cast<int>(width),
               static_cast<int>(height), 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
  texture.width = width;
  texture.height = height;
}

void Presenter::update(const live::Gallery& gallery) {
  for (auto& [slot, texture] : paintings_) {
    if (!gallery.paintings.contains(slot)) texture.painting.reset();
  }
  std::vector<Interop::Copy> copies;
  for (const auto& [slot, painting] : gallery.paintings) {
    Texture& texture = paintings_[slot];
    const bool on_host = on_cpu_ || !painting->colours.empty();
    if (texture.painting == painting || (!on_host && !interop_)) continue;
    reserve(texture, std::max(texture.width, round_up(painting->view.width, size_step)),
            std::max(texture.height, round_up(painting->view.height, size_step)),
            painting->is_coarse);
    texture.painting = painting;
    const live::Canvas& canvas = painting->canvas;
    interop_ ? copies.push_back(
                   {texture.name, canvas.colours.field().data, canvas.colours.pitch(), painting})
             : upload(painting->colours_on_host());
    if (!painting->view.in_3d) continue;
    reserve(depths_[slot], texture.width, texture.height, false, true);
    interop_ ? copies.push_back({depths_[slot].name, canvas.depths.field().data,
                                 canvas.depths.pitch(), painting})
             : upload(painting->depths_on_host());
  }
  if (copies.empty()) return;
  try {
    interop_->copy(std::move(copies));
  } catch (const Error& error) {
    // The next order asks for pictures on the host.
    why_no_interop_ = error.what();
    interop_.reset();
    for (auto& [slot, texture] : paintings_) texture.painting.reset();
  }
}

std::optional<Presenter::Image> Presenter::image(int slot) const {
  const auto found = paintings_.find(slot);
  if (found == paintings_.end() || !found->second.painting) return std::nullopt;
  const Texture& texture = found->second;
  const live::View& view = texture.painting->view;
  const ImVec2 whole(static_cast<float>(texture.width), static_cast<float>(texture.height));
  const ImVec2 used(static_cast<float>(view.width), static_cast<float>(view.height));
  // Smoothing must not reach the unused part of the texture.
  const ImVec2 inset = texture.painting->is_coarse ? ImVec2(0.5F, 0.5F) : ImVec2();
  return Image{texture.name, inset / whole, (used - inset) / whole, view,
               view.in_3d ? depths_.at(slot).name : 0};
}

ImTextureID Presenter::thumbnail(int slot, const live::Thumbnail& picture, bool smooth) {
  Texture& texture = thumbnails_[slot];
  reserve(texture, picture.width, picture.height, smooth);
  upload<live::Rgba>({picture.pixels.data(), {1, picture.height, picture.width}, picture.width, 0});
  return texture.name;
}

}  // namespace voxmill::internal::gui
