#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <chrono>

#include "backend/device.hpp"
#include "base/messages.hpp"
#include "exec/array.hpp"
#include "ops/declare/parameter.hpp"

// voxmill._core, the private half of the Python package.

namespace voxmill::internal::python {

namespace nb = nanobind;

// An array, with whatever keeps its memory alive.
struct Borrowed {
  Array array;
  Index axes = 0;
  nb::object owner;
};

struct OpenDevice {
  std::shared_ptr<Device> device;
};

// `fields` are those of a voxmill.Volume, or None.
Geometry geometry_of(const Shape& shape, nb::handle fields);
nb::dict fields_of(const Geometry& geometry);
nb::tuple sides_tuple(const Shape& shape);
// (bytes, type's name, five sides, fields)
nb::tuple to_python(Volume volume);
// A table or a mesh as a dict of arrays, and a transform as a list of rows with offsets, or as a
// volume.
nb::object to_python(const Value& value);
// Each value is bytes, (Array, fields) for a volume, a list of those, or a dict of a transform's
// matrices or field.
Arguments arguments_of(const nb::dict& values);
inline std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
// Paths in a message need not be UTF-8.
nb::str to_python(std::string_view text);

// Lets other threads run during some work, looks for Ctrl-C meanwhile, and then passes on messages.
class Interruptible final : public Messages {
 public:
  bool cancelled() const override;
  void run(const std::function<void()>& work);

 private:
  using Clock = std::chrono::steady_clock;

  mutable std::atomic<bool> interrupted_ = false;
  mutable std::exception_ptr interrupt_;
  mutable std::atomic<Clock::time_point> next_look_;
  bool on_main_thread_ = false;
};

void bind_arrays(nb::module_& module);
void bind_declarations(nb::module_& module);
void bind_files(nb::module_& module);
void bind_pictures(nb::module_& module);
void bind_running(nb::module_& module);

}  // namespace voxmill::internal::python
