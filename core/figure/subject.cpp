#include "figure/subject.hpp"

#include "figure/lettering.hpp"

namespace voxmill::internal::figure {

Contents Subject::contents(const Moment& moment, const Geometry& frame, bool is_before,
                           std::optional<std::size_t> channel) const {
  const auto part_of = [&](std::optional<std::size_t> other) {
    return other && *other >= others_below ? *other + 1 : other;
  };
  Contents all{frame, {}, moment.points};
  for (std::size_t i = 0; i < others.size(); ++i)
    all.parts.push_back(
        {moment.others.at(i), others[i].looks, others[i].blend, {}, part_of(others[i].colouring)});
  Contents::Part own{is_before ? moment.before : moment.after,
                     is_before ? before : after,
                     blend,
                     {},
                     part_of(colouring)};
  for (std::size_t c = 0; channel && c < own.looks.size(); ++c) own.looks[c].visible = c == channel;
  all.parts.insert(all.parts.begin() + static_cast<Index>(others_below), own);
  return all;
}

std::string length_unit_of(const Geometry& frame) {
  return frame.unit.empty() && frame.voxel_size() != Vec3::all(1) ? "units"
                                                                  : unit_symbol(frame.unit);
}

}  // namespace voxmill::internal::figure
