#pragma once

#include <nanobind/nanobind.h>

#include "ingot/call.h"

namespace ingot::python {

namespace nb = nanobind;

/// An `int`, a `float`, a `str`, or a tuple of numbers.
nb::object attribute_to_python(const Attribute::Value& value);

/// From now on, building a call gives up the interpreter's lock. Otherwise it could wait for a lock
/// of the library's, whose holder waits to run an op that is written in Python.
void expect_python_ops();

}  // namespace ingot::python
