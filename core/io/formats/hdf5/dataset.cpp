// The library only finds the chunks. Wherever their filters are known, all cores then decode them.

#include <hdf5.h>

#include <algorithm>
#include <map>

#include "io/bricks.hpp"
#include "io/calibration.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/formats/hdf5/library.hpp"

namespace voxmill::internal::io {
namespace {

std::optional<Codec> codec_of(H5Z_filter_t filter) {
  static const std::map<H5Z_filter_t, Codec> known{{H5Z_FILTER_DEFLATE, Codec::deflate},
                                                   {H5Z_FILTER_SHUFFLE, Codec::shuffle},
                                                   {307, Codec::bzip2},
                                                   {32000, Codec::lzf},
                                                   {32001, Codec::blosc},
                                                   {32004, Codec::lz4_hdf5},
                                                   {32015, Codec::zstd}};
  const auto found = known.find(filter);
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

class Dataset {
 public:
  Dataset(const Hdf5Node& node, std::string axes, DType dtype)
      : id_(node.id()),
        axes_(std::move(axes)),
        dtype_(dtype),
        sides_(sides_of(shape_from(node.sides(), axes_))),
        type_(H5Dget_type(id_)) {
    const Hdf5Id creation(H5Dget_create_plist(id_));
    order_ = H5Tget_order(type_) == H5T_ORDER_BE ? std::endian::big : std::endian::little;
    const Hdf5Id usual = hdf5_type(dtype);
    H5Tset_order(usual, H5Tget_order(type_));
    // Numbers with unused or unusual bits are left to the library.
    is_usual_ = H5Tequal(type_, usual) > 0 || H5Tget_class(type_) == H5T_ENUM;
    if (!is_usual_) type_ = usual;
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_CHUNKED) {
      read_chunking(creation);
      return;
    }
    chunk = pieces_of({{}, sides_}, {order_of(axes_)}, mebibytes(1) / size_of(dtype))
                .whole_cell(0)
                .size;
    if (layout == H5D_VIRTUAL) check_sources(node, creation);
    if (const haddr_t offset = H5Dget_offset(id_);
        is_usual_ && layout == H5D_CONTIGUOUS && offset != HADDR_UNDEF) {
      file_ = std::make_shared<InputFile>(node.file());
      offset_ = static_cast<Index>(std::min<haddr_t>(offset, file_->size()));
      file_->expect(offset_ + (size_of(dtype) * shape_of(sides_).count()).count());
    }
  }

  Index5 chunk{};

  bool is_plain() const { return file_ != nullptr; }

  std::vector<Brick> bricks_in(const Region& region) const {
    if (file_)
      return {{.region = {{}, sides_},
               .strides = dense_strides(sides_, dtype_, order_of(axes_)),
               .offset = offset_,
               .file = file_,
               .byte_order = order_}};
    const Grid chunks(region, chunk, order_of(axes_));
    std::vector<Brick> bricks;
    for (Index number = 0, count = chunks.count(); number < count; ++number) {
      const Region cell = codecs_ ? chunks.whole_cell(number) : chunks[number];
      bricks.push_back({.region = cell,
                        .strides = dense_strides(cell.size, dtype_, order_of(axes_)),
                        .decode = [this, cell](std::span<std::byte> plain,
                                               Scratch& spare) { decode(cell, plain, spare); },
                        .decoded_size = (size_of(dtype_) * cell.count()).count(),
                        .byte_order = order_});
    }
    return bricks;
  }

 private:
  std::vector<hsize_t> in_file_order(const Index5& values) const {
    std::vector<hsize_t> listed;
    for (const char letter : axes_) listed.push_back(values.at(axis_letters.find(letter)));
    return listed;
  }

  void read_chunking(hid_t creation) {
    std::vector<hsize_t> sides(axes_.size());
    check_hdf5(H5Pget_chunk(creation, static_cast<int>(sides.size()), sides.data()));
    chunk = sides_of(shape_from(std::vector<Index>(sides.begin(), sides.end()), axes_));
    if (size_of(dtype_) * shape_of(chunk).count() > largest_brick)
      throw Error("its chunks are larger than the limit of {}", to_string(largest_brick));
    unsigned options = 0;
    H5Pget_chunk_opts(creation, &options);
    bool all_known = is_usual_ && options == 0;
    std::vector<Codec> codecs;
    std::string lacking;
    for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
      std::array<char, 41> name{};
      const H5Z_filter_t filter = H5Pget_filter2(creation, i, nullptr, nullptr, nullptr,
                                                 name.size() - 1, name.data(), nullptr);
      const auto codec = codec_of(filter);
      if (codec) codecs.push_back(*codec);
      all_known = all_known && codec;
      if (H5Zfilter_avail(filter) <= 0 && (lacking.empty() || !codec))
        lacking = fmt::format("{} {:?}", filter, name.data());
    }
    if (all_known) codecs_ = codecs;
    if (!all_known && !lacking.empty())
      throw Error(
          "it is HDF5 with the filter {}, which Voxmill does not read here. Name the folder of its "
          "plugin in HDF5_PLUGIN_PATH, or save it with gzip",
          lacking);
  }

