#pragma once

#include "figure/annotations.hpp"
#include "figure/storyboard.hpp"

namespace voxmill::internal::figure {

// What is written on a figure, whose looks are settled.
class Captions {
 public:
  // The subject and the flags must outlive it.
  Captions(const Subject& subject, const Moment& typical, const FigureFlags& flags);

  // For the colours that stand for values. A plain surface has none.
  std::vector<ChannelKey> colour_bars() const;
  // Each is written once where it holds for several cells.
  void write(Annotator& annotator, const Area& place, const Shot& shot) const;

 private:
  const std::string& name_of_side(bool is_before) const {
    return is_before ? subject_.name_before : subject_.name_after;
  }
  std::vector<ChannelKey> keys_of(bool is_before, std::optional<std::size_t> only) const;
  std::vector<std::string> stamps_of(const Shot& shot) const;

  const Subject& subject_;
  const FigureFlags& flags_;
  Geometry frame_;
  std::vector<std::string> names_;
  std::vector<std::string> names_before_;
};

}  // namespace voxmill::internal::figure
