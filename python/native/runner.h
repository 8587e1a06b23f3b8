#pragma once

#include <cstddef>
#include <string_view>

#include "ingot/var.h"
#include "python/native/arrays.h"

namespace ingot::python {

/// Copying this many bytes is quicker than binding a buffer.
inline constexpr size_t kMostCopiedBytes = 2048;

/// Makes a NumPy array ready for `write_input`. An error names the input.
HostArray borrow_input(std::string_view name, nb::handle array);

/// Gives `input` the array's shape and contents: a copy if it is small, and otherwise its memory.
/// This does not need the interpreter's lock.
void write_input(const Var& input, const HostArray& array);

}  // namespace ingot::python
