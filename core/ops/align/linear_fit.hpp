#pragma once

#include "ops/align/pyramid.hpp"

namespace voxmill::internal::ops {

// In the order of their freedom.
enum class Model { translation, rigid, affine, deformable };
inline std::vector<std::string> choice_names(Model) {
  return {"translation", "rigid", "affine", "deformable"};
}

// Gauss-Newton steps for a map of up to twelve parameters.
class LinearFit {
 public:
  LinearFit(Device& device, const std::vector<LevelPlan>& plans);

  // Before the steps at another level or from another start.
  void forget() { previous_.clear(); }
  // Improves the map from which the pulls came. Gives how far that moved the samples, as a share
  // of the level's size.
  double step(const Level& level, const Pulls& pulls, Model model, WorldMap& map);

 private:
  Device& device_;
  List<LineMoments> lines_;
  // The latest step as it was proposed, and how many times that was taken.
  std::vector<double> previous_;
  double gain_ = 1;
};

}  // namespace voxmill::internal::ops
