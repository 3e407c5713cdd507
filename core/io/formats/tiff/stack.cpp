#include "io/formats/tiff/stack.hpp"

#include <algorithm>

#include <cmath>
#include "base/interruption.hpp"
#include "base/parallel.hpp"
#include "io/calibration.hpp"
#include "io/pool.hpp"

namespace voxmill::internal::io {
namespace {

Index plain_size(const TiffPage& page) {
  return checked_product({page.height, page.width, page.samples, size_of(page.dtype).count()});
}

// What is read as one. Plain pixels can be cut anywhere.
Index5 chunk_of(const TiffPage& page) {
  const Index samples = page.planar ? 1 : page.samples;
  if (page.plain_offset == 0) return {1, samples, 1, page.chunk_height, page.chunk_width};
  const Index row = page.width * samples * size_of(page.dtype).count();
  return {1, samples, 1, std::clamp<Index>(mebibytes(1).count() / row, 1, page.height), page.width};
}

// Widens samples of fewer than 16 bits, packed from the highest bit down in rows of whole bytes.
void unpack(std::span<const std::byte> packed, int bits, Index rows, Index per_row,
            std::span<std::byte> pixels) {
  const std::size_t width = bits > 8 ? 2 : 1;
  std::size_t from = 0;
  std::size_t to = 0;
  for (Index row = 0; row < rows; ++row) {
    std::uint32_t window = 0;
    int held = 0;
    for (Index i = 0; i < per_row; ++i, to += width) {
      for (; held < bits; held += 8)
        window = window << 8 | std::to_integer<unsigned>(packed[from++]);
      held -= bits;
      const std::uint32_t value = window >> held & ((1U << bits) - 1);
      pixels[to] = static_cast<std::byte>(value & 0xff);
      if (width == 2) pixels[to + 1] = static_cast<std::byte>(value >> 8);
    }
  }
}

// Reads chunks on one thread, keeping the last file open.
class ChunkReader {
 public:
  void read(const TiffPage& page, Region chunk, const Block& target) {
    if (!file_ || file_->path() != page.file.get()) file_ = std::make_unique<TiffFile>(page.file);
    const Index y = chunk.start[axis_y];
    if (!page.tiled) chunk.size[axis_y] = std::min(chunk.size[axis_y], page.height - y);
    constexpr AxisOrder interleaved{axis_t, axis_z, axis_y, axis_x, axis_c};
    const bool direct = target.holds_densely(chunk, interleaved);
    const Block block = direct ? target.crop(chunk) : pixels_.block(page.dtype, chunk, interleaved);
    const Bytes element = size_of(page.dtype);
    const std::span pixels(block.data, (element * chunk.count()).as_size_t());
    const Index sample = chunk.start[axis_c] % page.samples;
    const Index per_row = chunk.size[axis_x] * chunk.size[axis_c];
    if (page.plain_offset != 0) {
      const Index row = sample * page.height + y;
      file_->bytes()->read(page.plain_offset + (element * per_row * row).count(), pixels);
      if (file_->byte_order() != std::endian::native) swap_byte_order(pixels, element);
    } else if (page.bits == element.count() * 8) {
      file_->decode(page, sample, y, chunk.start[axis_x], pixels);
    } else {
      const auto packed = packed_.bytes(divide_up(per_row * page.bits, 8) * chunk.size[axis_y]);
      file_->decode(page, sample, y, chunk.start[axis_x], packed);
      unpack(packed, page.bits, chunk.size[axis_y], per_row, pixels);
    }
    if (!direct) copy_overlap(block, target);
  }

 private:
  std::unique_ptr<TiffFile> file_;
  Scratch pixels_;
  Scratch packed_;
};

class StackReader : public VolumeReader {
 public:
  StackReader(FileHeader header, std::vector<TiffPage> pages)
      : VolumeReader(std::move(header)),
        pages_(std::move(pages)),
        several_files_(pages_.front().file != pages_.back().file) {}

  void read(const Block& target) override {
    const TiffPage& first = pages_.front();
    const Grid planes(target.region, {1, first.samples, 1, first.height, first.width},
                      header().traversal.order);
    std::vector<Grid> chunks;
    std::vector<Index> starts{0};
    for (Index plane = 0, count = planes.count(); plane < count; ++plane) {
      chunks.emplace_back(planes[plane], chunk_of(page_at(planes[plane].start)));
      starts.push_back(starts.back() + chunks.back().count());
    }
    // A task reads a directory, so it should decode a good deal.
    const Index grain = std::max<Index>((Index{1} << 19) / shape_of(chunk_of(first)).count(), 1);
    parallel_for(starts.back(), grain, [&](Index begin, Index end) {
      const auto reader = readers_.borrow();
      for (Index number = begin; number < end; ++number) {
        const auto plane = std::ranges::upper_bound(starts, number) - starts.begin() - 1;
        const Region chunk = chunks[plane].whole_cell(number - starts[plane]);
        const TiffPage& page = page_at(chunk.start);
        const auto read_chunk = [&] { reader->read(page, chunk, target); };
        several_files_ ? naming_errors("read", *page.file, read_chunk) : read_chunk();
      }
    });
  }

 private:
  const TiffPage& page_at(Index5 position) const {
    Index5 counts = sides_of(header().geometry.shape);
    counts[axis_c] /= pages_.front().samples;
    position[axis_c] /= pages_.front().samples;
    Index number = 0;
    for (const std::size_t axis : header().traversal.order) {
      if (axis < axis_y) number = number * counts[axis] + position[axis];
    }
    return pages_.at(number);
  }

