#pragma once

#include "expr/ops/window.h"

namespace ingot {

/// The row of a pool of its first input. `formula` sees a picture with its channels first.
Op pooling(const char* name, const char* inputs, std::string_view attributes, const char* summary,
           Value (*formula)(const Value& x, const Sliding& sliding, const OpCall& call));

/// What each window's sum of `x` is divided by for its mean. It broadcasts to the pool's result.
Value window_counts(const Value& x, const Sliding& sliding, const OpCall& call, DType dtype);

/// The axes of the call's first input that a global pool folds.
std::vector<int> spatial_axes(const OpCall& call);

}  // namespace ingot
