#include "ops/filters/windows.hpp"

namespace voxmill::internal::ops {

ConstField Windows::extend(ConstField source, Extent window) const {
  const Field extended = buffer_.field().crop({{}, extended_extent(source.extent, window)});
  generate(*device_, extended, Extend{source, window.centre(), boundary_});
  return extended;
}

}  // namespace voxmill::internal::ops
