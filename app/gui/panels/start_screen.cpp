#include <algorithm>

#include "gui/panels/panels.hpp"
#include "ops/rules/gallery.hpp"

namespace voxmill::internal::gui {
namespace {

constexpr auto first_rule = R"(# Edit any line, and press Ctrl+Enter. The brush (D) paints into it.
parameter rate = 0.1 in 0 .. 0.16
field u = r < size.x / 4
show u magma every 1

u = u + rate * laplacian(u)
plot highest = max(u)
)";

const std::map<std::string_view, Thumbnail>& gallery_pictures() {
  static const auto decoded = [] {
    const std::map<std::string_view, std::string_view> files{
#include "gallery_pictures.inc"
    };
    std::map<std::string_view, Thumbnail> all;
    for (const auto& [name, bytes] : files) {
      const Picture picture = decode_png(bytes);
      Thumbnail& made = all[name] = {picture.width, picture.height};
      for (auto rgb = picture.rgb.begin(); rgb != picture.rgb.end(); rgb += 3)
        made.pixels.push_back({rgb[0], rgb[1], rgb[2], 255});
    }
    return all;
  }();
  return decoded;
}

void draw_contents(Viewer& viewer) {
  const std::size_t recent = std::min<std::size_t>(viewer.recent.paths().size(), 6);
  // The mark: a voxel, with its faces in the colours of the axes.
  const ImVec2 middle = ImGui::GetCursorScreenPos() + px(22, 28);
  const std::array<ImVec2, 6> rim{px(-21, -12), px(0, -24), px(21, -12),
                                  px(21, 12),   px(0, 24),  px(-21, 12)};
  for (std::size_t face = 0; face < 3; ++face) {
    const ImVec2 at = middle + rim[2 * face + 1] * 0.06F;
    ImGui::GetWindowDrawList()->AddQuadFilled(at, at + rim[2 * face], at + rim[2 * face + 1],
                                              at + rim[(2 * face + 2) % 6], colour::axes[face]);
  }
  ImGui::SetCursorPosX(ImGui::GetCursorPosX() + px(60));
  bold("Voxmill", 54);
  ImGui::PushFont(nullptr, 20);
  wrapped("Look at a volume, and experiment on it live.");
  ImGui::PopFont();
  ImGui::Dummy(px(0, 8));
  const ImVec2 size((ImGui::GetContentRegionAvail().x - px(16)) / 3, px(42));
  if (button("Open a volume…", "Ctrl+O", size, true)) show_dialog(viewer, Dialog::open);
  ImGui::SameLine();
  if (button("Try the demo", "Watch a blurred, noisy specimen being deconvolved", size))
    open_demo(viewer);
  ImGui::SameLine();
  if (button("Write a rule", "Type how a field changes in one step, and watch it", size))
    open_rule(viewer, first_rule, true);
  ImGui::Dummy(px(0, 4));
  wrapped(
      "Or drop a file or folder here: TIFF, NIfTI, NRRD, MRC, MetaImage, DICOM, OME-Zarr or "
      "NumPy.");
  ImGui::Dummy(px(0, 8));
  heading("Or run a simulation, and steer it");
  draw_gallery(viewer);
  if (recent == 0) return;
  ImGui::Dummy(px(0, 8));
  heading("Recent");
  for (std::size_t i = 0; i < recent; ++i) {
    const std::filesystem::path path = viewer.recent.paths()[i];
    ImGui::PushID(static_cast<int>(i));
    if (list_item(path.filename(), false)) open_file(viewer, path);
    ImGui::PopID();
    tooltip(path.string());
  }
}

}  // namespace

void draw_gallery(Viewer& viewer) {
  constexpr int columns = 4;
  const float side =
      std::floor((ImGui::GetContentRegionAvail().x - (columns - 1) * px(6)) / columns);
  ImDrawList& list = *ImGui::GetWindowDrawList();
  int place = 0;
  for (const GalleryRule& rule : gallery_rules()) {
    if (place % columns > 0) ImGui::SameLine(0, px(6));
    const std::string name(rule.name);
    if (ImGui::InvisibleButton(name.c_str(), {side, side})) {
      viewer.dialogs.open = Dialog::none;
      open_rule(viewer, name, true);
    }
    mark("Gallery/" + name);
    const Rect box = last_item();
    if (const auto found = gallery_pictures().find(rule.name); found != gallery_pictures().end()) {
      list.AddImageRounded(
          viewer.screen.presenter.thumbnail(gallery_slots + place, found->second, true), box.min,
          box.max, {0, 0}, {1, 1}, IM_COL32_WHITE, px(5));
    }
    list.AddRectFilled({box.min.x, box.max.y - px(24)}, box.max, colour::hex(0, 170), px(5),
                       ImDrawFlags_RoundCornersBottom);
    list.AddRect(box.min, box.max, ImGui::IsItemHovered() ? colour::accent : colour::field, px(5));
    list.AddText({box.min.x + px(8), box.max.y - px(21)}, colour::text, name.c_str());
    tooltip(rule.title());
    ++place;
  }
}

void draw_start_screen(Viewer& viewer, const Rect& area) {
  ImGui::GetWindowDrawList()->AddRectFilled(area.min, area.max, colour::backdrop);
  const float width = std::min(px(620), area.size().x);
  const auto recent = static_cast<float>(std::min<std::size_t>(viewer.recent.paths().size(), 6));
  const float height = px(560 + (recent > 0 ? 50 + 24 * recent : 0));
  const ImVec2 corner(std::floor(area.centre().x - width / 2),
                      std::floor(std::max(area.centre().y - 0.55F * height, area.min.y)));
  ImGui::SetCursorScreenPos(corner);
  ImGui::PushStyleVar(ImGuiStyleVar_WindowPadding, px(8, 8));
  const bool visible = ImGui::BeginChild("start", {width, area.max.y - corner.y},
                                         ImGuiChildFlags_AlwaysUseWindowPadding);
  ImGui::PopStyleVar();
  if (visible) draw_contents(viewer);
  ImGui::EndChild();
}

}  // namespace voxmill::internal::gui
