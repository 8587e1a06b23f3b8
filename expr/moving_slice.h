#pragma once

#include <array>

#include "expr/program.h"

namespace ingot {

/// A call of `slice` as two: one that works out where the slice starts and how long it is, and one
/// that gathers it. Only the lengths then set a shape, so a window that moves keeps its plan.
std::array<Program::Statement, 2> as_moving_slice(const Program::Statement& slice,
                                                  Program& program);

}  // namespace ingot
