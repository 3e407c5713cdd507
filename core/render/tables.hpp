#pragma once

#include "backend/list.hpp"
#include "render/contents.hpp"

namespace voxmill::internal::render {

// The looks of a picture's channels, as tables on a device. Channels are counted through all parts.
class LookTables {
 public:
  LookTables(Device& device, const Contents& contents);

  const Palette& palette(int channel) const { return palettes_.at(channel); }
  const Transfer& transfer(int channel) const { return transfers_.at(channel); }

 private:
  List<Rgba> colours_;
  List<Transfer::Entry> entries_;
  std::vector<Palette> palettes_;
  std::vector<Transfer> transfers_;
};

}  // namespace voxmill::internal::render
