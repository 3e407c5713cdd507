#include <nanobind/stl/pair.h>

#include "batch/prepared.hpp"
#include "bindings.hpp"
#include "gil.hpp"

namespace voxmill::internal::python {
namespace {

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
    with_gil([&] {
      const nb::object step = nb::cast(Step{&iterate});
      const auto expire = [](Step* held) { held->during_callback = nullptr; };
      const std::unique_ptr<Step, decltype(expire)> guard(nb::inst_ptr<Step>(step));
      calling_python([&] {
        callback(step, iterate.runner.steps_done(), iterate.item.time_point,
                 iterate.item.first_channel);
      });
    });
  };
}

ArrayJob job_from(const nb::dict& keywords,
                  const std::function<ArrayJob(const Arguments&, Monitor&)>& make) {
  const Arguments arguments = arguments_of(keywords);
  Interruptible monitor;
  ArrayJob job;
  monitor.run([&] { job = make(arguments, monitor); });
  job.settings.make_room = [] {
    bool freed = false;
    with_gil([&] {
      const nb::object release_all = nb::module_::import_("voxmill._kept").attr("release_all");
      calling_python([&] { freed = nb::cast<bool>(release_all()); });
    });
    return freed;
  };
  return job;
}

// `lent` has an array and its fields for each keyword that is not to be copied.
ArrayJob of_plain_call(const std::string& name, const nb::dict& keywords, const nb::dict& lent) {
  Loans loans;
  for (const auto& [key, value] : lent) {
    const Array& array = nb::cast<const Borrowed&>(value[0]).array;
    loans[nb::cast<std::string>(key)] = {geometry_of(array.shape(), value[1]), array};
  }
  return job_from(keywords, [&](const Arguments& arguments, Monitor& monitor) {
    return ArrayJob::of_plain_call(name, arguments, monitor, loans);
  });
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

// A volume's sides, fields and usual type; no sides for any other result. The caller keeps the
// callback alive until the call ends.
nb::tuple begin(Prepared& prepared, const Borrowed* input, nb::handle fields, nb::handle callback) {
  const Geometry geometry = input ? geometry_of(input->array.shape(), fields) : Geometry();
  const Watcher watcher = watcher_for(callback);
  Interruptible monitor;
  const Node* result = nullptr;
  monitor.run([&] {
    result = &prepared.begin(geometry, input ? &input->array : nullptr, watcher, monitor);
  });
  if (!result->gives_volume) return nb::make_tuple(nb::none(), nb::none(), "");
  if (result->results) {
    for (const std::string& line : result->results->report) monitor.notice(line);
    monitor.run([] {});
  }
  return nb::make_tuple(sides_tuple(result->geometry().shape),
                        fields.is_none() && result->operation
                            ? nb::none()
                            : nb::object(fields_of(result->geometry())),
                        std::string(name_of(result->usual)));
}

void write(Prepared& prepared, const Borrowed& output) {
  Interruptible monitor;
  monitor.run([&] { prepared.write(output.array, monitor); });
}

nb::object value(Prepared& prepared, const std::string& name) {
  Interruptible monitor;
  Value found;
  monitor.run([&] { found = prepared.value(prepared.type().output_named(name), monitor); });
  return to_python(found);
}

bool resume(Prepared& prepared) {
  Interruptible monitor;
  bool serves = false;
  monitor.run([&] { serves = prepared.resume(monitor); });
  return serves;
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
      .def("plots",
           [](const Step& self) {
             nb::dict plots;
             for (const auto& [name, value] : self.iterate().runner.plotted())
               plots[name.c_str()] = std::get<double>(value);
             return plots;
           })
      .def("result", [](const Step& self) { return to_python(copy_of(self.iterate())); });
  nb::class_<ArrayJob>(module, "Job")
      .def_prop_ro("on_host",
                   [](const ArrayJob& self) {
                     return self.program->size() == 1 && (*self.program)[0].type->on_host;
                   })
      .def_static("of_operation",
                  [](const std::string& name, const nb::dict& keywords) {
                    return job_from(keywords, [&](const Arguments& arguments, Monitor& monitor) {
                      return ArrayJob::of_operation(name, arguments, monitor);
                    });
                  })
      .def_static("of_plain_call", of_plain_call)
      .def_static("of_recipe", [](const nb::bytes& path, const nb::dict& keywords) {
        return job_from(keywords, std::bind_front(ArrayJob::of_recipe, text_of(path)));
      });
  nb::class_<Prepared>(module, "Prepared")
      .def("__init__", [](Prepared* self, const OpenDevice& opened,
                          const ArrayJob& job) { new (self) Prepared(opened.device, job); })
      .def("close", &Prepared::close)
      .def("begin", begin, nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def("write", write)
      .def("value", value)
      .def("cost_of_keeping", &Prepared::cost_of_keeping)
      .def("resume", resume);
}

}  // namespace voxmill::internal::python
