#pragma once

#include <string>
#include <utility>
#include <vector>

#include "backend/tensor.h"
#include "expr/op.h"
#include "ingot/module.h"

namespace ingot {

/// A model as op calls, with no shapes worked out. Readers produce it, and a `Module` runs it.
struct Program {
  /// Values are numbered from 0, and each is defined once: as an input, a constant or a result.
  using ValueId = int;
  static constexpr ValueId kAbsent = -1;

  struct Statement {
    const Op* op = nullptr;
    std::vector<ValueId> inputs;
    Attributes attributes;
    /// It may be shorter than the op's results, and `kAbsent` drops one.
    std::vector<ValueId> outputs;
    /// The name that errors and profiles show.
    std::string label;
  };

  ValueId new_value() { return value_count++; }

  /// For errors, such as the name of the file.
  std::string name;
  int value_count = 0;
  std::vector<TensorInfo> inputs;
  std::vector<ValueId> input_values;
  std::vector<TensorInfo> outputs;
  std::vector<ValueId> output_values;
  std::vector<std::pair<ValueId, Tensor>> constants;
  /// Each follows the statements that define its inputs.
  std::vector<Statement> statements;
};

}  // namespace ingot
