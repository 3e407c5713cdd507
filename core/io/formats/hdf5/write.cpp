// One chunked dataset called "data", with the attributes that ilastik and Fiji look for.

#include <hdf5.h>

#include "io/acquisition_note.hpp"
#include "io/calibration.hpp"
#include "io/chunked_pyramid.hpp"
#include "io/codecs/chunk_codecs.hpp"
#include "io/formats/hdf5/layouts.hpp"
#include "io/formats/zarr/metadata.hpp"
#include "io/json_output.hpp"
#include "io/output_file.hpp"

namespace voxmill::internal::io {
namespace {

std::string note_of(const Geometry& geometry) {
  const auto& [z, y, x] = geometry.spacing;
  JsonValue note{{"version", 1},
                 {"spacing", {or_null(z), or_null(y), or_null(x)}},
                 {"unit", geometry.unit},
                 {"origin", geometry.origin},
                 {"channel_names", geometry.channel_names},
                 {"vector_field", geometry.vector_field},
                 {"seconds_per_time_point", or_null(geometry.seconds_per_time_point)}};
  if (const auto& along = geometry.directions) note["directions"] = {along->z, along->y, along->x};
  note.update(JsonValue::parse(acquisition_json(geometry)));
  return json_text(note);
}

std::string axis_tags(std::string_view axes) {
  JsonValue tags;
  for (const char axis : axes) {
    const int kind = axis == 't' ? 8 : 1 + static_cast<int>(axis != 'c');
    tags["axes"].push_back({{"key", std::string(1, axis)},
                            {"typeFlags", kind},
                            {"resolution", 0},
                            {"description", ""}});
  }
  return json_text(tags);
}

void check_writing(std::int64_t status) {
  if (status < 0) errno != 0 ? throw_system_error() : static_cast<void>(check_hdf5(status));
}

class Hdf5Writer final : public VolumeWriter {
 public:
  explicit Hdf5Writer(const Output& output)
      : axes_(axes_in_use(axis_letters, output.geometry.shape)),
        compresses_(output.options.storage.compressor == Compressor::deflate),
        output_(output.path, output.options, OutputFile::Naming::at_once),
        chunks_({{.shape = output.geometry.shape,
                  .chunk = chunk_for(output.geometry.shape, output.dtype,
                                     std::min(output.options.memory, mebibytes(8)))}},
                output.dtype, false, output_.folder(), std::bind_front(&Hdf5Writer::store, this)) {
    const auto lock = lock_hdf5();
    const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(access, false, true);
    errno = 0;
    const hid_t file = H5Fcreate(output_.staging().c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access);
    check_writing(file);
    file_ = Hdf5Id(file);
    const auto rank = static_cast<int>(axes_.size());
    const Hdf5Id creation(H5Pcreate(H5P_DATASET_CREATE));
    check_hdf5(H5Pset_chunk(creation, rank, listed(traversal().chunk).data()));
    H5Pset_obj_track_times(creation, false);
    if (compresses_) {
      H5Pset_shuffle(creation);
      H5Pset_deflate(creation, 2);
    }
    const Hdf5Id space(
        H5Screate_simple(rank, listed(sides_of(output.geometry.shape)).data(), nullptr));
    dataset_ = Hdf5Id(H5Dcreate2(file_, "data", hdf5_type(output.dtype), space, H5P_DEFAULT,
                                 creation, H5P_DEFAULT));
    describe(output.geometry);
  }

  Traversal traversal() const override { return {.chunk = chunks_.levels()[0].chunk}; }
  void write(const ConstBlock& source) override { chunks_.write(source); }

  void finish() override {
    {
      const auto lock = lock_hdf5();
      errno = 0;
      check_writing(H5Fflush(file_, H5F_SCOPE_LOCAL));
      check_writing(dataset_.close());
      check_writing(file_.close());
    }
    output_.finish();
  }

 private:
  std::vector<hsize_t> listed(const Index5& values) const {
    std::vector<hsize_t> list;
    for (const char letter : axes_) list.push_back(values.at(axis_letters.find(letter)));
    return list;
  }

  void set(const char* name, hid_t type, const Hdf5Id& space, const void* value) const {
    check_hdf5(H5Awrite(Hdf5Id(H5Acreate2(dataset_, name, type, space, H5P_DEFAULT, H5P_DEFAULT)),
                        type, value));
  }

  void set(const char* name, const std::string& text) const {
    const Hdf5Id type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, H5T_VARIABLE);
    const char* value = text.c_str();
    set(name, type, Hdf5Id(H5Screate(H5S_SCALAR)), static_cast<const void*>(&value));
  }

  void describe(const Geometry& geometry) const {
    set("axistags", axis_tags(axes_));
    set(geometry_attribute, note_of(geometry));
    if (!geometry.calibrated() || !metres_per(geometry.unit)) return;
    const auto [z, y, x] = in_unit(geometry, "um").voxel_size();
    const hsize_t three = 3;
    set("element_size_um", H5T_NATIVE_DOUBLE, Hdf5Id(H5Screate_simple(1, &three, nullptr)),
        std::array{z, y, x}.data());
  }

  void store(std::size_t, const Block& chunk, Scratch& spare) const {
    std::span<const std::byte> bytes = bytes_in(chunk);
    if (compresses_) {
      std::ranges::copy(encode_chunk(Codec::shuffle, bytes, size_of(chunk.dtype), spare),
                        chunk.data);
      bytes = encode_chunk(Codec::deflate, bytes, size_of(chunk.dtype), spare);
    }
    const auto lock = lock_hdf5();
    errno = 0;
    check_writing(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, listed(chunk.region.start).data(),
                                 bytes.size(), bytes.data()));
  }

  std::string axes_;
  bool compresses_;
  OutputFile output_;
  ChunkedPyramid chunks_;
  Hdf5Id file_;
  Hdf5Id dataset_;
};

std::unique_ptr<VolumeWriter> create(const Output& output) {
  return std::make_unique<Hdf5Writer>(output);
}

// Replacing a file replaces all its datasets.
void check_name(const std::filesystem::path& path, const WriteOptions& options) {
  check_file_name(path, options);
  if (exists(path) && count_series(path, {}) > 1)
    throw Error("it holds several datasets, which replacing it would destroy. Choose another name");
}

}  // namespace

extern constexpr OutputFormat hdf5_output{"HDF5",
                                          ".h5 .hdf5",
                                          {.spacing = true,
                                           .origin = true,
                                           .orientation = true,
                                           .channel_names = true,
                                           .time_step = true,
                                           .optics = true,
                                           .compression = true},
                                          "",
                                          create,
                                          nullptr,
                                          check_name};

}  // namespace voxmill::internal::io
