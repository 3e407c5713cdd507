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
  Interruptible monitor;
  monitor.run([&, name = text_of(path)] {
    write_block(name, voxels.array.block, geometry, dtype,
                picked<OverwriteFlag>(arguments).options(), monitor);
  });
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("read", read);
  module.def("write", write, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace voxmill::internal::python
