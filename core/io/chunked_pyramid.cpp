#include "io/chunked_pyramid.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "data/visit_dtype.hpp"

namespace voxmill::internal::io {
namespace {

// The rows of the finer level that one row covers.
template <class T>
using Rows = std::span<const T* const>;

template <class T>
void average(Rows<T> rows, Index width, Index step, T* means) {
  using Sum = std::conditional_t<sizeof(T) == 8, long double, double>;
  for (Index left = 0; left < width; left += step) {
    const Index right = std::min(left + step, width) - 1;
    Sum sum = 0;
    for (const T* row : rows) sum += static_cast<Sum>(row[left]) + static_cast<Sum>(row[right]);
    const Sum mean = sum / static_cast<Sum>(2 * rows.size());
    *means++ = static_cast<T>(std::is_integral_v<T> ? std::rint(mean) : mean);
  }
}

template <class T>
void take_most_common(Rows<T> rows, Index width, Index step, T* chosen) {
  for (Index left = 0; left < width; left += step) {
    std::array<T, 8> values{};
    auto end = values.begin();
    for (const T* row : rows) end = std::copy(row + left, row + std::min(left + step, width), end);
    *chosen++ = *std::ranges::max_element(
        values.begin(), end, {}, [&](T value) { return std::count(values.begin(), end, value); });
  }
}

template <class T>
void reduce(const ConstBlock& fine, const Index5& ratio, bool labels, const Block& coarse) {
  const Shape shape = shape_of(fine.region.size);
  std::byte* target = coarse.data;
  for (Index z = 0; z < shape.z; z += ratio[axis_z]) {
    for (Index y = 0; y < shape.y; y += ratio[axis_y], target += coarse.strides[axis_y]) {
      std::array<const T*, 4> rows{};
      std::size_t count = 0;
      for (Index plane = z; plane < std::min(z + ratio[axis_z], shape.z); ++plane) {
        for (Index row = y; row < std::min(y + ratio[axis_y], shape.y); ++row)
          rows.at(count++) = reinterpret_cast<const T*>(fine.data + plane * fine.strides[axis_z] +
                                                        row * fine.strides[axis_y]);
      }
      (labels ? take_most_common<T> : average<T>)({rows.data(), count}, shape.x, ratio[axis_x],
                                                  reinterpret_cast<T*>(target));
    }
  }
}

}  // namespace

ChunkedPyramid::ChunkedPyramid(std::vector<Level> levels, DType dtype, bool labels,
                               std::filesystem::path scratch_folder, Store store)
    : levels_(std::move(levels)),
      dtype_(dtype),
      labels_(labels),
      scratch_folder_(std::move(scratch_folder)),
      store_(std::move(store)) {}

void ChunkedPyramid::write(const ConstBlock& source) {
  const Grid chunks(source.region, levels_[0].chunk);
  parallel_for(chunks.count(), 1, [&](Index begin, Index end) {
    for (Index number = begin; number < end; ++number) add(0, chunks.whole_cell(number), source);
  });
}

// NOLINTNEXTLINE(misc-no-recursion): once for each level
void ChunkedPyramid::add(std::size_t level, const Region& chunk, const ConstBlock& source) {
  const auto room = coarser_.borrow();
  const std::optional<Block> coarser = complete(level, chunk, source, *room);
  if (!coarser) return;
  const Grid chunks(coarser->region, levels_[level + 1].chunk);
  for (Index number = 0; number < chunks.count(); ++number)
    add(level + 1, chunks.whole_cell(number), *coarser);
}

// Gives all parts of the chunk if this was its last.
std::optional<ChunkedPyramid::Waiting> ChunkedPyramid::put_aside(std::size_t level,
                                                                 const Region& chunk,
                                                                 const ConstBlock& part,
                                                                 Scratch& scratch) {
  const Block dense = scratch.block(dtype_, part.region);
  copy_overlap(part, dense);
  std::unique_lock lock(mutex_);
  if (file_.number() < 0) file_ = scratch_file(scratch_folder_);
  const Index offset = std::exchange(file_size_, file_size_ + std::ssize(bytes_in(dense)));
  lock.unlock();
  file_.write(offset, bytes_in(dense));
  lock.lock();
  Waiting& waiting = waiting_[{level, chunk.start}];
  waiting.parts.emplace_back(part.region, offset);
  waiting.voxels += part.region.count();
  if (waiting.voxels < overlap(chunk, Region::whole(levels_[level].shape)).count())
    return std::nullopt;
  return std::move(waiting_.extract({level, chunk.start}).mapped());
}

// Stores the chunk if that completes it, and then gives what it makes of the next level.
std::optional<Block> ChunkedPyramid::complete(std::size_t level, const Region& chunk,
                                              const ConstBlock& source, Scratch& coarser) {
  const auto buffers = buffers_.borrow();
  const Region inside = overlap(chunk, Region::whole(levels_[level].shape));
  const ConstBlock part = source.crop(overlap(chunk, source.region));
  const auto waiting =
      part.region == inside ? Waiting() : put_aside(level, chunk, part, buffers->spare);
  if (!waiting) return std::nullopt;
  const Block block = buffers->chunk.block(dtype_, chunk);
  if (inside != chunk) std::ranges::fill(bytes_in(block), std::byte{});
  if (waiting->parts.empty()) copy_overlap(part, block);
  for (const auto& [region, offset] : waiting->parts) {
    const Block earlier = buffers->spare.block(dtype_, region);
    file_.read_some(offset, bytes_in(earlier));
    copy_overlap(earlier, block);
    // Most parts then never reach the disk.
    fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset,
              std::ssize(bytes_in(earlier)));
  }

  std::optional<Block> reduced;
  if (level + 1 < levels_.size()) {
    Index5 ratio{};
    Region region;
    for (const std::size_t axis : memory_order) {
      ratio[axis] = levels_[level + 1].factor[axis] / levels_[level].factor[axis];
      region.start[axis] = inside.start[axis] / ratio[axis];
      region.size[axis] = divide_up(inside.size[axis], ratio[axis]);
    }
    reduced = coarser.block(dtype_, region);
    visit_dtype(dtype_,
                [&]<class T>(T) { reduce<T>(block.crop(inside), ratio, labels_, *reduced); });
  }
  store_(level, block, buffers->spare);
  return reduced;
}

}  // namespace voxmill::internal::io
