#pragma once

#include <functional>

#include "base/layers.hpp"

// Going between Python and long work. Once the interpreter ends, it kills a daemon thread that asks
// for the GIL by unwinding its stack, which C++ does not survive. Such a thread sleeps here
// instead.

namespace voxmill::internal::python {

void without_gil(const std::function<void()>& work);
// From within that, on the same thread.
void with_gil(const std::function<void()>& work);
// For a call of Python code, which may let go of the GIL and ask for it again.
void calling_python(const std::function<void()>& call);

// Whether work should be given up.
bool interpreter_has_ended();
// Makes the process wait a moment for that before it destroys what the work uses.
void watch_for_the_end();

}  // namespace voxmill::internal::python
