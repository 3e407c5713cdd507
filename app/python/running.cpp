#include <nanobind/stl/pair.h>

#include "bindings.hpp"
#include "batch/prepared.hpp"

namespace voxmill::internal::python {
namespace {

struct OpenDevice {
  std::shared_ptr<Device> device;
};

// Python may keep it past the callback, but the step is gone by then.
struct Step {
  const Iterate* during_callback = nullptr;

  const Iterate& iterate() const {
    if (during_callback == nullptr)
      throw UsageError("an iteration's stop, misfit and result serve only during its callback");
    return *during_callback;
  }
};

Watcher watcher_for(nb::handle callback) {
  if (callback.is_none()) return {};
  return [callback](const Iterate& iterate) {
    const nb::gil_scoped_acquire gil;
    const nb::object step = nb::cast(Step{&iterate});
    const auto expire = [](Step* held) { held->during_callback = nullptr; };
    const std::unique_ptr<Step, decltype(expire)> guard(nb::inst_ptr<Step>(step));
    callback(step, iterate.runner.steps_done(), iterate.item.time_point,
             iterate.item.first_channel);
  };
}

ArrayJob job_from(const nb::dict& keywords,
                  const std::function<ArrayJob(const Arguments&, Monitor&)>& make) {
  const Arguments arguments = arguments_of(keywords);
  Interruptible monitor;
  ArrayJob job;
  monitor.run([&] { job = make(arguments, monitor); });
  return job;
}

OpenDevice open(const std::string& name) {
  Interruptible monitor;
  OpenDevice opened;
  monitor.run([&] { opened.device = open_for_caller(DeviceChoice::parse(name), monitor); });
  return opened;
}

nb::list devices() {
  nb::list all;
  for (const DeviceInfo& info : list_devices().devices)
    all.append(nb::make_tuple(info.id(), info.name, info.memory.count()));
  return all;
}

nb::tuple output_for(Prepared& prepared, const Borrowed& input, nb::handle fields) {
  const Geometry geometry = geometry_of(input.array.shape(), fields);
  Geometry output;
  {
    const nb::gil_scoped_release released;
    output = prepared.output_for(geometry);
  }
  return nb::make_tuple(sides_tuple(output.shape),
                        fields.is_none() ? nb::none() : nb::object(fields_of(output)));
}

void run(Prepared& prepared, const Borrowed& input, nb::handle fields, const Borrowed& output,
         nb::handle callback) {
  const Geometry geometry = geometry_of(input.array.shape(), fields);
  const Watcher watcher = watcher_for(callback);
  Interruptible monitor;
  monitor.run([&] { prepared.run(geometry, input.array, output.array, watcher, monitor); });
}

}  // namespace

void bind_running(nb::module_& module) {
  module.def("devices", devices);
  nb::class_<OpenDevice>(module, "Device")
      .def_static("open", open)
      .def_prop_ro("stream", [](const OpenDevice& self) {
        return reinterpret_cast<std::uintptr_t>(self.device->native_stream());
      });
  nb::class_<Step>(module, "Step")
      .def("stop", [](const Step& self) { self.iterate().runner.stop(); })
      .def("misfit", [](const Step& self) { return self.iterate().runner.misfit(); })
      .def("result", [](const Step& self) { return to_python(self.iterate().result()); });
  nb::class_<ArrayJob>(module, "Job")
      .def_static("of_operation",
                  [](const std::string& name, const nb::dict& keywords) {
                    return job_from(keywords, std::bind_front(ArrayJob::of_operation, name));
                  })
      .def_static("of_recipe", [](const nb::bytes& path, const nb::dict& keywords) {
        return job_from(keywords, std::bind_front(ArrayJob::of_recipe, text_of(path)));
      });
  nb::class_<Prepared>(module, "Prepared")
      .def("__init__", [](Prepared* self, const OpenDevice& opened,
                          const ArrayJob& job) { new (self) Prepared(opened.device, job); })
      .def("close", &Prepared::close)
      .def("output_for", output_for, nb::arg(), nb::arg().none())
      .def("run", run, nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none());
}

}  // namespace voxmill::internal::python
