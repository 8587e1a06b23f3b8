#pragma once

#include <vector>

#include "expr/program.h"

// A plan needs all its shapes before it runs. So a program is cut wherever a shape, a branch or the
// end of a loop depends on data that it computes.
namespace ingot {

/// A part of a program. Its inputs and outputs are values of the whole.
struct Segment {
  Program program;
  std::vector<Program::ValueId> inputs;
  std::vector<Program::ValueId> outputs;
  /// Whether it is one statement, whose results' shapes only running it can tell.
  bool is_eager = false;
};

/// In the order that they run. The last takes all the program's inputs and gives all its outputs.
std::vector<Segment> cut_program(const Program& program);

}  // namespace ingot
