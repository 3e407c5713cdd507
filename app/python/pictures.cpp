#include "batch/prepared.hpp"
#include "bindings.hpp"
#include "live/render_job.hpp"

namespace voxmill::internal::python {
namespace {

nb::bytes bytes_of_vector(const std::vector<std::uint8_t>& values) {
  return nb::bytes(values.data(), values.size());
}

// The height, the width, and the bytes of the colours and of the alpha; None if it wrote a file.
nb::object render_picture(const OpenDevice& opened, const Borrowed* voxels, nb::handle fields,
                          const std::optional<nb::bytes>& path, const nb::dict& keywords) {
  const Arguments arguments = arguments_of(keywords);
  const Geometry geometry =
      voxels ? picked<ArrayFlags>(arguments).calibrated(geometry_of(voxels->array.shape(), fields))
             : Geometry();
  const auto output = path ? std::optional<std::filesystem::path>(text_of(*path)) : std::nullopt;
  Interruptible monitor;
  std::optional<Picture> picture;
  monitor.run([&] {
    RenderJob job(arguments, output, monitor);
    if (job.reads_input() != (voxels != nullptr))
      throw UsageError(
          "{}", voxels ? "the recipe makes its own volume, so give None" : "give a volume to draw");
    opened.device->attach_thread();
    picture = job.run(*opened.device, voxels ? copy_of(voxels->array, geometry) : nullptr);
  });
  if (!picture) return nb::none();
  return nb::make_tuple(picture->height, picture->width, bytes_of_vector(picture->rgb),
                        bytes_of_vector(picture->alpha));
}

Picture picture_from(Index height, Index width, const nb::bytes& rgb, const nb::bytes& alpha) {
  const auto vector_of = [](const nb::bytes& bytes) {
    return std::vector<std::uint8_t>(bytes.c_str(), bytes.c_str() + bytes.size());
  };
  return {width, height, vector_of(rgb), vector_of(alpha)};
}

}  // namespace

void bind_pictures(nb::module_& module) {
  module.def("render", render_picture, nb::arg(), nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg());
  module.def("encode_png",
             [](Index height, Index width, const nb::bytes& rgb, const nb::bytes& alpha) {
               const std::string encoded = encode_png(picture_from(height, width, rgb, alpha));
               return nb::bytes(encoded.data(), encoded.size());
             });
}

}  // namespace voxmill::internal::python
