#pragma once

#include "base/messages.hpp"
#include "live/document.hpp"
#include "live/resident.hpp"
#include "live/step.hpp"

namespace voxmill::internal::live {

// Steps of which any box of the result needs only a box of the input, and so can be had of a volume
// of any size, as it will be saved.
class StreamedSteps {
 public:
  // Nothing if one of them does not stream. All but the steps must outlive it.
  static std::optional<StreamedSteps> of(const Steps& steps, Device& device, Files& files,
                                         const Document& document, const Settings& settings);

  // Of the whole result; nothing if there is no step, or one is refused.
  const std::optional<Geometry>& geometry() const { return geometry_; }
  const std::vector<StepStatus>& statuses() const { return statuses_; }
  // Throws only Cancelled. Any other failure is the last step's, and gives nothing.
  std::optional<Uploaded> compute(const Box& box, Index time_point, Monitor& monitor);

 private:
  StreamedSteps(Device& device, Files& files, const Document& document, const Settings& settings)
      : device_(&device), files_(&files), document_(&document), settings_(&settings) {}

  Device* device_;
  Files* files_;
  const Document* document_;
  const Settings* settings_;
  Recipe recipe_;
  std::optional<Geometry> geometry_;
  std::vector<StepStatus> statuses_;
};

}  // namespace voxmill::internal::live
