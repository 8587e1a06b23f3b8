#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

namespace ingot::python {

/// Calls `enter`, a function of Python's that may wait for the interpreter's lock. At exit, Python
/// ends a daemon thread there by unwinding it, which aborts the process at the first destructor.
/// Such a thread sleeps for good instead, as it does from Python 3.14 on.
template <typename Enter>
auto or_sleep_at_exit(Enter enter) {
  try {
    return enter();
  } catch (abi::__forced_unwind&) {
    while (true) pause();
  }
}

/// Lets other Python threads run while it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    or_sleep_at_exit([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

/// Lets this thread use Python while it lives, whether or not it could before.
class WithGil {
 public:
  WithGil() : state_(or_sleep_at_exit(PyGILState_Ensure)) {}
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

}  // namespace ingot::python