  // The library would give the fill value for what is missing.
  static void check_sources(const Hdf5Node& node, hid_t creation) {
    std::size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (std::size_t i = 0; i < count; ++i) {
      std::string name(check_hdf5(H5Pget_virtual_filename(creation, i, nullptr, 0)), '\0');
      H5Pget_virtual_filename(creation, i, name.data(), name.size() + 1);
      const std::filesystem::path folder = node.file().parent_path();
      if (name != "." && name.find('%') == std::string::npos && !exists(folder / name) &&
          !exists(folder / std::filesystem::path(name).filename()))
        throw Error("it needs the file '{:.200}', which is missing; keep the two together", name);
    }
  }

  void decode(const Region& cell, std::span<std::byte> plain, Scratch& spare) const {
    auto lock = lock_hdf5();
    const std::vector<hsize_t> start = in_file_order(cell.start);
    hsize_t size = 0;
    if (codecs_ && H5Dget_chunk_storage_size(id_, start.data(), &size) >= 0 && size > 0) {
      if (size > 2 * plain.size() + 4096) throw_damaged("a chunk that is too long");
      const auto stored = spare.bytes(static_cast<Index>(size));
      std::uint32_t skipped = 0;
      check_hdf5(H5Dread_chunk(id_, H5P_DEFAULT, start.data(), &skipped, stored.data()));
      lock.unlock();
      std::vector<Codec> applied;
      for (std::size_t i = 0; i < codecs_->size(); ++i) {
        if ((skipped >> i & 1) == 0) applied.push_back((*codecs_)[i]);
      }
      decode_chunk(applied, stored, plain, size_of(dtype_));
      return;
    }
    const std::vector<hsize_t> sides = in_file_order(cell.size);
    const std::vector<hsize_t> inside = in_file_order(overlap(cell, {{}, sides_}).size);
    const std::vector<hsize_t> zeros(sides.size());
    const Hdf5Id from(H5Dget_space(id_));
    const Hdf5Id to(H5Screate_simple(static_cast<int>(sides.size()), sides.data(), nullptr));
    check_hdf5(
        H5Sselect_hyperslab(from, H5S_SELECT_SET, start.data(), nullptr, inside.data(), nullptr));
    check_hdf5(
        H5Sselect_hyperslab(to, H5S_SELECT_SET, zeros.data(), nullptr, inside.data(), nullptr));
    // A dataset need not have a fill value.
    std::ranges::fill(plain, std::byte{});
    check_hdf5(H5Dread(id_, type_, to, from, H5P_DEFAULT, plain.data()));
  }

  Hdf5Id id_;
  std::string axes_;
  DType dtype_;
  Index5 sides_;
  Hdf5Id type_;
  std::endian order_;
  bool is_usual_;
  // Unless the library has to decode them.
  std::optional<std::vector<Codec>> codecs_;
  // Where the voxels lie back to back.
  std::shared_ptr<InputFile> file_;
  Index offset_ = 0;
};

}  // namespace

std::unique_ptr<VolumeReader> open_dataset(const Hdf5Node& node, FileHeader header,
                                           std::optional<DType> stored) {
  const auto lock = lock_hdf5();
  const auto dtype = node.dtype();
  if (!dtype) throw Error("a dataset that it needs is missing, or does not hold numbers");
  const Region all = Region::whole(header.geometry.shape);
  if (overlap(all, Region::whole(shape_from(node.sides(), header.axes))) != all)
    throw_damaged("a dataset that is smaller than its image");
  const auto dataset = std::make_shared<Dataset>(node, header.axes, *dtype);
  header.stored = stored && size_of(*stored) == size_of(*dtype) ? *stored : *dtype;
  header.traversal = {order_of(header.axes)};
  if (!dataset->is_plain()) header.traversal.chunk = dataset->chunk;
  return open_bricks(std::move(header),
                     [dataset](const Region& region) { return dataset->bricks_in(region); });
}

}  // namespace voxmill::internal::io
