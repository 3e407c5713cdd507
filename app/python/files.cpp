#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"
#include "batch/prepared.hpp"
#include "bindings.hpp"
#include "io/writer.hpp"

// Volumes that come from files, and that go to files.

namespace voxmill::internal::python {
namespace {

nb::tuple made_by(const std::function<Volume(Monitor&)>& make) {
  Interruptible monitor;
  std::unique_ptr<Volume> volume;
  monitor.run([&] { volume = std::make_unique<Volume>(make(monitor)); });
  return to_python(std::move(*volume));
}

nb::tuple read(const nb::bytes& path, const nb::dict& keywords) {
  const ReadOptions options = configured<ReadFlags>(arguments_of(keywords)).options();
  return made_by(
      [&, name = text_of(path)](Monitor& monitor) { return read_volume(name, options, monitor); });
}

void write(const nb::bytes& path, const Borrowed& voxels, nb::handle fields,
           const nb::dict& keywords) {
  const Arguments arguments = arguments_of(keywords);
  const Geometry geometry =
      picked<ArrayFlags>(arguments).calibrated(geometry_of(voxels.array.shape(), fields));
  const DType dtype = picked<DTypeFlag>(arguments).dtype.value_or(voxels.array.block.dtype);
  WriteOptions options = picked<OverwriteFlag>(arguments).options();
  options.storage = picked<StorageFlags>(arguments);
  Interruptible monitor;
  monitor.run([&, name = text_of(path)] {
    write_block(name, voxels.array.block, geometry, dtype, options, monitor);
  });
}

// Python's threads take turns with it.
class OpenFile {
 public:
  OpenFile(const nb::bytes& path, const nb::dict& keywords) {
    const ReadOptions options = configured<ReadFlags>(arguments_of(keywords)).options();
    Interruptible monitor;
    monitor.run([&, name = text_of(path)] { reader_ = open_volume(name, options, monitor); });
  }

  nb::dict header() const {
    const FileHeader& header = reader_->header();
    nb::dict all;
    all["format"] = header.format;
    all["dtype"] = to_python(name_of(header.dtype()));
    all["sides"] = sides_tuple(header.geometry.shape);
    all["chunk"] = sides_tuple(shape_of(header.traversal.chunk));
    all["levels"] = header.levels;
    all["geometry"] = fields_of(header.geometry);
    return all;
  }

  // Fills the array with the box that starts there.
  void read(const std::vector<Index>& start, const Borrowed& target) {
    Block block = target.array.block;
    std::copy_n(start.begin(), std::min<std::size_t>(start.size(), 5), block.region.start.begin());
    Interruptible monitor;
    monitor.run([&] {
      const std::scoped_lock lock(mutex_);
      reader_->read(block);
    });
  }

 private:
  std::unique_ptr<VolumeReader> reader_;
  std::mutex mutex_;
};

Index series_in(const nb::bytes& path) {
  Index count = 0;
  Interruptible().run([&, name = text_of(path)] { count = count_series(name, {}); });
  return count;
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("read", read);
  module.def("write", write, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("count_series", series_in);
  nb::class_<OpenFile>(module, "File")
      .def(nb::init<const nb::bytes&, const nb::dict&>())
      .def("header", &OpenFile::header)
      .def("read", &OpenFile::read);
}

}  // namespace voxmill::internal::python
