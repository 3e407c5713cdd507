// Nikon ND2, versions 2 and 3: named chunks, and a map of them at the end.

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "io/binary.hpp"
#include "io/bricks.hpp"
#include "io/calibration.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/codecs/image_codecs.hpp"
#include "io/format.hpp"
#include "io/formats/foreign.hpp"
#include "io/formats/nd2/experiment.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::string_view chunk_magic = "\xDA\xCE\xBE\x0A";
constexpr std::string_view map_signature = "ND2 CHUNK MAP SIGNATURE 0000001!";
constexpr std::string_view frame_prefix = "ImageDataSeq|";
constexpr Bytes largest_metadata = mebibytes(256);
constexpr Index time_stamp_size = 8;

struct Chunk {
  Index data;
  Index length;

  Chunk(InputFile& file, Index position) {
    const std::string bytes = file.exact_text(position, 16);
    const Record header(bytes, std::endian::little);
    data = position + 16 + header.get<std::uint32_t>(4);
    length = header.get<std::int64_t>(8);
    if (!bytes.starts_with(chunk_magic) || length < 0 || length > file.size() - data)
      throw_damaged("no chunk where one belongs");
  }

  std::string contents(InputFile& file) const {
    if (Bytes(length) > largest_metadata)
      throw Error("its metadata is longer than the limit of {}", to_string(largest_metadata));
    return file.exact_text(data, length);
  }
};

struct ChunkMap {
  std::map<std::string, Index, std::less<>> named;
  std::map<Index, Index> frames;

  explicit ChunkMap(InputFile& file) {
    if (file.size() < 40 || file.text(file.size() - 40, 32) != map_signature)
      throw Error(
          "it is an ND2 without the map at its end: it is cut off, or its acquisition broke off. "
          "Copy it again, or open and save it in NIS-Elements");
    const std::string bytes = Chunk(file, file.get<std::int64_t>(file.size() - 8)).contents(file);
    for (std::string_view rest = bytes; !rest.starts_with(map_signature);) {
      const std::string_view name = rest.substr(0, rest.find('!'));
      const Record entry(rest, std::endian::little);
      const auto position = entry.get<std::int64_t>(name.size() + 1);
      if (name.starts_with(frame_prefix)) {
        frames[parse_integer(name.substr(frame_prefix.size())).value_or(-1)] = position;
      } else {
        named[std::string(name)] = position;
      }
      rest.remove_prefix(entry.text(0, name.size() + 17).size());
    }
  }

  Nd2Setting settings(InputFile& file, std::string_view name, std::string_view suffix = "") const {
    auto found = named.find(fmt::format("{}LV{}", name, suffix));
    if (found == named.end()) found = named.find(fmt::format("{}{}", name, suffix));
    return found == named.end() ? Nd2Setting()
                                : Nd2Setting::parse(Chunk(file, found->second).contents(file));
  }
};

// The loops, cut to the frames that an acquisition got to.
std::vector<Nd2Loop> finished_loops(std::vector<Nd2Loop> loops, Index frames, const Input& input) {
  Index planned = 1;
  for (const Nd2Loop& loop : loops) planned = checked_product({planned, loop.count});
  if (frames > planned) {
    if (planned > 1)
      refuse_variant(
          fmt::format("ND2 whose loops account for only {} of its {} frames", planned, frames));
    loops.insert(loops.begin(), {'t', frames});
  }
  if (frames >= planned) return loops;
  if (frames == 0) throw Error("it is an ND2 without frames");
  Index kept = planned;
  for (Nd2Loop& loop : loops) {
    if (kept <= frames) break;
    const Index inner = kept / loop.count;
    loop.count = std::max<Index>(frames / inner, 1);
    kept = inner * loop.count;
  }
  input.monitor.warning(
      fmt::format("'{}' has {} of the {} frames that were planned. The first {}, which make whole "
                  "loops, are read",
                  input.path.native(), frames, planned, kept));
  return loops;
}

Index count_along(const std::vector<Nd2Loop>& loops, char axis) {
  Index count = 1;
  for (const Nd2Loop& loop : loops) count *= loop.axis == axis ? loop.count : 1;
  return count;
}

// Calls visit(loop, its index, the frames within one of its turns), from the innermost outward.
void for_each_loop(const std::vector<Nd2Loop>& loops, Index series, Index t, Index z,
                   const auto& visit) {
  Index stride = 1;
  for (const auto& loop : std::views::reverse(loops)) {
    Index& rest = loop.axis == 's' ? series : *(loop.axis == 't' ? &t : &z);
    visit(loop, rest % loop.count, stride);
    rest /= loop.count;
    stride *= loop.count;
  }
}

std::optional<Nd2Loop::Position> position_of(const std::vector<Nd2Loop>& loops, Index series) {
  std::optional<Nd2Loop::Position> found;
  for_each_loop(loops, series, 0, 0, [&](const Nd2Loop& loop, Index index, Index) {
    if (!loop.positions.empty()) found = loop.positions.at(index);
  });
  return found;
}

