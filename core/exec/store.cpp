#include "exec/store.hpp"

#include <sys/mman.h>

#include "backend/convolver.hpp"
#include "backend/cpu/cpu_device.hpp"
#include "io/descriptor.hpp"
#include "io/errors.hpp"

namespace voxmill::internal::exec {
namespace {

class HostStore final : public Device {
 public:
  explicit HostStore(const StoreRoom& room) : Device(cpu::describe()), room_(room) {}

  Bytes free_memory() const override { return cpu_->free_memory(); }
  Extent largest_texture() const override { return cpu_->largest_texture(); }
  std::unique_ptr<Convolver> make_convolver(const ConvolutionGrid& grid) override {
    return cpu_->make_convolver(grid);
  }
  Index upload(ConstStridedView source, Field target) override {
    return cpu_->upload(source, target);
  }
  Index download(ConstField source, StridedView target) override {
    return cpu_->download(source, target);
  }
  void copy(ConstField source, Field target) override { cpu_->copy(source, target); }
  void synchronize() override {}
  void keep_pace() override {}
  void attach_thread() override {}

 private:
  struct Storage : PitchedStorage {
    Storage(Bytes size, const StoreRoom& room) : store(size, room) { data = store.data(); }
    Store store;
  };

  std::unique_ptr<PitchedStorage> allocate_rows(Bytes width, Index height, Index depth,
                                                std::optional<Bytes> alignment) override {
    const Bytes pitch = round_up(width, alignment.value_or(Bytes(64)));
    auto storage = std::make_unique<Storage>(pitch * height * depth, room_);
    storage->pitch = pitch;
    return storage;
  }
  std::unique_ptr<Texture<float>> make_scalar_texture(Extent extent) override {
    return cpu_->make_texture<float>(extent);
  }
  std::unique_ptr<Texture<Texel4>> make_texel4_texture(Extent extent) override {
    return cpu_->make_texture<Texel4>(extent);
  }

  const StoreRoom& room_;
  std::unique_ptr<Device> cpu_ = cpu::open({});
};

class Reordering final : public VolumeWriter {
 public:
  Reordering(std::unique_ptr<VolumeWriter> writer, const Shape& shape, DType dtype,
             const StoreRoom& room, Monitor& monitor)
      : writer_(std::move(writer)),
        store_(size_of(dtype) * shape.count(), room),
        whole_(Block::dense(store_.data(), dtype, Region::whole(shape))),
        monitor_(monitor) {}

  Traversal traversal() const override { return {}; }
  void write(const ConstBlock& source) override { convert_overlap(source, whole_); }
  void finish() override {
    for_each_piece(shape_of(whole_.region.size), whole_.dtype, writer_->traversal(), "writing",
                   monitor_, [&](const Region& piece) { writer_->write(whole_.crop(piece)); });
    writer_->finish();
  }

 private:
  std::unique_ptr<VolumeWriter> writer_;
  Store store_;
  Block whole_;
  Monitor& monitor_;
};

}  // namespace

Store::Store(Bytes size, const StoreRoom& room) {
  if (size <= room.most_in_memory &&
      (size < mebibytes(16) || size * 2 <= available_host_memory())) {
    // Untouched pages would still count as available to the next store.
    memory_ = HostMemory::touched(size);
    data_ = memory_.data();
    return;
  }
  const auto folder = room.folder.empty() ? std::filesystem::temp_directory_path() : room.folder;
  naming_errors(fmt::format("keep {} of scratch data in", to_string(size)), folder, [&] {
    const Descriptor file = scratch_file(folder);
    file.reserve(size.count());
    void* mapping =
        mmap(nullptr, size.as_size_t(), PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
    if (mapping == MAP_FAILED && errno == ENOMEM)
      throw OutOfMemory("it has to be mapped, and 'ulimit -v' leaves no room for that. Raise it");
    if (mapping == MAP_FAILED) throw_system_error();
    data_ = static_cast<std::byte*>(mapping);
    mapped_ = size;
  });
}

Store::~Store() {
  if (mapped_ > Bytes()) munmap(data_, mapped_.as_size_t());
}

std::unique_ptr<Device> open_host_store(const StoreRoom& room) {
  return std::make_unique<HostStore>(room);
}

std::unique_ptr<VolumeWriter> in_any_order(std::unique_ptr<VolumeWriter> writer, const Shape& shape,
                                           DType dtype, const StoreRoom& room, Monitor& monitor) {
  if (suits_items(writer->traversal(), shape)) return writer;
  return std::make_unique<Reordering>(std::move(writer), shape, dtype, room, monitor);
}

}  // namespace voxmill::internal::exec
