#include "io/bricks.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "base/interruption.hpp"
#include "base/parallel.hpp"
#include "io/pool.hpp"

namespace voxmill::internal::io {
namespace {

// What is read or decoded at once, and the boxes of it that go into the target.
struct Task {
  const Brick* brick;
  std::vector<Region> parts;
};

// The bytes that a box of a brick reaches over.
struct Stretch {
  Index begin;
  Index end;
  Index first_voxel;

  Stretch(const Brick& brick, const Region& box, DType dtype) : first_voxel(brick.offset) {
    for (const std::size_t axis : memory_order)
      first_voxel += checked_product({box.start[axis] - brick.region.start[axis],
                                      std::abs(brick.strides[axis])}) *
                     (brick.strides[axis] < 0 ? -1 : 1);
    begin = first_voxel;
    end = first_voxel + size_of(dtype).count();
    for (const std::size_t axis : memory_order)
      (brick.strides[axis] < 0 ? begin : end) += (box.size[axis] - 1) * brick.strides[axis];
  }
  Index size() const { return end - begin; }
};

// Whether the target has the box just as the brick has, with nothing between its voxels.
bool lies_alike(const Brick& brick, const Region& box, const Block& target) {
  const auto differs = [&](std::size_t axis) {
    return box.size[axis] > 1 &&
           (brick.strides[axis] != target.strides[axis] || brick.strides[axis] <= 0);
  };
  AxisOrder order = memory_order;
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t axis) { return target.strides[axis]; });
  return std::ranges::none_of(memory_order, differs) && target.holds_densely(box, order);
}

void cut_away(std::vector<Region>& parts, const Region& cover) {
  std::vector<Region> left;
  for (Region part : parts) {
    const Region hidden = overlap(part, cover);
    if (hidden.count() == 0) {
      left.push_back(part);
      continue;
    }
    for (const std::size_t axis : memory_order) {
      Region before = part;
      before.size[axis] = hidden.start[axis] - part.start[axis];
      Region after = part;
      after.start[axis] = hidden.end(axis);
      after.size[axis] = part.end(axis) - hidden.end(axis);
      if (before.size[axis] > 0) left.push_back(before);
      if (after.size[axis] > 0) left.push_back(after);
      part.start[axis] = hidden.start[axis];
      part.size[axis] = hidden.size[axis];
    }
  }
  parts = std::move(left);
}

// Leaves each task the parts that no later one covers, so that they can run in any order.
void hide_covered_parts(std::vector<Task>& tasks) {
  Index5 cell{1, 1, 1, 1, 1};
  for (const Task& task : tasks) {
    for (const std::size_t axis : memory_order)
      cell[axis] = std::max(cell[axis], task.parts[0].size[axis]);
  }
  std::map<Index5, std::vector<Region>> covers;
  for (auto& task : std::views::reverse(tasks)) {
    throw_if_interrupted();
    const Region whole = task.parts[0];
    const Grid cells(whole, cell);
    for (Index number = 0; number < cells.count(); ++number) {
      std::vector<Region>& here = covers[cells.whole_cell(number).start];
      for (std::size_t i = 0; i < here.size() && !task.parts.empty(); ++i)
        cut_away(task.parts, here[i]);
      if (!task.parts.empty()) here.push_back(whole);
    }
  }
  std::erase_if(tasks, [](const Task& task) { return task.parts.empty(); });
}

// Plain voxels can be cut anywhere, so they are read in stretches that stay in a core's cache.
std::vector<Task> in_short_stretches(const std::vector<Task>& tasks) {
  std::vector<Task> all;
  for (const Task& task : tasks) {
    if (task.brick->decode) {
      all.push_back(task);
      continue;
    }
    Index5 cell{};
    for (const std::size_t axis : memory_order)
      cell[axis] = std::max<Index>(
          mebibytes(1).count() / std::max<Index>(std::abs(task.brick->strides[axis]), 1), 1);
    for (const Region& part : task.parts) {
      const Grid pieces(part, cell, memory_order, part.start);
      for (Index number = 0, count = pieces.count(); number < count; ++number)
        all.push_back({task.brick, {pieces[number]}});
    }
  }
  return all;
}

class BrickReader final : public VolumeReader {
 public:
  BrickReader(FileHeader header, BrickFinder find, Overlap overlap)
      : VolumeReader(std::move(header)), find_(std::move(find)), overlap_(overlap) {}

