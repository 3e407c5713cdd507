#pragma once

#include "io/formats/tiff/stack.hpp"

// What programs add to TIFF to say how its pages are arranged. Each is applied to a stack that has
// all pages of the file.

namespace voxmill::internal::io {

bool is_ome(const TiffTags& tags);
void apply_ome(const TiffTags& tags, const Input& input, TiffStack& stack);

bool is_micro_manager(InputFile& file);
void apply_micro_manager(InputFile& file, const Input& input, TiffStack& stack);

bool is_metamorph(InputFile& file);
void apply_metamorph(InputFile& file, const Input& input, TiffStack& stack);

bool is_scanimage(const TiffTags& tags);
void apply_scanimage(const TiffTags& tags, const Input& input, TiffStack& stack);

}  // namespace voxmill::internal::io
