#include "io/payload.hpp"

#include <ranges>
#include <stdexcept>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "io/calibration.hpp"
#include "io/commit/commit.hpp"
#include "io/names.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

// Where each voxel lies in the payload, and how a region is cut into transfers.
class Layout {
 public:
  Layout(const Region& whole, DType dtype, const Traversal& traversal)
      : whole_(whole),
        element_(size_of(dtype).count()),
        traversal_(traversal),
        strides_(dense_strides(whole.size, dtype, traversal.order)) {}

  // Parts that stay in a core's cache. They take in the whole of the fastest axes while those are
  // short, since skipping a few bytes costs more than moving them.
  Grid parts(Region region) const {
    for (const std::size_t axis : memory_order) {
      if (strides_[axis] * whole_.size[axis] > 2048) continue;
      region.start[axis] = 0;
      region.size[axis] = whole_.size[axis];
    }
    return pieces_of(region, traversal_, mebibytes(1).count() / element_);
  }

  // Calls transfer(offset, bytes) for each stretch of the payload that a dense block holds.
  template <class Byte>
  void for_each_run(const BasicBlock<Byte>& block, const auto& transfer) const {
    Index5 run{1, 1, 1, 1, 1};
    for (const std::size_t axis : std::views::reverse(traversal_.order)) {
      run[axis] = block.region.size[axis];
      if (run[axis] < whole_.size[axis]) break;
    }
    const auto length = static_cast<std::size_t>(shape_of(run).count() * element_);
    const Grid runs(block.region, run, traversal_.order, block.region.start);
    for (Index number = 0, count = runs.count(); number < count; ++number) {
      const Index5 start = runs.whole_cell(number).start;
      Index offset = 0;
      for (const std::size_t axis : memory_order) offset += start[axis] * strides_[axis];
      transfer(offset, std::span<Byte>(block.at(start), length));
    }
  }

 private:
  Region whole_;
  Index element_;
  Traversal traversal_;
  Index5 strides_;
};

Traversal traversal_of(std::string_view axes, const Shape& shape, bool sequential) {
  Traversal traversal{.order = order_of(axes), .sequential = sequential};
  // Where x is a slow axis, take enough of it at once to fill cache lines in memory.
  if (!sequential && dense_strides(sides_of(shape), DType::uint8, traversal.order)[axis_x] > 1024) {
    traversal.chunk[axis_x] = 64;
  }
  return traversal;
}

class PayloadReader : public VolumeReader {
 public:
  PayloadReader(FileHeader header, Payload payload)
      : VolumeReader(std::move(header)), payload_(std::move(payload)) {}

  void read(const Block& target) override {
    const Traversal& traversal = header().traversal;
    const DType stored = header().stored;
    const Layout layout(Region::whole(header().geometry.shape), stored, traversal);
    const auto fetch = [&](Index offset, std::span<std::byte> bytes) {
      payload_.source->read(offset, bytes);
      if (payload_.byte_order != std::endian::native) swap_byte_order(bytes, size_of(stored));
    };
    const Grid parts = layout.parts(target.region);
    parallel_for(parts.count(), traversal.sequential ? parts.count() : 4,
                 [&](Index begin, Index end) {
                   Scratch scratch;
                   for (Index number = begin; number < end; ++number) {
                     const Region part = parts[number];
                     if (!header().rescaled && target.holds_densely(part, traversal.order)) {
                       layout.for_each_run(target.crop(part), fetch);
                     } else {
                       const Block block = scratch.block(stored, part, traversal.order);
                       layout.for_each_run(block, fetch);
                       copy_overlap(block, target, payload_.rescale);
                     }
                   }
                 });
  }

 private:
  Payload payload_;
};

}  // namespace

Index payload_size(const Shape& shape, DType dtype) {
  return checked_product({shape.count(), size_of(dtype).count()});
}

