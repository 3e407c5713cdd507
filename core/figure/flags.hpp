#pragma once

#include "io/movies/movie.hpp"
#include "ops/declare/binder.hpp"

// What `render` and the viewer's export have in common: all but the scene itself.

namespace voxmill::internal::figure {

inline constexpr Index largest_picture = 16384;

enum class Background { black, white, clear };
inline std::vector<std::string> choice_names(Background) { return {"black", "white", "clear"}; }

// What changes from one frame or panel to the next. The first three are also those axes.
enum class Course { z, y, x, time, iterations };
inline std::vector<std::string> choice_names(Course) {
  return {"z", "y", "x", "time", "iterations"};
}
inline bool is_axis(std::optional<Course> course) { return course && *course <= Course::x; }

struct FigureFlags {
  std::optional<Index> size;
  std::optional<Background> background;
  bool scale_bar = false;
  std::optional<Lengths> scale_bar_length;
  bool colorbar = false;
  bool legend = false;
  bool time_stamp = false;
  bool outline = false;
  std::optional<std::string> title;
  std::optional<std::string> channel_names;
  double text_scale = 1;
  bool split_channels = false;
  bool before_after = false;
  std::optional<Course> montage;
  Index panels = 12;
  std::optional<Index> columns;
  std::optional<Index> rays;

  std::optional<double> turn;
  std::optional<Course> through;
  std::optional<Index> frames;
  std::optional<double> fps;

  void parameters(auto& visit) {
    visit("size", size, "The longer side of the picture",
          at_least(16).at_most(largest_picture).unit("pixels").otherwise("to suit the view"));
    visit("background", background, "What lies around the volume", otherwise("black"));
    visit("scale-bar", scale_bar, "Draw a scale bar");
    visit("scale-bar-length", scale_bar_length, "Draw one of this length, such as 5um",
          above(0).otherwise("a round one"));
    visit("colorbar", colorbar, "Draw each channel's colours and limits below");
    visit("legend", legend, "Write the channels' names in their colours");
    visit("time-stamp", time_stamp, "Write the time, and what a movie has come to");
    visit("outline", outline, "Draw the volume's box in 3d");
    visit("title", title, "A line to write above", otherwise("none"));
    visit("channel-names", channel_names, "With commas between them", otherwise("the file's"));
    visit("text-scale", text_scale, "The size of the text, against the usual",
          at_least(0.25).at_most(4));
    visit("split-channels", split_channels, "Draw each channel alone, and then all together");
    visit("before-after", before_after, "Draw the input beside the result of the steps");
    visit("montage", montage, "Draw a grid of slices, time points or iterations",
          otherwise("none"));
    visit("panels", panels, "The most that a montage has, evenly spaced",
          at_least(1).at_most(1024));
    visit("columns", columns, "Of a grid of panels", at_least(1).otherwise("a near square"));
    visit("rays", rays, "For each pixel in 3d; more give smoother edges",
          at_least(1).at_most(256).otherwise("16 on a GPU, and 4 on the CPU"));
    visit("turn", turn, "Make a movie that goes so far round",
          at_least(-36000).at_most(36000).unit("degrees").otherwise("none"));
    visit("through", through,
          "Make a movie of the slices along an axis, of time, or of the steps as they iterate",
          otherwise("none"));
    visit("frames", frames, "Of a movie", at_least(1).at_most(100000).otherwise("to suit it"));
    visit("fps", fps, "Frames a second",
          at_least(0.1).at_most(240).otherwise("24, or fewer in a short movie"));
  }

  bool moves() const { return turn || through || frames; }
  bool follows(Course course) const { return through == course || montage == course; }
  bool has_scale_bar() const { return scale_bar || scale_bar_length; }
  // Nothing is written on it.
  bool is_bare() const {
    return !(has_scale_bar() || colorbar || legend || time_stamp || title || split_channels ||
             before_after || montage);
  }
};

// Throws UsageError if the flags do not suit each other, or the format.
void check(const FigureFlags& flags, PictureFormat format);

}  // namespace voxmill::internal::figure
