#include "gil.hpp"

#include <Python.h>
#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <utility>

namespace voxmill::internal::python {
namespace {

std::atomic<bool> ended = false;
// The threads that are at work without the GIL.
std::atomic<int> working = 0;
thread_local PyThreadState* released = nullptr;

[[noreturn]] void sleep_for_ever() {
  while (true) pause();
}

void release() {
  ++working;
  released = PyEval_SaveThread();
}

void acquire() {
  --working;
  if (ended) sleep_for_ever();
  calling_python([] { PyEval_RestoreThread(std::exchange(released, nullptr)); });
}

void between(void (*before)(), const std::function<void()>& work, void (*after)()) {
  before();
  try {
    work();
  } catch (...) {
    after();
    throw;
  }
  after();
}

}  // namespace

void without_gil(const std::function<void()>& work) { between(release, work, acquire); }

void with_gil(const std::function<void()>& work) {
  // A callback has it already, and may start a loop that looks for signals.
  released == nullptr ? work() : between(acquire, work, release);
}

void calling_python(const std::function<void()>& call) {
  try {
    call();
  } catch (const abi::__forced_unwind&) {
    sleep_for_ever();
  }
}

bool interpreter_has_ended() { return ended; }

void watch_for_the_end() {
  pthread_atfork(nullptr, nullptr, [] { working = 0; });
  Py_AtExit([] {
    ended = true;
    for (int waited = 0; working > 0 && waited < 5000; ++waited)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
}

}  // namespace voxmill::internal::python
