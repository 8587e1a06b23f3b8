#pragma once

#include "expr/program.h"

namespace ingot {

/// An eager op that runs a branch or a loop by calling its bodies as models. It serves where a
/// loop's end, or a shape inside a body, depends on data.
Op eager_control(const Program::Statement& statement, const Settings& settings);

}  // namespace ingot