std::unique_ptr<VolumeReader> open_payload(FileHeader header, Payload payload, const Input& input) {
  const Shape& shape = header.geometry.shape;
  const Index surplus = payload.source->expect(payload_size(shape, header.stored));
  if (surplus > most_padding) {
    input.monitor.warning(
        fmt::format("'{}' has {} bytes more than {} of {} takes; they are ignored",
                    input.path.native(), surplus, to_string(shape), name_of(header.stored)));
  }
  header.rescaled = payload.rescale.changes_values();
  if (header.axes.empty()) header.axes = axes_in_use(payload.axes, shape);
  header.traversal = traversal_of(payload.axes, shape, payload.source->sequential());
  return std::make_unique<PayloadReader>(std::move(header), std::move(payload));
}

// The whole name is kept, so that a.mhd, a.nhdr and a.raw never share a file.
std::filesystem::path data_file_for(const std::filesystem::path& header) {
  const auto beside = [](std::filesystem::path path) {
    const std::string name = path.filename();
    // What a header could not hold, or readers would take for a pattern or a list.
    const bool is_awkward = name.find_first_of("\r\n%\\") != std::string::npos ||
                            trim(name) != name || name.starts_with("LIST");
    return path.replace_filename((is_awkward ? abridged(name, 0) : with_room(name, 4)) + ".raw");
  };
  // Readers look beside a link first.
  return is_taken(beside(header)) || !std::filesystem::is_symlink(header)
             ? beside(header)
             : beside(real_place(header));
}

PayloadWriter::PayloadWriter(const Output& output, std::string_view header, std::string_view axes,
                             Placement placement)
    : whole_(Region::whole(output.geometry.shape)),
      dtype_(output.dtype),
      traversal_(traversal_of(axes, output.geometry.shape, placement == Placement::gzipped)),
      start_(placement == Placement::detached ? 0 : std::ssize(header)),
      file_(placement == Placement::detached ? data_file_for(output.path) : output.path,
            output.options) {
  const auto header_bytes = std::as_bytes(std::span(header));
  if (placement == Placement::gzipped) {
    gzip_ = std::make_unique<GzipWriter>(file_);
    gzip_->append(header_bytes);
    return;
  }
  file_.descriptor().reserve(start_ + payload_size(output.geometry.shape, dtype_));
  if (placement == Placement::detached) {
    detached_header_ = std::make_unique<OutputFile>(output.path, output.options);
  }
  (detached_header_ ? *detached_header_ : file_).write(0, header_bytes);
}

void PayloadWriter::write(const ConstBlock& source) {
  const Layout layout(whole_, dtype_, traversal_);
  const auto store = [&](Index offset, std::span<const std::byte> bytes) {
    if (gzip_ && gzip_->size() != start_ + offset) throw std::logic_error("write out of order");
    gzip_ ? gzip_->append(bytes) : file_.write(start_ + offset, bytes);
  };
  const Grid parts = layout.parts(source.region);
  const auto write_parts = [&](Index begin, Index end) {
    Scratch scratch;
    for (Index number = begin; number < end; ++number) {
      const Region part = gzip_ ? overlap(parts[number], source.region) : parts[number];
      if (source.holds_densely(part, traversal_.order)) {
        layout.for_each_run(source.crop(part), store);
        continue;
      }
      const Block block = scratch.block(dtype_, part, traversal_.order);
      if (overlap(part, source.region) != part) {
        layout.for_each_run(block, [&](Index offset, std::span<std::byte> bytes) {
          file_.descriptor().read_some(start_ + offset, bytes);
        });
      }
      copy_overlap(source, block);
      layout.for_each_run(block, store);
    }
  };
  // A file takes one write at a time, but meanwhile a few threads can gather voxels and start the
  // disk. More would only wait.
  parallel_for(parts.count(), gzip_ ? parts.count() : divide_up(parts.count(), 4), write_parts);
}

void PayloadWriter::finish() {
  if (gzip_) gzip_->finish();
  file_.finish();
  if (detached_header_) detached_header_->finish();
}

}  // namespace voxmill::internal::io
