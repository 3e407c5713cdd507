// Zeiss LSM. It breaks TIFF in ways that libtiff cannot follow: the bits of two channels lie
// elsewhere than their tag says, the lengths of compressed strips are those before compression, and
// offsets wrap round at 4 GiB.

#include <tiff.h>

#include <algorithm>
#include <cmath>

#include "io/binary.hpp"
#include "io/bricks.hpp"
#include "io/calibration.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/formats/foreign.hpp"
#include "io/formats/tiff/directory.hpp"
#include "io/formats/tiff/file.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::uint16_t info_tag = 34412;
constexpr Index most_channels = 1024;

// Within the block of that tag.
namespace at {
constexpr std::size_t size = 4, y = 12, z = 16, times = 24, voxel_size = 40, scan_type = 88,
                      colours = 108, interval = 112, scan_settings = 124, positions = 264,
                      tiles = 268, end = 272;
}  // namespace at

// What a page's rows run along, and then the pages, fastest first.
std::string_view axes_of_scan(Index type) {
  constexpr std::array<std::string_view, 11> axes{"yzt", "zty", "tzy", "ytz", "zty", "",
                                                  "yzt", "yzt", "zty", "zty", ""};
  if (type >= std::ssize(axes) || axes.at(type).empty())
    refuse_variant(fmt::format("LSM of points or regions (scan type {})", type));
  return axes.at(type);
}

struct Pages {
  PictureForm form;
  bool planar = true;
  Index compression = COMPRESSION_NONE;
  Index predictor = PREDICTOR_NONE;
  // Of each page that is no thumbnail: a strip for each channel, or one for all.
  std::vector<std::vector<Index>> strips;

  Pages(InputFile& file, const Monitor& monitor) {
    for (Index offset = 0, count = 0; count == 0 || offset != 0; ++count) {
      monitor.throw_if_cancelled();
      if (count > std::min(2 * most_tiff_pages, file.size() / 64))
        throw Error("it has more than the limit of {} pages, or they form a loop", most_tiff_pages);
      const StoredDirectory page(file, offset);
      offset = page.next;
      if (page.number(TIFFTAG_SUBFILETYPE, 0) != 0) continue;
      if (strips.empty()) describe(file, page);
      if (std::ssize(strips.emplace_back(page.numbers(TIFFTAG_STRIPOFFSETS))) <
          (planar ? form.samples : 1))
        throw_damaged("a page that lacks a channel");
      strips.back().resize(planar ? form.samples : 1);
    }
    if (strips.empty()) throw_damaged("no image");
  }

