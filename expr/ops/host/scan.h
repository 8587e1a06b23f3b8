#pragma once

#include "expr/value.h"

namespace ingot {

enum class Accumulation : uint8_t { Sum, Product, LogSumExp };

struct ScanOrder {
  /// Whether each result leaves out the element at its own index.
  bool exclusive = false;
  /// Whether it starts from the far end.
  bool reverse = false;
};

/// The running totals along `axis`, in the type of `x`. 16-bit floats accumulate in `float32`.
Value scan(Accumulation accumulation, const Value& x, int axis, ScanOrder order = {});

}  // namespace ingot
