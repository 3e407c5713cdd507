#include <sys/syscall.h>
#include <unistd.h>

#include "base/interruption.hpp"
#include "bindings.hpp"
#include "gil.hpp"

namespace voxmill::internal::python {
namespace {

// Python runs signal handlers on no other.
bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

nb::object reporter(const char* name) { return nb::module_::import_("voxmill._errors").attr(name); }

void raise(const char* type, const std::exception& error) {
  nb::object message = to_python(error.what());
  const nb::object reword = reporter("in_keywords");
  calling_python([&] { message = reword(message); });
  PyErr_SetObject(reporter(type).ptr(), message.ptr());
}

void translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const UsageError& error) {
    raise("UsageError", error);
  } catch (const OutOfMemory& error) {
    raise("OutOfMemoryError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

}  // namespace

bool Interruptible::cancelled() const {
  if (interpreter_has_ended()) return true;
  if (interrupted_ || !on_main_thread_ || Clock::now() < next_look_.load() || !is_main_thread())
    return interrupted_;
  with_gil([this] {
    if (PyErr_CheckSignals() == 0) return;
    interrupt_ = std::make_exception_ptr(nb::python_error());
    interrupted_ = true;
  });
  next_look_ = Clock::now() + std::chrono::milliseconds(50);
  return interrupted_;
}

void Interruptible::run(const std::function<void()>& work) {
  on_main_thread_ = is_main_thread();
  next_look_ = Clock::now() + std::chrono::milliseconds(50);
  std::exception_ptr failure;
  try {
    const Interruption interruption(this);
    without_gil(work);
  } catch (...) {
    failure = std::current_exception();
  }
  if (interrupted_) std::rethrow_exception(interrupt_);
  for (const auto& [text, is_warning] : take()) {
    const nb::object report = reporter("report");
    const nb::object message = to_python(text);
    calling_python([&] { report(message, is_warning); });
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace voxmill::internal::python

NB_MODULE(_core, module) {  // NOLINT: the macro's own names and parameters
  using namespace voxmill::internal::python;
  // Daemon threads and tracebacks may still hold objects when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  watch_for_the_end();
  module.attr("version") = VOXMILL_VERSION;
  bind_arrays(module);
  bind_declarations(module);
  bind_files(module);
  bind_running(module);
  bind_pictures(module);
}
