#pragma once

#include <array>

#include "data/strided_view.hpp"

// Steps that only move values keep wide types exact by moving them 16 bits at a time, which float32
// holds.

namespace voxmill::internal::exec {

// How many words a value of this type is moved in; 1 where float32 holds it whole.
inline int words_in(DType dtype) {
  return is_wide(dtype) ? static_cast<int>(size_of(dtype) / Bytes(2)) : 1;
}

template <class Byte>
BasicStridedView<Byte> word_of(BasicStridedView<Byte> view, int word) {
  view.data += Index{2} * word;
  view.dtype = DType::uint16;
  return view;
}

inline float word_of(double value, DType dtype, int word) {
  std::array<std::byte, 8> stored{};
  const StridedView view = StridedView::dense(stored.data(), dtype, {1, 1, 1});
  copy_converting(ConstStridedView::dense(reinterpret_cast<const std::byte*>(&value),
                                          DType::float64, view.extent),
                  view);
  return static_cast<float>(value_at(word_of(view, word), {}));
}

}  // namespace voxmill::internal::exec
