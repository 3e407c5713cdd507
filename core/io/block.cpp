#include "io/block.hpp"

#include <cmath>
#include <cstring>
#include <ranges>
#include <stdexcept>

#include "base/parallel.hpp"
#include "data/visit_dtype.hpp"

namespace voxmill::internal::io {
namespace {

struct Row {
  const std::byte* from;
  Index from_step;
  std::byte* to;
  Index to_step;
  Index count;
};
using RowCopier = void (*)(Row, Rescale);

template <Index Size>
void copy_row(Row row, Rescale) {
  if (row.from_step == Size && row.to_step == Size) {
    std::memcpy(row.to, row.from, row.count * Size);
    return;
  }
  for (Index x = 0; x < row.count; ++x) {
    std::memcpy(row.to + x * row.to_step, row.from + x * row.from_step, Size);
  }
}

template <class Stored>
void rescale_row(Row row, Rescale rescale) {
  for (Index x = 0; x < row.count; ++x) {
    Stored stored{};
    std::memcpy(&stored, row.from + x * row.from_step, sizeof stored);
    const auto value =
        static_cast<float>(static_cast<double>(stored) * rescale.slope + rescale.intercept);
    std::memcpy(row.to + x * row.to_step, &value, sizeof value);
  }
}

template <class Word>
void swap_words(std::span<std::byte> values) {
  for (std::size_t at = 0; at + sizeof(Word) <= values.size(); at += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, &values[at], sizeof word);
    if constexpr (sizeof word == 2) word = __builtin_bswap16(word);
    if constexpr (sizeof word == 4) word = __builtin_bswap32(word);
    if constexpr (sizeof word == 8) word = __builtin_bswap64(word);
    std::memcpy(&values[at], &word, sizeof word);
  }
}

}  // namespace

Index5 dense_strides(const Index5& size, DType dtype, const AxisOrder& order) {
  Index5 strides{};
  Index stride = size_of(dtype).count();
  for (const std::size_t axis : std::views::reverse(order)) {
    strides[axis] = stride;
    stride = checked_product({stride, size[axis]});
  }
  return strides;
}

Block block_of(Volume& volume) {
  return Block::dense(volume.bytes().data(), volume.dtype(), Region::whole(volume.shape()));
}

ConstBlock block_of(const Volume& volume) {
  return ConstBlock::dense(volume.bytes().data(), volume.dtype(), Region::whole(volume.shape()));
}

std::span<std::byte> Scratch::bytes(Index count) {
  if (count > capacity_) {
    capacity_ = 0;
    memory_ = {};
    memory_ = HostMemory(Bytes(count));
    capacity_ = count;
  }
  return {memory_.data(), static_cast<std::size_t>(count)};
}

Block Scratch::block(DType dtype, const Region& region, const AxisOrder& order) {
  const Index count = checked_product({region.count(), size_of(dtype).count()});
  return Block::dense(bytes(count).data(), dtype, region, order);
}

void copy_overlap(const ConstBlock& source, const Block& target, const Rescale& rescale) {
  const Region common = overlap(source.region, target.region);
  if (common.count() == 0) return;
  const bool plain = source.dtype == target.dtype && !rescale.changes_values();
  if (!plain && target.dtype != DType::float32) throw std::logic_error("copy between types");
  const RowCopier copy = visit_dtype(source.dtype, [&](auto zero) -> RowCopier {
    return plain ? copy_row<sizeof zero> : rescale_row<decltype(zero)>;
  });
  const Shape shape = shape_of(common.size);
  const Grid planes(common, {1, 1, 1, shape.y, shape.x}, memory_order, common.start);
  for (Index plane = 0, count = planes.count(); plane < count; ++plane) {
    const Index5 corner = planes.whole_cell(plane).start;
    const std::byte* from = source.at(corner);
    std::byte* to = target.at(corner);
    for (Index y = 0; y < shape.y; ++y) {
      copy({from + y * source.strides[axis_y], source.strides[axis_x],
            to + y * target.strides[axis_y], target.strides[axis_x], shape.x},
           rescale);
    }
  }
}

Index convert_overlap(const ConstBlock& source, const Block& target) {
  const Region common = overlap(source.region, target.region);
  if (common.count() == 0) return 0;
  Index clipped = 0;
  for (Index t = common.start[axis_t]; t < common.end(axis_t); ++t) {
    for (Index c = common.start[axis_c]; c < common.end(axis_c); ++c) {
      clipped += copy_converting(source.crop(common).stack(t, c), target.crop(common).stack(t, c));
    }
  }
  return clipped;
}

void fill_overlap(const std::byte* value, const Region& region, const Block& target) {
  copy_overlap({value, target.dtype, region, {}}, target);
}

void screen_not_finite(const Block& block, std::optional<double> replacement, DType bound_for) {
  visit_dtype(block.dtype, [&]<class Real>(Real) {
    if constexpr (!std::is_integral_v<Real>) {
      const auto substitute = static_cast<Real>(replacement.value_or(0));
      if (!std::isfinite(static_cast<double>(substitute))) {
        throw UsageError("--replace-nan is outside the range of the input's {}",
                         name_of(block.dtype));
      }
      auto* values = reinterpret_cast<Real*>(block.data);
      parallel_for(block.region.count(), grain_for(1), [&](Index begin, Index end) {
        for (Real& value : std::span(values + begin, values + end)) {
          if (std::isfinite(static_cast<double>(value))) continue;
          if (replacement) {
            value = substitute;
          } else if (std::isnan(static_cast<double>(value))) {
            throw Error("the input holds NaN, which {} has no value for. Use --replace-nan VALUE",
                        name_of(bound_for));
          }
        }
      });
    }
  });
}

void swap_byte_order(std::span<std::byte> values, Bytes element) {
  if (element == Bytes(2)) swap_words<std::uint16_t>(values);
  if (element == Bytes(4)) swap_words<std::uint32_t>(values);
  if (element == Bytes(8)) swap_words<std::uint64_t>(values);
}

}  // namespace voxmill::internal::io
