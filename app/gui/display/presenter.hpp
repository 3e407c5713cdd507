#pragma once

#include <imgui.h>

#include "gui/display/interop.hpp"
#include "render/kernel_report.hpp"

namespace voxmill::internal::gui {

// Keeps an OpenGL texture for each painting: through interop where that works, and otherwise
// through the host.
class Presenter {
 public:
  struct Image {
    ImTextureID texture;
    ImVec2 uv_min;
    ImVec2 uv_max;
    const live::View& view;
    unsigned depths;  // a texture of floats, for a view in 3D
  };

  Presenter(const DeviceInfo& device, bool try_interop);
  Presenter(const Presenter&) = delete;
  Presenter& operator=(const Presenter&) = delete;
  ~Presenter();

  bool uses_interop() const { return interop_ != nullptr; }
  const std::string& why_no_interop() const { return why_no_interop_; }

  void update(const live::Gallery& gallery);
  std::optional<Image> image(int slot) const;
  // A small picture from the host, under any number that the caller likes.
  ImTextureID thumbnail(int slot, const live::Thumbnail& picture, bool smooth = false);

 private:
  struct Texture {
    unsigned name = 0;
    Index width = 0;
    Index height = 0;
    std::shared_ptr<const live::Painting> painting;
  };

  // Binds it, with this size.
  void reserve(Texture& texture, Index width, Index height, bool smooth, bool holds_depths = false);

  bool on_cpu_;
  std::unique_ptr<Interop> interop_;
  std::string why_no_interop_;
  std::map<int, Texture> paintings_;
  std::map<int, Texture> depths_;
  std::map<int, Texture> thumbnails_;
};

}  // namespace voxmill::internal::gui
