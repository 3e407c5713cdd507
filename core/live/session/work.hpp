#pragma once

#include "live/scene.hpp"
#include "live/step.hpp"

// All that the user has made, as one value. It is what is undone, and with a Presentation what is
// saved.

namespace voxmill::internal::live {

// The looks of a volume's channels, and the kind of volume that they were made for.
struct Style {
  Looks looks;
  bool for_vectors = false;
  bool for_labels = false;

  bool suits(const Geometry& geometry) const;
  friend bool operator==(const Style&, const Style&) = default;
};

// A file with its steps. Layers, steps and marks take their ids from one count.
struct WorkLayer {
  int id = 0;
  std::string name{};
  std::filesystem::path path{};  // empty where the steps make their own volume
  Arguments reading{};
  Steps steps{};
  bool visible = true;
  Blend blend{};
  bool as_vectors = false;
  PerShown<Style> styles{};
  int colouring = 0;  // the layer that its looks can take their colours from
  Points points{};    // how its points look

  // Null if there is none.
  Step* find_step(int step);
  // What its other steps call that one by. It is given an id if it has none.
  std::string link_to(Step& step);
  // What the steps of other layers call its result.
  std::string link() const { return fmt::format("@layer-{}", id); }

  friend bool operator==(const WorkLayer&, const WorkLayer&) = default;
};

// Something that was measured.
struct Mark {
  enum class Kind { line, angle, box };

  int id = 0;
  Kind kind = Kind::line;
  std::string name{};
  // In the world: the ends of a line; an end, the vertex and the other end of an angle, as far as
  // they have been set; or opposite corners of a box.
  std::vector<Vec3> places{};

  friend bool operator==(const Mark&, const Mark&) = default;
};
inline std::vector<std::string> choice_names(Mark::Kind) { return {"line", "angle", "box"}; }

inline constexpr std::size_t most_layers = 64;

struct Work {
  std::vector<WorkLayer> layers;  // the lowest first
  std::vector<Mark> marks;

  // These are null if there is none.
  WorkLayer* find_layer(int id);
  const WorkLayer* find_layer(int id) const;
  const WorkLayer* linked_by(std::string_view link) const;
  Mark* find_mark(int id);

  // Whether one layer is the other, or its steps come to use that one's result.
  bool rests_on(const WorkLayer& layer, const WorkLayer& other) const;

  friend bool operator==(const Work&, const Work&) = default;
};

// A layer's steps with no links to other layers: it has those layers' files and steps instead.
struct OwnSteps {
  Steps steps;
  std::map<std::string, Arguments> reading;  // the flags of those files
};
OwnSteps own_steps(const Work& work, const WorkLayer& layer);

// The work, with what it was before and after.
class History {
 public:
  Work work;

  int new_id() { return ++last_id_; }
  // Makes the edits so far one thing to undo.
  void commit();
  // An edit that is not the user's, and so is no step of its own to undo.
  void amend(const std::function<void()>& edit);
  // Forgets all before.
  void start_with(Work fresh);
  bool can_undo() const { return !undone_to_.empty(); }
  bool can_redo() const { return !redone_to_.empty(); }
  void undo() { travel(undone_to_, redone_to_); }
  void redo() { travel(redone_to_, undone_to_); }

  // Whether the user has changed it since the start, or since it was marked as saved.
  bool is_edited() const { return work != saved_; }
  void mark_as_saved() { saved_ = work; }
  // It grows with each commit, undo and redo.
  Index changes() const { return changes_; }

 private:
  void travel(std::vector<Work>& from, std::vector<Work>& to);

  Work committed_;
  Work saved_;
  std::vector<Work> undone_to_;
  std::vector<Work> redone_to_;
  int last_id_ = 0;
  Index changes_ = 0;
};

}  // namespace voxmill::internal::live