  void read(const Block& target) override {
    const std::vector<Brick> bricks = find_(target.region);
    std::vector<Task> tasks;
    for (const Brick& brick : bricks) {
      if (const Region part = overlap(brick.region, target.region); part.count() > 0)
        tasks.push_back({&brick, {part}});
    }
    if (overlap_ == Overlap::later_on_top) hide_covered_parts(tasks);
    tasks = in_short_stretches(tasks);
    Index covered = 0;
    for (const Task& task : tasks) {
      for (const Region& part : task.parts) covered += part.count();
    }
    if (covered < target.region.count()) clear(target);
    parallel_for(std::ssize(tasks), 1, [&](Index begin, Index end) {
      const auto buffers = buffers_.borrow();
      for (const Task& task : std::span(tasks).subspan(begin, end - begin))
        carry_out(task, target, *buffers);
    });
  }

 private:
  struct Buffers {
    Scratch plain;
    Scratch spare;
  };

  static void clear(const Block& target) {
    const Grid pieces = pieces_of(target.region, {}, Index{1} << 20);
    parallel_for(pieces.count(), 1, [&](Index begin, Index end) {
      constexpr std::array<std::byte, 8> zero{};
      for (Index number = begin; number < end; ++number)
        fill_overlap(zero.data(), pieces[number], target);
    });
  }

  static void carry_out(const Task& task, const Block& target, Buffers& buffers) {
    const Brick& brick = *task.brick;
    const Region held = brick.decode ? brick.region : task.parts[0];
    const Stretch stretch(brick, held, target.dtype);
    const Index begin = brick.decode ? 0 : stretch.begin;
    const Index size = brick.decode ? brick.decoded_size : stretch.size();
    if (brick.decode && Bytes(size) > largest_brick)
      throw Error("it is compressed in pieces larger than the limit of {}",
                  to_string(largest_brick));
    if (stretch.begin < 0 || stretch.end > begin + size)
      throw Error(
          "it is damaged: a piece of it is smaller than its voxels. Copy or export it again");
    const bool direct =
        task.parts[0] == held && size == stretch.size() && lies_alike(brick, held, target);
    const auto plain = direct ? std::span(target.at(held.start), size) : buffers.plain.bytes(size);
    brick.decode ? brick.decode(plain, buffers.spare) : brick.file->read(begin, plain);
    if (brick.byte_order != std::endian::native) swap_byte_order(plain, size_of(target.dtype));
    if (direct) return;
    const ConstBlock source{plain.data() + (stretch.first_voxel - begin), target.dtype, held,
                            brick.strides};
    for (const Region& part : task.parts) copy_overlap(source.crop(part), target);
  }

  BrickFinder find_;
  Overlap overlap_;
  Pool<Buffers> buffers_;
};

class StacksReader final : public VolumeReader {
 public:
  StacksReader(FileHeader header, std::function<std::unique_ptr<VolumeReader>(Index, Index)> open)
      : VolumeReader(std::move(header)), open_(std::move(open)) {}

  void read(const Block& target) override {
    const Region& region = target.region;
    for (Index t = region.start[axis_t]; t < region.end(axis_t); ++t) {
      for (Index c = region.start[axis_c]; c < region.end(axis_c); ++c) {
        if (!latest_ || opened_ != std::pair(t, c)) latest_ = open_(t, c);
        opened_ = {t, c};
        if (latest_->header().dtype() != target.dtype ||
            overlap(Region::of(0, 0, region.box()), Region::whole(latest_->header().geometry.shape))
                    .count() < region.box().extent.count())
          throw Error("channel {} of time point {} differs from the first in size or type", c, t);
        latest_->read(Block::of(target.stack(t, c), 0, 0, region.box().corner));
      }
    }
  }

 private:
  std::function<std::unique_ptr<VolumeReader>(Index, Index)> open_;
  std::unique_ptr<VolumeReader> latest_;
  std::pair<Index, Index> opened_;
};

}  // namespace

std::unique_ptr<VolumeReader> open_bricks(FileHeader header, BrickFinder find, Overlap overlap) {
  return std::make_unique<BrickReader>(std::move(header), std::move(find), overlap);
}

std::unique_ptr<VolumeReader> open_stacks(
    FileHeader header, std::function<std::unique_ptr<VolumeReader>(Index t, Index c)> open) {
  return std::make_unique<StacksReader>(std::move(header), std::move(open));
}

}  // namespace voxmill::internal::io
