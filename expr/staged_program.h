#pragma once

#include <memory>
#include <string>
#include <vector>

#include "expr/program.h"

namespace ingot {

/// A program that can be called on `Var`s. Each of its segments is one lazy op call, so one with no
/// cut is a single call. Any number of threads may use it at once.
class StagedProgram {
 public:
  /// `name` starts its errors. Inputs are checked against the types that the program declares.
  StagedProgram(const Program& program, const std::string& name, const Settings& settings);

  std::vector<Var> operator()(const std::vector<Var>& inputs) const;

 private:
  struct Step;

  std::vector<std::shared_ptr<const Step>> steps_;
  Settings settings_;
  /// Values are numbered as they become available: the inputs, and then each step's results.
  std::vector<std::vector<int>> operands_;
};

}  // namespace ingot
