#include "bindings.hpp"
#include "io/writer.hpp"
#include "ops/psf/optics.hpp"
#include "batch/prepared.hpp"
#include "batch/flags/psf_flags.hpp"
#include "batch/flags/read_flags.hpp"
#include "batch/flags/write_flags.hpp"

// Volumes that come from files and from optics, and that go to files.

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
  const DType dtype =
      arguments.contains("dtype") ? picked<DTypeFlag>(arguments).dtype : voxels.array.block.dtype;
  Interruptible monitor;
  monitor.run([&, name = text_of(path)] {
    write_block(name, voxels.array.block, geometry, dtype,
                picked<OverwriteFlag>(arguments).options(), monitor);
  });
}

nb::tuple psf(const nb::dict& keywords) {
  return made_by([arguments = arguments_of(keywords)](Monitor& monitor) {
    const Geometry image = picked<VoxelFlag>(arguments).boundless_image();
    return psf_volume(compute_psfs(picked<Optics>(arguments), image, monitor), image);
  });
}

nb::tuple prepare_psf(const Borrowed& beads, nb::handle fields, const nb::dict& keywords) {
  const auto stack = copy_of(beads.array, geometry_of(beads.array.shape(), fields));
  return made_by([&, flags = configured<BeadFlags>(arguments_of(keywords))](Monitor& monitor) {
    const auto [channels, notes] = flags.average(*stack, monitor);
    for (const std::string& note : notes) monitor.notice(note);
    return psf_volume(channels, stack->geometry());
  });
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("read", read);
  module.def("write", write, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("psf", psf);
  module.def("prepare_psf", prepare_psf, nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace voxmill::internal::python
