#pragma once

#include <cstdint>
#include <vector>

#include "ingot/ingot.h"

namespace ingot::testing {

struct RandomOutput {
  Var value;
  /// Relative to its largest magnitude. It is 0 for most, since the operands are small whole
  /// numbers, on which neither FMA nor the order of a sum makes a difference.
  double tolerance;
};

/// A graph of a few ops of all kinds and types, built under the present `Scope`. The same seed
/// gives the same graph and inputs. Its tensors have up to about `most_elements` elements.
std::vector<RandomOutput> random_graph(uint64_t seed, int64_t most_elements);

}  // namespace ingot::testing
