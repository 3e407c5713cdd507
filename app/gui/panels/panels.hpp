#pragma once

#include "gui/actions.hpp"

// Each draws one part of the window, from the viewer's state and into it.

namespace voxmill::internal::gui {

// The presenter's thumbnails are numbered from these.
enum ThumbnailSlot : int { kernel_slots = 0, gallery_slots = 100, sweep_slots = 200 };

// workspace.cpp: all of the window.
void draw_workspace(Viewer& viewer);

// start_screen.cpp
void draw_start_screen(Viewer& viewer, const Rect& area);
void draw_gallery(Viewer& viewer);

// menus.cpp
void draw_menus(Viewer& viewer);
void draw_toolbar(Viewer& viewer);
void handle_shortcuts(Viewer& viewer);
void draw_help();

// panes.cpp
void draw_panes(Viewer& viewer, const Rect& area);
void toggle_maximised(Viewer& viewer, int pane);
// What the pane would show if it had a square of that side.
View square_view(const Viewer& viewer, int pane, float side);

// layers.cpp
void draw_layers(Viewer& viewer);

// add_step.cpp
void draw_add_menu(Viewer& viewer);

// brush.cpp
// The selected step if it has a state to paint into, or else the first that has; null if none has.
const StepStatus* brushed_step(const Viewer& viewer);
bool can_paint(const Viewer& viewer);
// Selects the step that it paints into. Labels are given one.
void take_up_brush(Viewer& viewer);
void paint_to(Viewer& viewer, Drag& drag, int pane, Vec3 position);
// The brush's settings in those two kinds of step.
void edit_field_brush(Viewer& viewer, const StepStatus& status);
bool is_painting(const RecipeStep& step);
void edit_label_brush(Viewer& viewer, Step& step);

// steps.cpp
void draw_steps(Viewer& viewer);
// The validator speaks of "--wide-sigma" where the window has "Wide sigma".
std::string in_window_terms(std::string message, const OperationType& type);

// transport.cpp: all that a step has for iterating.
void draw_transport(Viewer& viewer, const OperationType& type, Step& step,
                    const StepStatus& status);

// rule_editor.cpp
// The parameter of the selected step that is written in the editor; null if there is none.
const Parameter* edited_script(Viewer& viewer);
void draw_editor(Viewer& viewer, const Parameter& script);
// The parameters that a step's texts declare, with the values that it has set.
std::vector<expression::Slider> sliders_of(const Step& step);
void set_slider(Step& step, const std::string& name, double value);
void draw_sliders(Step& step);

// sweep.cpp
bool can_sweep(const Step& step);
void draw_sweep(Viewer& viewer);

// links.cpp
// The widgets of one parameter of a step, or of its input, with earlier steps and other layers on
// offer.
void edit_port_or_parameter(Viewer& viewer, Step& step, const Parameter& parameter);

// Starting values that give way to it go. An empty text removes it.
void set_argument(Step& step, const std::string& name, const std::string& text);

// results.cpp: the tables, curves and findings of a step.
void draw_results(Viewer& viewer, const OperationType& type,
                  const std::shared_ptr<const Results>& results);

// display.cpp
void draw_display(Viewer& viewer);
void draw_gradient(const Rect& where, const ChannelLook& look);
bool edit_colour(const std::string& name, std::uint32_t& colour);
bool may_be_ct(const Readings& readings);
void edit_limits(const Histogram& histogram, ChannelLook& look, const std::string& prefix = {});
void edit_colour_map(ChannelLook& look, const char* name);
// It also sets the window of one for CT.
void use_preset(Viewer& viewer, ChannelLook& look, Preset preset);

// scene.cpp: the settings of the 3D pane, and those of a channel there.
void edit_scene(Viewer& viewer, const Readings& readings, Looks& looks);

// export.cpp
void draw_export_options(Viewer& viewer);
// Of the panes that are on show. Throws if the options do not suit the file.
void export_panes(Viewer& viewer, const std::filesystem::path& path, bool is_movie);

// measurements.cpp
void draw_measurements(Viewer& viewer);
// "12 mm", "90°" or "8 mm³"
std::string amount_text(const Viewer& viewer, const Mark& mark);

// readouts.cpp
// The readings that are compared, with the chosen channel of each.
struct ReadoutColumn {
  std::string name;
  const Readings& readings;
  std::size_t channel;
  ImU32 tint;
};
std::vector<ReadoutColumn> columns_of(const Viewer& viewer);
void draw_info(Viewer& viewer);
std::string cursor_text(Viewer& viewer);
// A plot that only shows; close it with end_plot.
bool begin_plot(const char* name, float height, bool legend);
void end_plot();

// parameters.cpp: widgets from declarations.
Arguments starting_arguments(const OperationType& type);
// An empty text stands for an argument that is not given. For a port, the user may ask to choose
// among files or among steps.
enum class Choose { nothing, file, step };
Choose edit_parameter(const Parameter& parameter, std::string& text);
Choose edit_parameter(const Parameter& parameter, Arguments& arguments);
Choose edit_path(const std::string& name, std::string& text, std::string_view hint);
// A field that changes `text` only once the user has finished typing.
void edit_text(const std::string& name, std::string& text, std::string_view hint);

// kernel.cpp
Choose edit_kernel(const Parameter& parameter, std::string& text, KernelTexts& earlier);
void draw_kernel_report(Viewer& viewer, const KernelReport& report);

// dialogs.cpp
void show_dialog(Viewer& viewer, Dialog which);
void draw_dialog(Viewer& viewer);

// file_choice.cpp
std::string title_of_file_choice(const Viewer& viewer);
void prepare_file_choice(Viewer& viewer);
void draw_file_choice(Viewer& viewer);
std::string result_name(const Viewer& viewer);

}  // namespace voxmill::internal::gui
