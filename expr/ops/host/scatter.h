#pragma once

#include "expr/value.h"

// Scatters check their indices when they run, and apply the updates in row-major order.
namespace ingot {

/// How an update joins the element that it lands on. With `None`, the last one wins.
enum class Reduction : uint8_t { None, Add, Mul, Max, Min, Mean };

/// A copy of `x`, with each of `updates` put where `gather_elements` would read it.
Value scatter_elements(const Value& x, const Value& indices, const Value& updates, int axis,
                       Reduction reduction = Reduction::None);

/// A copy of `x`, with each slice of `updates` put where `gather_nd` would read it.
Value scatter_nd(const Value& x, const Value& indices, const Value& updates,
                 Reduction reduction = Reduction::None);

}  // namespace ingot
