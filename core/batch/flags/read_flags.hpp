#pragma once

#include "io/io.hpp"
#include "ops/declare/binder.hpp"

namespace voxmill::internal::batch {

// The flags of every command that reads a volume. They apply to its input, and not to a kernel or
// the like that another flag names.
struct ReadFlags {
  std::optional<std::string> axes;
  std::optional<Lengths> spacing;
  std::optional<Index> series;
  Index pyramid_level = 0;
  bool allow_gaps = false;
  bool labels = false;
  std::optional<std::string> shape;
  std::optional<DType> raw_dtype;
  bool raw_big_endian = false;
  std::optional<Index> raw_offset;

  void parameters(auto& visit) {
    visit("axes", axes, "What the input's axes really are, slowest first, such as tyx or zyxc");
    visit("spacing", spacing, "The input's voxel size, such as 0.3,0.1,0.1um",
          above(0).otherwise("the file's"));
    visit("series", series,
          "Which image to read, where the input holds several; 'voxmill run' also takes all",
          at_least(0));
    visit("pyramid-level", pyramid_level, "Which resolution of a pyramid to read", at_least(0));
    visit("allow-gaps", allow_gaps, "Stack a folder's slices though some are missing or uneven");
    visit("labels", labels, "The values number objects, so a pyramid must not average them");
    visit("shape", shape, "The sides of a raw input or of a TIFF's pages, such as 40,512,512");
    visit("raw-dtype", raw_dtype, "Read the input as bare voxels of this type");
    visit("raw-big-endian", raw_big_endian, "Those voxels have their highest byte first");
    visit("raw-offset", raw_offset, "Where those voxels start", at_least(0).unit("bytes"));
  }
  ReadOptions options() const;
};

}  // namespace voxmill::internal::batch