  std::vector<TiffPage> pages_;
  bool several_files_;
  Pool<ChunkReader> readers_;
};

}  // namespace

Index TiffStack::arrange(std::span<const Index> counts, std::string_view axes) {
  const TiffPage& page = pages.front();
  if (!page.fault.empty()) throw Error("{}", page.fault);
  page_axes = axes;
  Shape shape = shape_from(counts, axes);
  if (axes.find_first_of("yx") != std::string_view::npos) {
    throw Error("its pages cannot run along the axes '{}'", axes);
  }
  geometry.shape = shape_from(
      Index5{shape.t, checked_product({shape.c, page.samples}), shape.z, page.height, page.width},
      axis_letters);
  return shape.count();
}

std::vector<std::size_t> TiffStack::arrange_by(const std::vector<Place>& places,
                                               const Input& input) {
  const Placing placing = place_on_grid(places, input);
  pages = Selection{placing.order}.of(pages);
  arrange(placing.counts, "tcz");
  return placing.order;
}

std::string TiffStack::axes() const {
  std::string all = page_axes;
  const TiffPage& page = pages.front();
  if (page.samples == 1 || geometry.shape.c > page.samples) return all + "yx";
  std::erase(all, 'c');
  return all + (page.planar ? "cyx" : "yxc");
}

void TiffStack::add_pages_without_directories() {
  const TiffPage first = pages.front();

  const Index count = page_count();
  if (first.plain_offset == 0) {
    throw Error("it is cut off: it has one page where its description calls for {}", count);
  }
  InputFile(*first.file).expect(first.plain_offset + checked_product({plain_size(first), count}));
  if (count > most_tiff_pages)
    throw Error("it has more than the limit of {} pages", most_tiff_pages);
  pages.resize(count, first);
  for (Index page = 1; page < count; ++page) pages[page].plain_offset += plain_size(first) * page;
}

void TiffStack::arrange_as_told(const ReadOptions& options) {
  if (options.shape.empty()) return;
  const std::string told = options.axes.empty() ? default_axes(options.shape.size()) : options.axes;
  const TiffPage& first = pages.front();
  std::string_view own = "yx";
  if (first.samples > 1) own = first.planar ? "cyx" : "yxc";
  const std::size_t outer = told.size() - own.size();
  const Shape shape = shape_from(options.shape, told);
  if (!told.ends_with(own) ||
      arrange(std::span(options.shape).first(outer), told.substr(0, outer)) != std::ssize(pages) ||
      geometry.shape != shape) {
    throw UsageError("--shape does not fit its {} of {}, for which the axes end in {}",
                     counted(pages.size(), "page"), first.kind(), own);
  }
}

void TiffStack::check_pages() const {
  const TiffPage& first = pages.front();
  for (const TiffPage& page : pages) {
    if (!page.fault.empty()) throw Error("{}", page.fault);
    if (!page.same_kind(first)) {
      throw Error("its description puts pages of {} and of {} in one image", first.kind(),
                  page.kind());
    }
  }
}

void take_resolution(const TiffTags& tags, Geometry& geometry) {
  if (!tags.resolution_unit || !tags.x_resolution || !tags.y_resolution) return;
  const double unit = *tags.resolution_unit;
  const double per_inch = *tags.x_resolution * 25400 / unit;
  const auto is_near = [&](double usual) { return std::abs(per_inch - usual) < 0.01 * usual; };
  if (unit > 10000 ? per_inch < 1250
                   : std::ranges::any_of(
                         std::array{2.54, 72., 96., 100., 120., 144., 150., 200., 254., 300., 600.},
                         is_near))
    return;
  // libtiff keeps a resolution as a float.
  set_spacing(geometry, 2, to_digits(unit / *tags.x_resolution, 7), "um");
  set_spacing(geometry, 1, to_digits(unit / *tags.y_resolution, 7), "um");
}

std::unique_ptr<VolumeReader> open_stack(TiffStack stack, Index level) {
  const auto by_levels = [](const TiffPage& page) { return std::ssize(page.coarser); };
  const Index levels = 1 + by_levels(std::ranges::min(stack.pages, {}, by_levels));
  // A level that it lacks is reported by the caller.
  if (level > 0 && level < levels) {
    std::unique_ptr<TiffFile> file;
    for (TiffPage& page : stack.pages) {
      throw_if_interrupted();
      if (!file || file->path() != page.file.get()) file = std::make_unique<TiffFile>(page.file);
      const Index samples = page.samples;
      page = file->read_page(page.coarser[level - 1]);
      if (page.fault.empty() && page.samples != samples)
        page.fault = "its levels differ in their samples";
    }
    stack.check_pages();
    stack.geometry = coarsened(
        stack.geometry, {stack.geometry.shape.z, stack.pages[0].height, stack.pages[0].width});
  }
  stack.check_pages();
  const TiffPage& first = stack.pages.front();
  FileHeader header{.format = stack.format,
                    .geometry = stack.geometry,
                    .stored = first.dtype,
                    .axes = axes_in_use(stack.axes(), stack.geometry.shape),
                    .traversal = {order_of(stack.page_axes + "yx"), chunk_of(first)},
                    .levels = levels,
                    .series = stack.series};
  return std::make_unique<StackReader>(std::move(header), std::move(stack.pages));
}

}  // namespace voxmill::internal::io