  void describe(InputFile& file, const StoredDirectory& page) {
    form = {page.number(TIFFTAG_IMAGELENGTH, 0), page.number(TIFFTAG_IMAGEWIDTH, 0),
            page.number(TIFFTAG_SAMPLESPERPIXEL, 1)};
    planar = page.number(TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE;
    compression = page.number(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    predictor = page.number(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
    std::vector<Index> bits = page.numbers(TIFFTAG_BITSPERSAMPLE);
    if (bits.size() == 2 && bits[0] != bits[1]) {
      const Index offset = bits[0] + (bits[1] << 16);
      bits = {file.get<std::uint16_t>(offset), file.get<std::uint16_t>(offset + 2)};
    }
    if (form.samples < 1 || form.samples > most_channels || bits.empty())
      throw_damaged("a page without channels");
    bits.resize(std::min<std::size_t>(bits.size(), form.samples));
    const auto dtype = parse_dtype(bits[0] == 32 ? "float32" : fmt::format("uint{}", bits[0]));
    if (!dtype || std::ranges::count(bits, bits[0]) != std::ssize(bits))
      refuse_variant("LSM whose channels have different or unknown types");
    form.dtype = *dtype;
    if (compression != COMPRESSION_NONE && compression != COMPRESSION_LZW)
      refuse_variant(fmt::format("LSM with the compression {}", compression));
    if (page.number(TIFFTAG_ROWSPERSTRIP, form.height) < form.height)
      refuse_variant("LSM with several strips to a plane");
  }

  // Strips were written in the order of taking, in which time is slower than the positions.
  void unwrap(Index positions, Index times) {
    const Index per_stack = std::ssize(strips) / positions / times;
    Index latest = 0;
    for (Index i = 0; i < positions * times * per_stack; ++i) {
      const Index stack = i / per_stack;
      for (Index& offset :
           strips[(stack % positions * times + stack / positions) * per_stack + i % per_stack]) {
        offset += latest >> 32 << 32;
        if (offset < latest) offset += Index{1} << 32;
        latest = offset;
      }
    }
  }
};

void read_colours(InputFile& file, Index start, Geometry& geometry) {
  const auto field = [&](Index i) -> Index { return file.get<std::uint32_t>(start + 4 * i); };
  if (start == 0) return;
  for (Index c = 0; c < geometry.shape.c && c < field(1); ++c)
    geometry.acquisition.channels.push_back(
        {.colour = from_bgr(file.get<std::uint32_t>(start + field(3) + 4 * c))});
  for (Index c = 0, at = start + field(4); c < geometry.shape.c && c < field(2); ++c) {
    const std::string name =
        file.exact_text(at + 4, std::min<Index>(file.get<std::uint32_t>(at), 1024));
    geometry.channel_names.push_back(to_utf8(name.substr(0, name.find('\0'))));
    at += 4 + std::ssize(name);
  }
}

// Only the objective's name has it, as in "Plan-Apochromat 63x/1.40 Oil".
std::optional<double> read_aperture(InputFile& file, Index at) {
  constexpr std::uint32_t objective_entry = 0x10000004;
  for (int entries = 0; at != 0 && entries < 64 && at + 12 <= file.size(); ++entries) {
    const Index size = file.get<std::uint32_t>(at + 8);
    if (file.get<std::uint32_t>(at) == objective_entry) {
      std::string name = file.text(at + 12, std::min<Index>(size, 256));
      std::ranges::replace(name, ',', '.');
      const std::string_view rest =
          trim(std::string_view(name).substr(std::min(name.find('/'), name.size() - 1) + 1));
      return parse_real(rest.substr(0, rest.find_first_not_of("0123456789.")));
    }
    at += 12 + size;
  }
  return std::nullopt;
}

Geometry geometry_of(InputFile& file, const Record& info, const Shape& shape) {
  Geometry geometry{shape};
  geometry.unit = "um";
  for (int axis = 0; axis < 3; ++axis) {
    if (shape.extent()[axis] > 1)
      geometry.spacing[axis] =
          convert_length(info.get<double>(at::voxel_size, 2 - axis), "m", "um");
  }
  if (shape.t > 1) geometry.seconds_per_time_point = info.get<double>(at::interval);
  read_colours(file, info.get<std::uint32_t>(at::colours), geometry);
  geometry.acquisition.na = read_aperture(file, info.get<std::uint32_t>(at::scan_settings));
  return geometry;
}

Brick strip_brick(const std::shared_ptr<InputFile>& file, const Pages& pages, Index offset,
                  const Region& region, std::size_t row_axis) {
  PictureForm form = pages.form;
  form.samples = region.size[axis_c];
  const Index element = size_of(form.dtype).count();
  Brick brick{region, {0, element, 0, 0, element * form.samples}};
  brick.strides.at(row_axis) = form.row_size();
  if (pages.compression == COMPRESSION_NONE) {
    brick.offset = offset;
    brick.file = file;
    return brick;
  }
  brick.decoded_size = form.size();
  brick.decode = [=, predictor = pages.predictor](std::span<std::byte> plain, Scratch& spare) {
    // LZW grows data by at most a half, and its decoder stops by itself.
    const auto stored =
        spare.bytes(std::clamp<Index>(file->size() - offset, 1, form.size() * 3 / 2 + 64));
    file->read(offset, stored);
    decode_lzw_strip(stored, form, predictor, plain);
  };
  return brick;
}

// Programs that save an LSM anew keep its tag, though not its pages.
bool recognises(const Input& input) {
  if (!input.start.starts_with("II*")) return false;
  try {
    InputFile file(input.path);
    const StoredDirectory first(file, 0);
    return first.find(info_tag) && !first.text(TIFFTAG_IMAGEDESCRIPTION).starts_with("ImageJ") &&
           input.options.shape.empty();
  } catch (const Error&) {
    return false;
  }
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  const auto file = std::make_shared<InputFile>(input.path);
  const Index info_at =
      StoredDirectory(*file, 0).find(info_tag).value_or(StoredDirectory::Entry{}).offset;
  std::string bytes = file->exact_text(
      info_at, std::min<Index>(file->get<std::uint32_t>(info_at + Index{at::size}), at::end));
  bytes.resize(at::end);
  const Record info(bytes, std::endian::little);
  const auto count = [&](std::size_t offset) {
    return std::max<Index>(info.get<std::int32_t>(offset), 1);
  };
  Pages pages(*file, input.monitor);
  const std::string_view axes = axes_of_scan(info.get<std::uint16_t>(at::scan_type));
  Index5 sides{count(at::times), pages.form.samples, count(at::z), count(at::y), pages.form.width};
  const std::size_t row_axis = axis_letters.find(axes[0]);
  if (row_axis != axis_y) sides[axis_y] = 1;
  sides.at(row_axis) = pages.form.height;
  const Shape shape = shape_from(sides, axis_letters);
  const std::size_t inner = axis_letters.find(axes[1]);
  const std::size_t outer = axis_letters.find(axes[2]);
  const Index positions = count(at::positions) * count(at::tiles);
  const Index needed = checked_product({positions, sides.at(outer), sides.at(inner)});
  if (needed != std::ssize(pages.strips))
    throw Error(
        "it has {} pages where its LSM header calls for {}. To read them anyway, give --shape",
        pages.strips.size(), needed);
  if (file->size() > largest_classic_tiff)
    pages.unwrap(positions, row_axis == axis_t ? 1 : shape.t);
  const Index least = pages.form.size() / std::ssize(pages.strips[0]) /
                      (pages.compression == COMPRESSION_NONE ? 1 : 4096);
  for (const auto& page : pages.strips) {
    if (std::ranges::min(page) == 0 || std::ranges::max(page) > file->size() - least)
      throw_damaged("a page past its end");
  }
  const auto series =
      static_cast<Index>(choose_series(std::vector(positions, to_string(shape)),
                                       "it holds several positions or tiles", input.options));

  Index5 strip{1, pages.planar ? 1 : shape.c, 1, 1, shape.x};
  strip.at(row_axis) = pages.form.height;
  FileHeader header{.format = "lsm",
                    .geometry = geometry_of(*file, info, shape),
                    .stored = pages.form.dtype,
                    .axes = axes_in_use("tzcyx", shape),
                    .traversal = {order_of("tzcyx"), strip},
                    .series = positions};
  return open_bricks(std::move(header), [=](const Region& region) {
    const Grid strips(region, strip);
    std::vector<Brick> bricks;
    for (Index i = 0, all = strips.count(); i < all; ++i) {
      const Region one = strips.whole_cell(i);
      const Index page =
          (series * sides.at(outer) + one.start.at(outer)) * sides.at(inner) + one.start.at(inner);
      bricks.push_back(
          strip_brick(file, pages, pages.strips[page].at(one.start[axis_c]), one, row_axis));
    }
    return bricks;
  });
}

}  // namespace

extern constexpr InputFormat lsm_input{"LSM", "", recognises, open};

}  // namespace voxmill::internal::io
