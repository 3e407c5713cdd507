#pragma once

#include "figure/figure.hpp"
#include "figure/scene_flags.hpp"
#include "live/footage.hpp"

namespace voxmill::internal::live {

// `render`, on the command line and in Python.
class RenderJob {
 public:
  static std::vector<Parameter> parameters();

  // Checks all that it can without the volume. Without an output it draws one picture.
  RenderJob(const Arguments& arguments, std::optional<std::filesystem::path> output,
            Monitor& monitor);

  bool reads_input() const;
  // Before `run`, if the input is a file. The output then cannot replace it.
  void note_input(const FileHeader& input) {
    spared_->add_input(input, {});
    input_format_ = input.format;
  }
  // Gives the picture, unless it has written the output.
  std::optional<Picture> run(Device& device, VolumeArgument input);

 private:
  Monitor& monitor_;
  Files files_;
  std::optional<std::filesystem::path> output_;
  PictureFormat format_;
  FigureFlags figure_;
  LookFlags looks_;
  CameraFlags camera_;
  Recipe recipe_;
  std::string input_format_;
  std::optional<float> replace_nan_;
  WriteOptions writing_;
  std::shared_ptr<Spared> spared_;
};

}  // namespace voxmill::internal::live
