#include "exec/buffer_pool.hpp"

#include <algorithm>

namespace voxmill::internal::exec {

Bytes BufferPool::size_each() const {
  return std::clamp(Bytes(allowance_.count() / 3), Bytes(1024), mebibytes(32));
}

Index BufferPool::voxels_each(DType dtype) const { return size_each() / size_of(dtype); }

std::shared_ptr<Scratch> BufferPool::take(Bytes ahead) {
  const Index most =
      std::max<Index>(std::min(ahead / size_each() + 3, allowance_ / size_each()), 2);
  const Index made = std::ssize(buffers_);
  Scratch* buffer =
      out_ == made && made < most ? &buffers_.emplace_back() : returned_.pop().value_or(nullptr);
  ++out_;
  return {buffer, [this](Scratch* done) {
            --out_;
            returned_.push(done);
          }};
}

}  // namespace voxmill::internal::exec
