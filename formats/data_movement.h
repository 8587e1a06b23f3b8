#pragma once

#include <vector>

#include "expr/program.h"

namespace ingot {

/// How a call moves or picks elements without doing arithmetic on them. Such a call gives the same
/// on quantised integers as on the real numbers that they stand for.
struct Movement {
  /// The positions of the inputs whose elements it takes. Empty if it is not such a call.
  std::vector<size_t> inputs;
  /// How many of its first results hold those elements. The others are indices.
  size_t results = 0;
  /// Whether it puts in zeros of its own.
  bool adds_zeros = false;
};

Movement movement_of(const Program::Statement& statement);

/// Whether the statement is a call of the op `name`.
bool calls(const Program::Statement& statement, std::string_view name);
/// `kAbsent` past the last.
Program::ValueId input_of(const Program::Statement& statement, size_t position);
/// The statement is a call.
inline AttributeValues attributes_of(const Program::Statement& statement) {
  return {*statement.op, statement.attributes};
}

}  // namespace ingot
