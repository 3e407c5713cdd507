#pragma once

#include "cli/terminal.hpp"
#include "gui/viewer.hpp"

// The viewer, as other programs see it.

namespace voxmill::internal::gui {

// Keeps a JSON file up to date with what each frame shows and where its widgets are. It is for this
// project's tests, and may change.
class FrameReport {
 public:
  explicit FrameReport(std::string path);
  FrameReport(const FrameReport&) = delete;
  FrameReport& operator=(const FrameReport&) = delete;
  ~FrameReport();

  void write(Viewer& viewer);

 private:
  std::string path_;
  Marks marks_;
  Index frames_ = 0;
  Index pings_ = 0;  // presses of the Pause key, by which a test knows that its input has arrived
};

// Times the window on a terabyte, and then on what `open` opens, or else on 512 x 512 x 512 voxels
// of the demo's specimen.
void run_benchmark(Viewer& viewer, Terminal& terminal, const std::function<void()>& open);

// Draws frames until all that was asked for is on show. The last is not yet presented. Throws the
// first error that the window shows.
void draw_until_settled(Viewer& viewer, const Monitor& monitor);

}  // namespace voxmill::internal::gui
