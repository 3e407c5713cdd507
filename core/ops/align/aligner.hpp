#pragma once

#include "ops/align/contrast.hpp"
#include "ops/align/deformation.hpp"
#include "ops/align/linear_fit.hpp"
#include "ops/align/shift_search.hpp"

namespace voxmill::internal::ops {

struct AlignmentSetup {
  Geometry fixed;
  Geometry moving;
  Model model = Model::translation;
  bool has_mask = false;
  // As Deformation has it.
  std::optional<double> smoothness{};

  std::vector<LevelPlan> levels() const;
  Bytes memory() const;
};

// Finds the mapping from a fixed volume's world to a moving one's, a step at a time. It follows one
// start after another through the coarse levels, until one matches well. The best goes on through
// the fine levels, or is deformed from coarse to fine.
class Aligner {
 public:
  Aligner(Device& device, const AlignmentSetup& setup);

  // To no mapping at all.
  void reset();
  // The fields are needed only during the call.
  void start(ConstField fixed, ConstField moving, ConstField mask = {});
  void step();
  bool done() const { return phase_ == Phase::done; }
  // Both, to the end.
  void run(ConstField fixed, ConstField moving, Monitor& monitor);

  Mapping mapping() const;
  Match match();

 private:
  enum class Phase { trying, refining, deforming, done };

  Aligner(Device& device, const AlignmentSetup& setup, const std::vector<LevelPlan>& plans);
  void look(const Level& level);
  bool take_next_start();
  void enter(Phase phase, std::size_t level);
  void leave_level();

  Device& device_;
  Model model_;
  Pyramid pyramid_;
  // The level at which starts and results are judged.
  std::size_t judged_;
  std::size_t coarsest_;
  Contrast contrast_;
  LinearFit fit_;
  // At the coarsest level, and at the judged one if that is another.
  std::vector<ShiftSearch> searches_;
  std::optional<Deformation> deformation_;

  Phase phase_ = Phase::done;
  std::size_t level_ = 0;
  int iteration_ = 0;
  std::size_t starts_ = 0;
  WorldMap map_;
  WorldMap best_map_;
  Match best_match_;
  bool is_deformed_ = false;
};

// For the operations that offer no deformation.
enum class LinearModel { translation, rigid, affine };
inline std::vector<std::string> choice_names(LinearModel) {
  return {"translation", "rigid", "affine"};
}
inline Model model_of(LinearModel model) { return static_cast<Model>(model); }

// The whole volume, or as much of its middle as can be aligned with another like it in `room`.
Box middle_that_fits(const Geometry& geometry, Model model, Bytes room);
Geometry cropped(const Geometry& geometry, const Box& box);
// How far a map moves the fixed volume's middle, in its voxels.
PerAxis<double> shift_of(const WorldMap& map, const Geometry& fixed);
// Throws unless it has that many mappings, all without a warp.
void require_affine_series(const Transform& transform, Index count, std::string_view of_what);
void warn_if_poor(const Match& match, std::string_view what, Monitor& monitor);

}  // namespace voxmill::internal::ops
