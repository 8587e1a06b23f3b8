#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "ingot/ingot.h"

namespace ingot::testing {

/// The same recipe gives the same graph and inputs.
struct Recipe {
  uint64_t seed;
  /// About the most that a tensor has.
  int64_t most_elements;

  // These three make a graph smaller.
  size_t most_steps = SIZE_MAX;
  /// Steps whose results give way to inputs, with these values.
  std::map<size_t, Var> cuts = {};
  std::optional<size_t> only_output = {};
};

struct RandomOutput {
  Var value;
  /// Relative to its largest magnitude. It is 0 for most, since the operands are small whole
  /// numbers, on which neither FMA nor the order of a sum makes a difference.
  double tolerance;
};

struct RandomGraph {
  std::vector<RandomOutput> outputs;
  /// The result of each step, which is a few ops at most.
  std::vector<Var> steps;
  /// Those that may hold any whole numbers from -3 to 3.
  std::vector<Var> inputs;

  std::vector<Var> values() const;
};

/// A graph of a few ops of all kinds and types.
RandomGraph random_graph(const Recipe& recipe, const Options& options);

}  // namespace ingot::testing
