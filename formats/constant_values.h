#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "expr/program.h"

namespace ingot {

/// A program's constants, and the values that a few plain calls make of them. Exporters often put
/// such a call, a cast for one, between a scale and its user.
class ConstantValues {
 public:
  explicit ConstantValues(Program& program);
  ConstantValues(const ConstantValues&) = delete;
  ConstantValues& operator=(const ConstantValues&) = delete;

  /// Takes each statement in turn.
  void follow(const Program::Statement& statement);
  /// Adds a constant to the program.
  Program::ValueId add(Tensor tensor);

  /// Null if the value is not known to be constant.
  const TensorType* type(Program::ValueId id) const;
  std::optional<Tensor> contents(Program::ValueId id) const;
  /// The contents, if they are one number.
  std::optional<double> number(Program::ValueId id) const;

 private:
  Program& program_;
  Trace trace_;
  absl::flat_hash_map<Program::ValueId, Value> values_;
};

}  // namespace ingot
