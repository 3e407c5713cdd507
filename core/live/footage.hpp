#pragma once

#include "figure/subject.hpp"
#include "live/stack.hpp"

namespace voxmill::internal::live {

// A bare array with the sides of the frame lies where that does.
VolumeArgument placed_like(VolumeArgument other, const Geometry& frame);

// What a recipe, which may be empty, makes of a volume in host memory.
class RecipeFootage final : public Footage {
 public:
  struct Sources {
    VolumeArgument input;  // null if the recipe reads none
    Recipe recipe;
    std::vector<VolumeArgument> others{};
    std::optional<float> replace_nan{};
    bool as_vectors = false;
    bool with_before = false;
    std::string format{};  // of the input's file
  };

  RecipeFootage(Device& device, Files& files, Monitor& monitor, Sources sources)
      : device_(device), files_(files), monitor_(monitor), sources_(std::move(sources)) {}

  Moment at(Index time_point, std::optional<Index> iteration) override;
  std::pair<Index, Index> iterations(Index time_point) override;

 private:
  const Volume& result();
  std::shared_ptr<const Layer> layer_of(const Volume& volume, Index time_point);
  void start_steps(Index time_point);
  // Gives the iteration that the last step that iterates has come to.
  Index run_steps(std::optional<Index> iteration);

  Device& device_;
  Files& files_;
  Monitor& monitor_;
  Sources sources_;
  LayerMaker layers_{device_};
  VolumeArgument result_;
  std::optional<Moment> latest_;
  bool has_warned_ = false;

  std::unique_ptr<Stack> stack_;
  Index stack_time_point_ = 0;
  int iterating_step_ = 0;
  Index iteration_ = 0;
  std::optional<std::pair<Index, Index>> iterations_;
};

}  // namespace voxmill::internal::live
