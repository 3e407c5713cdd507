#pragma once

#include "exec/executor.hpp"
#include "render/layer.hpp"

namespace voxmill::internal::live {

// A volume of which one time point is on the device. Others are brought only if a step asks.
class Resident {
 public:
  using Bring = std::function<Uploaded(Index time_point)>;

  Resident(const Device& device, const Geometry& geometry, Index time_point, Channels channels,
           Bring bring);
  Resident(const Resident&) = delete;
  Resident& operator=(const Resident&) = delete;

  // It must not outlive this.
  const std::shared_ptr<Source>& source() const { return source_; }

 private:
  ConstField field(Index time_point, Index channel);

  Index time_point_;
  Channels channels_;
  Bring bring_;
  std::map<Index, Uploaded> others_;
  std::shared_ptr<Source> source_;
};

// The tasks of one time point, from `first` on and at most `count` of them.
Assignment tasks_at(const Node& step, Index time_point, Index first, Index count);
// Computes one time point of a step into buffers of its own.
Uploaded computed_at(Executor& executor, StepId step, Index time_point, Monitor& monitor);

}  // namespace voxmill::internal::live