Index choose_position(const std::vector<Nd2Loop>& loops, const ReadOptions& options) {
  std::vector<std::string> lines(count_along(loops, 's'));
  for (Index series = 0; series < std::ssize(lines); ++series) {
    if (const auto position = position_of(loops, series))
      lines[series] = fmt::format("{:?} at x {:.1f}, y {:.1f} um", position->name,
                                  position->stage[0], position->stage[1]);
  }
  return static_cast<Index>(choose_series(lines, "it holds several stage positions", options));
}

struct FrameForm : PictureForm {
  Index row_stride;
  bool is_compressed;

  explicit FrameForm(const Nd2Setting& attributes)
      : PictureForm{attributes["uiHeight"].count(), attributes["uiWidth"].count(),
                    attributes["uiComp"].count()},
        row_stride(attributes["uiWidthBytes"].count()),
        is_compressed(attributes["eCompression"].number == 0) {
    const Index bits = attributes["uiBpcInMemory"].count();
    if (bits != 8 && bits != 16 && bits != 32) throw_damaged("no valid description of its frames");
    dtype = bits == 32 ? DType::float32 : parse_dtype(fmt::format("uint{}", bits)).value_or(dtype);
    if (attributes["eCompression"].number == 1) refuse_variant("ND2 with lossy compression");
    if (row_stride < row_size()) throw_damaged("rows that are shorter than their pixels");
  }

  Brick brick(const std::shared_ptr<InputFile>& file, Index position, const Region& region) const {
    const Chunk chunk(*file, position);
    const Index element = size_of(dtype).count();
    const Index padded_size = checked_product({height, row_stride});
    const Index data = chunk.data + time_stamp_size;
    const Index length = chunk.length - time_stamp_size;
    if (length < (is_compressed ? padded_size / 1032 : padded_size - row_stride + row_size()))
      throw_damaged("a frame with too few pixels");
    const Index5 strides{0, element, 0, row_stride, samples * element};
    if (!is_compressed) return {region, strides, data, file};
    const auto decode = [=](std::span<std::byte> plain, Scratch& spare) {
      const auto stored = spare.bytes(length);
      file->read(data, stored);
      decode_chunk(std::array{Codec::deflate}, stored, plain);
    };
    return {.region = region, .strides = strides, .decode = decode, .decoded_size = padded_size};
  }
};

bool recognises(const Input& input) { return input.start.starts_with(chunk_magic); }

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (input.start.substr(0, 8).ends_with("jP  "))
    refuse_variant("ND2 of the first version, in JPEG 2000");
  if (!recognises(input)) throw Error("it does not start as an ND2 file does");
  const auto file = open_uncompressed(input.path);
  const ChunkMap map(*file);
  const FrameForm form(map.settings(*file, "ImageAttributes"));
  std::vector<Index> frames;
  for (auto next = map.frames.find(0);
       next != map.frames.end() && next->first == std::ssize(frames); ++next)
    frames.push_back(next->second);
  if (frames.size() < map.frames.size())
    refuse_variant(fmt::format("ND2 that leaves out frames, such as number {}", frames.size()));
  const auto loops =
      finished_loops(nd2_loops(map.settings(*file, "ImageMetadata")), std::ssize(frames), input);
  const Index series = choose_position(loops, input.options);

  Geometry geometry{shape_from(Index5{count_along(loops, 't'), form.samples,
                                      count_along(loops, 'z'), form.height, form.width},
                               axis_letters)};
  form.brick(file, frames[0], {});
  describe_nd2_picture(map.settings(*file, "ImageMetadataSeq", "|0"), geometry);
  for (const Nd2Loop& loop : loops) {
    if (loop.count > 1 && loop.axis == 'z') geometry.spacing.z = loop.step;
    if (loop.count > 1 && loop.axis == 't') geometry.seconds_per_time_point = loop.step;
  }
  if (const auto position = position_of(loops, series)) {
    const auto [x, y, z] = position->stage;
    geometry.origin = {x, y, std::isnan(z) ? geometry.origin[2] : z};
  }
  const Index5 frame{1, form.samples, 1, form.height, form.width};
  FileHeader header{.format = "nd2",
                    .geometry = geometry,
                    .stored = form.dtype,
                    .axes = axes_in_use("tzyxc", geometry.shape),
                    .traversal = {order_of("tzyxc"), frame},
                    .series = count_along(loops, 's')};
  if (!form.is_compressed) header.traversal.chunk[axis_y] = 1;
  return open_bricks(std::move(header), [=](const Region& region) {
    const Grid planes(region, frame);
    std::vector<Brick> bricks;
    for (Index i = 0, count = planes.count(); i < count; ++i) {
      const Region plane = planes.whole_cell(i);
      Index number = 0;
      for_each_loop(loops, series, plane.start[axis_t], plane.start[axis_z],
                    [&](const Nd2Loop&, Index index, Index stride) { number += index * stride; });
      bricks.push_back(form.brick(file, frames.at(number), plane));
    }
    return bricks;
  });
}

}  // namespace

extern constexpr InputFormat nd2_input{"ND2", ".nd2", recognises, open};

}  // namespace voxmill::internal::io
