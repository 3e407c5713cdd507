#include <imgui.h>
#include <imgui_stdlib.h>

#include <algorithm>

#include "base/text.hpp"
#include "gui/panels/panels.hpp"

namespace voxmill::internal::gui {
namespace {

// Those that have every word, the ones that have the first in their name before the others.
std::vector<const OperationType*> found_by(const std::string& search) {
  const std::string lower = to_lower(search);
  const std::vector<std::string_view> words = words_of(lower);
  std::vector<const OperationType*> found;
  for (const OperationType& type : operations()) {
    std::string all = fmt::format("{} {} {}", type.name, type.summary,
                                  family_names.at(static_cast<std::size_t>(type.family)));
    for (const Parameter& parameter : type.parameters) {
      for (const std::string& choice : parameter.choices) all += " " + choice;
    }
    all = to_lower(all);
    if (std::ranges::all_of(
            words, [&](std::string_view word) { return all.find(word) != std::string::npos; }))
      found.push_back(&type);
  }
  std::ranges::stable_sort(found, {},
                           [&](const OperationType* type) { return type->name.find(words.at(0)); });
  found.resize(std::min<std::size_t>(found.size(), 16));
  return found;
}

const OperationType* choose_among_found(const std::string& search, bool takes_first) {
  const std::vector<const OperationType*> found = found_by(search);
  const OperationType* chosen = takes_first && !found.empty() ? found[0] : nullptr;
  if (found.empty()) text("No step has those words", colour::muted);
  for (const OperationType* type : found) {
    if (ImGui::Selectable(title_of(type->name).c_str(), type == found[0])) chosen = type;
    mark("Add/" + type->name);
    ImGui::SameLine(px(160));
    text(fitted(type->summary, px(520)), colour::muted);
  }
  return chosen;
}

const OperationType* choose_by_family() {
  constexpr int lines_per_column = 18;
  const OperationType* chosen = nullptr;
  std::string help = "Point at a step to see what it does";
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, px(4));
  if (ImGui::BeginTable("operations", 4, ImGuiTableFlags_SizingFixedFit)) {
    Index lines = lines_per_column;
    for (std::size_t number = 0; number < family_names.size(); ++number) {
      const auto family = static_cast<Family>(number);
      const Index count = std::ranges::count(operations(), family, &OperationType::family) + 1;
      if (lines += count; lines > lines_per_column) {
        ImGui::TableNextColumn();
        lines = count;
      }
      text(fmt::format("{}      ", family_names.at(number)), colour::muted);
      for (const OperationType& type : operations()) {
        if (type.family != family) continue;
        if (ImGui::Selectable(title_of(type.name).c_str())) chosen = &type;
        if (ImGui::IsItemHovered()) help = type.summary;
        mark("Add/" + type.name);
      }
      ImGui::Dummy(px(0, 6));
    }
    ImGui::EndTable();
  }
  ImGui::PopStyleVar();
  ImGui::Separator();
  text(fitted(help, ImGui::GetContentRegionAvail().x), colour::muted);
  return chosen;
}

}  // namespace

void draw_add_menu(Viewer& viewer) {
  align_right(px(96));
  if (button("Add step", "Each step works on the result of the one above", px(96, 0), true))
    ImGui::OpenPopup("add");
  ImGui::SetNextWindowPos(
      {ImGui::GetWindowPos().x + px(10),
       std::min(last_item().max.y + px(4), 0.25F * ImGui::GetIO().DisplaySize.y)});
  if (!ImGui::BeginPopup("add")) return;
  std::string& search = viewer.tools.search;
  if (ImGui::IsWindowAppearing()) {
    search.clear();
    ImGui::SetKeyboardFocusHere();
  }
  ImGui::SetNextItemWidth(px(520));
  const bool entered = ImGui::InputTextWithHint("##search", "Search, and press Enter for the first",
                                                &search, ImGuiInputTextFlags_EnterReturnsTrue);
  mark("Search");
  if (const OperationType* chosen =
          trim(search).empty() ? choose_by_family() : choose_among_found(search, entered)) {
    add_step(viewer, *chosen);
    ImGui::CloseCurrentPopup();
  }
  ImGui::EndPopup();
}

}  // namespace voxmill::internal::gui
