#pragma once

#include "live/session/session.hpp"

// What the panes show of a session that has a volume.

namespace voxmill::internal::live {

// A layer's result, or its input if it has none.
SourceId shown_of(const Session& session, int layer);
// What is compared has the same colours wherever it can.
Looks& looks_of(Session& session, SourceId source);
const Looks& looks_of(const Session& session, SourceId source);

// The active layer against another, or else against its pinned result, its fixed volume or its
// input.
class Comparison {
 public:
  explicit Comparison(const Session& session);

  bool has_two() const { return after != before; }
  bool can_subtract() const;
  // Whether each pane has a picture of each.
  bool has_two_pictures() const {
    return mode == Compare::wipe || mode == Compare::side_by_side || mode == Compare::checkerboard;
  }
  std::string name_of(SourceId source) const;
  // All the layers, with this in place of the two.
  Composition composition(SourceId source, bool in_3d) const;
  View view_of(int pane) const;

  SourceId after;
  SourceId before;
  // As asked for, or `after` where that cannot be shown.
  Compare mode;
  // The one whose look is edited, and whose values are shown first.
  SourceId first;
  std::optional<std::pair<SourceId, SourceId>> subtracted;

 private:
  void add_layer(Composition& all, const WorkLayer& layer, SourceId source, bool in_3d) const;

  const Session& session_;
};

}  // namespace voxmill::internal::live
