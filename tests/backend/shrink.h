#pragma once

#include <functional>

#include "tests/backend/random_graph.h"

namespace ingot::testing {

/// A small part of a recipe's graph that `fails` too: it stops as early as it can, has one output
/// if that is enough, and starts from the reference evaluator's values wherever it can.
Recipe shrink(Recipe recipe, const std::function<bool(const Recipe&)>& fails);

}  // namespace ingot::testing
