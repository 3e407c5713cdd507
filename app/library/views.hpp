#pragma once

#include "exec/array.hpp"
#include "voxmill/view.hpp"

namespace voxmill::internal::library {

// Throws UsageError for a side below 1.
Shape checked(const voxmill::Shape& shape);

// A public view as an Array. A table of rows has no strides, so a dense copy stands in for it.
class ViewedMemory {
 public:
  explicit ViewedMemory(const detail::Memory& memory);

  const Array& array() const { return array_; }
  // Fills the copy from the rows, or the rows from the copy. Without a copy they do nothing.
  void fetch() const { move_rows(true); }
  void store() const { move_rows(false); }

 private:
  void move_rows(bool to_copy) const;

  detail::Memory memory_;
  std::optional<Volume> copy_;
  Array array_;
};

}  // namespace voxmill::internal::library
