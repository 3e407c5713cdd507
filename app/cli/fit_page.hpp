#pragma once

#include "base/messages.hpp"
#include "exec/settings.hpp"

namespace voxmill::internal::cli {

// One web page, with its pictures inside it, by which to judge a deconvolution.
class FitPage {
 public:
  // After each step.
  void watch(const Iterate& step);
  std::string html(std::string_view title, const std::vector<Messages::Message>& messages) const;

 private:
  static constexpr Index most_stacks = 12;

  std::vector<double> misfits_;
  std::string sections_;
  Index stacks_ = 0;
};

}  // namespace voxmill::internal::cli
